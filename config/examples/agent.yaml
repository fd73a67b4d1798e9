# yaml-language-server: $schema=../backstop.schema.json
# An agent whose model calls and tool calls both go through Backstop.
routes:
  anthropic:
    streams: {delivery: whole} # nobody watches the tokens, so a stream that breaks late is retried
    pause_turn: {max_continuations: 5}
  orders:
    upstream: ${ORDERS_URL:-https://orders.internal}
    error_format: tool_result # a failure comes back as a block that the model can read
    timeouts: {total: 30s}
    idempotency: {require_key: true}
    rules:
      - match: {path: /search*}
        repeatable: true
