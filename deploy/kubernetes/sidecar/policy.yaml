defaults:
  timeouts: {total: 10m}
routes:
  openai: {}
  anthropic: {}
  gemini: {}
