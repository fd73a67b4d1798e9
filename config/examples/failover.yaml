# yaml-language-server: $schema=../backstop.schema.json
# Stay with the primary through a blip, and leave it for silence, a spent quota or a prompt that it cannot fit.
routes:
  openai:
    timeouts:
      attempt: ${ATTEMPT_TIMEOUT:-2m}
      first_token: ${SILENCE_TIMEOUT:-20s}
      idle: ${SILENCE_TIMEOUT:-20s}
    failover:
      after: 2 # the primary gets a second try after one 429 or 500
      when: [quota, auth, not_found, context_length]
    streams: {delivery: whole} # a cut or stalled stream is retried too, but its tokens arrive all at once
    upstream: ${PRIMARY_URL:-https://api.openai.com}
    fallbacks:
      - upstream: ${FALLBACK_URL:-https://openrouter.ai/api}
        request_headers: {Authorization: "Bearer ${FALLBACK_API_KEY}"}
