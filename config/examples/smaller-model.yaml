# yaml-language-server: $schema=../backstop.schema.json
# When the large model is overloaded or rate limited, a smaller one responds.
routes:
  anthropic:
    timeouts: {attempt: 2m, first_token: 30s} # leave a silent primary before the client does
    fallbacks:
      # With no upstream, it is the route's own. Even there it never gets the caller's key, so it needs one.
      - model: claude-haiku-4-5
        request_headers: {x-api-key: "${ANTHROPIC_API_KEY}"}
