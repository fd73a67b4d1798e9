# Three replicas on one Redis: docker compose -f compose.yaml -f redis.yaml up
services:
  backstop:
    environment:
      STORE: redis://redis:6379
    deploy: {replicas: 3}
    depends_on: [redis]

  redis:
    image: redis:7
    command: [--appendonly, "yes", --maxmemory, 512mb, --maxmemory-policy, noeviction]
    volumes: ["redis-data:/data"]

volumes:
  redis-data:
