# yaml-language-server: $schema=../backstop.schema.json
# A person is waiting: give up on a slow attempt early, and never wait long for a rate limit.
# Give the SDK a timeout between twice `first_token` and `total`. Its default of ten minutes draws a warning.
defaults:
  timeouts: {first_token: 15s, idle: 30s, total: 3m}
  patience: 5s # in an outage or at a rate limit, an error beats a long silence
  priority: high # ahead of batches on the same account
  retry:
    max_attempts: 3
    backoff: {base: 250ms, max: 2s}
    retry_after: {cap: 5s}
routes:
  openai:
    rules:
      - match: {method: POST, path: /v1/embeddings}
        timeouts: {attempt: 10s}
        hedge: {after: 1s}
      - match: {model: ["o1*", "o3*", "o4*", "gpt-5*"]} # these reason in silence, for minutes
        timeouts: {first_token: off, idle: 10m, total: 15m}
  anthropic: {}
