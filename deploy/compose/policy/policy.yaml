store: ${STORE:-sqlite}
defaults:
  timeouts: {total: 10m}
routes:
  openai: {}
  anthropic: {}
  gemini: {}
