# yaml-language-server: $schema=../backstop.schema.json
# When OpenAI fails, the retry goes to Azure at once. Azure gets its own key, never the caller's.
routes:
  openai:
    timeouts: {attempt: 2m, first_token: 30s} # leave a silent primary before the client does
    fallbacks:
      - upstream: https://${AZURE_OPENAI_RESOURCE}.openai.azure.com/openai
        request_headers: {api-key: "${AZURE_OPENAI_API_KEY}"}
