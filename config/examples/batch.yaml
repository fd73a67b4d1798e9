# yaml-language-server: $schema=../backstop.schema.json
# Nobody is waiting: sit out rate limits and outages, and keep the vendor's queue short.
defaults:
  timeouts: {total: 2h}
  retry:
    max_attempts: 12
    backoff: {base: 2s, max: 2m}
    retry_after: {cap: 10m, over_cap: clamp}
  streams: {delivery: whole} # a stream that breaks late is retried
  max_in_flight: 32
routes:
  openai: {}
  gemini: {}
