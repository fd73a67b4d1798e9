store: redis://backstop-redis:6379
limits: {memory: 224MiB} # the container's limit, less 32 MB
defaults:
  timeouts: {total: 10m}
routes:
  openai: {}
  anthropic: {}
  gemini: {}
