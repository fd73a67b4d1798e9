# yaml-language-server: $schema=backstop.schema.json
#
# Every key is optional, and every value here is the default. Check a file with `backstop check FILE`.
# A duration always has a unit: 250ms, 1.5s, 2m, 1h30m, 1d.

version: 1
listen: 127.0.0.1:8484 # where applications connect
admin: 127.0.0.1:8485 # /healthz, /readyz, /metrics and the status page; or off
workers: 1
# tls: {cert_file: cert.pem, key_file: key.pem} # serve HTTPS
# data_dir: /var/lib/backstop
store: sqlite # for idempotency keys; or memory, redis://..., rediss://..., redis+sentinel://...
store_may_evict: false # true: send keyed side effects though Redis has evicted keys

log:
  level: info
  format: auto # text on a terminal, json elsewhere
  access: true # one line for each call

shutdown:
  delay: 0s # serve on after SIGTERM, while /readyz fails
  drain: 25s # then let the calls under way finish

limits:
  request_body: 1GiB
  request_header_size: 60KiB
  connections: 10000
  memory: 384MiB # the process needs up to 32 MB more
  stored_response: 32MiB
  store_size: 1GiB

# access: {token: "${BACKSTOP_TOKEN}"} # callers must send this as their API key

# A route overrides these key by key, and a rule overrides its route.
# prices: {"gpt-5*": {input: 1.25, cached: 0.125, output: 10}} # yours, for a million tokens

defaults:
  timeouts:
    # connect: 5s # DNS, TCP and TLS together; left unset, it doubles after each miss of a call, to 20s
    # Left unset, the next two are 10m, or the SDK's own timeout if that is longer.
    # attempt: 10m # one attempt, until the response head
    # idle: 10m # silence inside a response
    first_token: off # a stream's first content; a miss is retried
    total: 1h # the whole call: attempts, waits and stream
    on_too_short: rescue # or warn, for a timeout in the wrong unit
    rejoin: 10s # how long a timed-out call waits for its SDK's retry; or off
  # client: 30s # the caller's own timeout, for a client that does not declare it
  retry:
    max_attempts: 5 # the first attempt, the SDK's retries, fallbacks and hedges included
    statuses: [408, 429, 5xx] # 5xx stands for all but 501 and 505
    backoff:
      base: 1s
      multiplier: 2
      max: 30s
      jitter: full # or equal, decorrelated, none
    retry_after:
      cap: 60s # the longest wait hint that is simply obeyed
      over_cap: give_up # or clamp, backoff
    budget: {ratio: 0.2, min_per_second: 10} # for each route; or off
    resends: 2m # how long a failed call is remembered, to know its client's resend; or off
    # final_status: 424 # replaces a given-up status, for SDKs that ignore x-should-retry
  # errors: # before the built-in table; the first match wins; then: retry, fall_back or stop
  #   - {status: 400, contains: Timeout while downloading, then: retry}
  failover:
    after: 1 # the attempts that an upstream gets before the next one is tried
    when: [quota] # lasting errors that still fall back; also auth, not_found, context_length
  streams: {delivery: live} # or whole: hold a stream to its end, so that a late cut is retried
  idempotency:
    ttl: 24h
    require_key: false # true: a call that is not repeatable gets 400 without a key
    on_mismatch: reject # or separate: another body under the same key is another call
    upstream_honors_keys: false
    scope: credentials # or route: all callers of the route share their keys
    # namespace: checkout # keeps services on one store apart
    # ignore_headers: [x-hop] # request headers that vary between sends of one call
  # patience: 3m # the longest that an outage or pacing delays one call, in all; 0s delays none
  # pacing: on # by the vendor's rate-limit headers; or off, or {requests_per_minute: 500, tokens_per_minute: 200000}
  priority: normal # or high, which goes first when calls are paced
  cooldown: true # one 429 delays every call with that credential and model
  breaker: auto # or on, off, {failure_ratio: 0.9, min_calls: 20, window: 30s, open_for: 10s}
  # spend: {calls: 2000, tokens: 5000000, cost: 20, per: 1d, by: route} # 402 once one is reached; cost needs prices
  # faults: {rate: 0.2, kinds: [rate_limit, overload, error, hang, cut]} # fail on purpose, to test an application
  # max_in_flight: 64
  # hedge: {after: 2s}
  # pause_turn: {max_continuations: 5}

# Only the routes listed exist. Route NAME is served under /NAME, and one named for a vendor needs no more.
routes:
  openai: {}
  anthropic: {}
  gemini: {}
