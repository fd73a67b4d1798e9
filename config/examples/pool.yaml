# yaml-language-server: $schema=../backstop.schema.json
# Two accounts share the calls. When neither can respond, the same Claude does on Bedrock.
routes:
  anthropic:
    pool:
      - {name: a, request_headers: {x-api-key: "${KEY_A}"}}
      - {name: b, request_headers: {x-api-key: "${KEY_B}"}, weight: 2}
    fallbacks:
      - name: aws
        vendor: bedrock
        region: us-east-1
        auth: aws
        models: {"claude-sonnet-4-5*": "us.anthropic.claude-sonnet-4-5-20250929-v1:0"}
