# yaml-language-server: $schema=../backstop.schema.json
# One Backstop for a team: it holds the vendor's key, and callers hold only a token.
listen: 0.0.0.0:8484
workers: 2
access: {token: "${BACKSTOP_TOKEN}"}
store: ${REDIS_URL:-redis://redis:6379/0}
defaults:
  idempotency: {namespace: team-gateway} # apart from other services on that Redis
routes:
  openai:
    request_headers: {Authorization: "Bearer ${OPENAI_API_KEY}"}
  local:
    vendor: openai # vLLM, Ollama and other look-alikes
    upstream: http://vllm:8000
    max_in_flight: 8
