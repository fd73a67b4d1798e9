# yaml-language-server: $schema=../backstop.schema.json
# Nobody is waiting: sit out rate limits and outages, and keep the vendor's queue short.
defaults:
  timeouts: {total: 2h}
  patience: 30m # the SDK's own timeout still bounds each wait
  retry:
    max_attempts: 12
    backoff: {base: 2s, max: 2m}
    retry_after: {cap: 10m, over_cap: clamp}
  streams: {delivery: whole} # a stream that breaks late is retried
  max_in_flight: 32
routes:
  openai: {}
  gemini:
    pacing: {requests_per_minute: 1000, tokens_per_minute: 1000000} # Gemini sends no limits: put yours here
