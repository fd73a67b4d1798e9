# Backstop beside an app. Replace the app with your own, and keep its environment.
services:
  backstop:
    build: ../..
    environment:
      BACKSTOP_CONFIG: /etc/backstop/policy.yaml
    volumes:
      - ./policy:/etc/backstop:ro # the folder, since an editor's save replaces the file
      - backstop-data:/data
    ports: ["127.0.0.1::8485"] # the status page; see `docker compose port backstop 8485`
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  app:
    image: curlimages/curl
    entrypoint: [sh, -c, 'curl -si "$$OPENAI_BASE_URL/models" -H "Authorization: Bearer $$OPENAI_API_KEY"']
    environment:
      OPENAI_API_KEY:
      OPENAI_BASE_URL: http://backstop:8484/openai/v1
      ANTHROPIC_BASE_URL: http://backstop:8484/anthropic
      GOOGLE_GEMINI_BASE_URL: http://backstop:8484/gemini
    depends_on:
      backstop: {condition: service_healthy}

volumes:
  backstop-data:
