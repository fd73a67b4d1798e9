store: redis://backstop-redis:6379
defaults:
  timeouts: {total: 10m}
routes:
  openai: {}
  anthropic: {}
  gemini: {}
