# `docker compose up` serves MCP at http://127.0.0.1:5290/mcp. Settings: .env.example. Manual: docs/docker.md.

x-service: &service
  restart: unless-stopped
  stop_grace_period: 5s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Docker 29 allows 1024 open files. Qdrant needs some for each segment, and advises this many.
  ulimits:
    nofile: {soft: 10000, hard: 10000}
  logging:
    options: {max-size: 10m, max-file: "3"}

x-lorebank: &lorebank
  <<: *service
  image: ${LOREBANK_IMAGE:-lorebank}
  user: ${LOREBANK_USER:-10001:10001}
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  secrets: [{source: git_ignore, target: /run/config/git/ignore}]

x-environment: &environment
  XDG_CONFIG_HOME: /run/config
  TZ: ${TZ:-UTC}
  LOREBANK_QDRANT_URL: http://qdrant:6333
  LOREBANK_QDRANT_TIMEOUT: ${LOREBANK_QDRANT_TIMEOUT:-}
  LOREBANK_REDIS_URL: redis://redis:6379
  LOREBANK_EXCLUDE: ${LOREBANK_EXCLUDE:-}
  LOREBANK_COMMITS: ${LOREBANK_COMMITS:-}
  LOREBANK_DEBUG: ${LOREBANK_DEBUG:-}
  LOREBANK_HEALTH_FILE: /tmp/healthy
  LOREBANK_EMBEDDING_MODEL: ${LOREBANK_EMBEDDING_MODEL:-}
  LOREBANK_EMBEDDING_URL: ${LOREBANK_EMBEDDING_URL:-}
  LOREBANK_EMBEDDING_API_KEY: ${LOREBANK_EMBEDDING_API_KEY:-}
  LOREBANK_LANGUAGE: ${LOREBANK_LANGUAGE:-}
  LOREBANK_PROVIDER: ${LOREBANK_PROVIDER:-}
  LOREBANK_AZURE_SEARCH_ENDPOINT: ${LOREBANK_AZURE_SEARCH_ENDPOINT:-}
  LOREBANK_AZURE_SEARCH_KEY: ${LOREBANK_AZURE_SEARCH_KEY:-}
  LOREBANK_AZURE_OPENAI_ENDPOINT: ${LOREBANK_AZURE_OPENAI_ENDPOINT:-}
  LOREBANK_AZURE_OPENAI_KEY: ${LOREBANK_AZURE_OPENAI_KEY:-}
  LOREBANK_AZURE_OPENAI_DEPLOYMENT: ${LOREBANK_AZURE_OPENAI_DEPLOYMENT:-}

x-projects: &projects
  type: bind
  source: ${LOREBANK_PROJECTS:-./examples}
  target: /projects
  read_only: true

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 60s

x-background: &background
  <<: *lorebank
  pull_policy: never
  volumes: [*projects, "models:/opt/models"]
  depends_on:
    gateway: {condition: service_started}
  healthcheck:
    <<: *health
    test: ["CMD-SHELL", "find /tmp/healthy -newermt '15 seconds ago' | grep -q ."]

services:
  gateway:
    <<: *lorebank
    build:
      context: .
      args: [PYTHON_IMAGE]
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *environment
      # Safe only because the port below is published on loopback.
      LOREBANK_ALLOW_ANONYMOUS: "true"
      LOREBANK_HOST_ROOT: ${LOREBANK_HOST_ROOT:-}
      LOREBANK_TOOLSETS: ${LOREBANK_TOOLSETS:-}
    ports: ["127.0.0.1:${LOREBANK_PORT:-5290}:5290"]
    volumes: [*projects, "data:/data", "models:/opt/models"]
    depends_on:
      qdrant: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/5290 && printf 'GET /health HTTP/1.0\r\nHost:localhost\r\n\r\n' >&3 && grep -q ' 200 ' <&3

  indexer:
    <<: *background
    command: [indexer]
    environment:
      <<: *environment
      LOREBANK_POLL: ${LOREBANK_POLL:-}
      LOREBANK_RESCAN_SECONDS: ${LOREBANK_RESCAN_SECONDS:-}

  worker:
    <<: *background
    command: [worker]
    environment: *environment

  qdrant:
    <<: *service
    image: ${LOREBANK_QDRANT_IMAGE:-qdrant/qdrant:v1.18.3}
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__LOG_LEVEL: WARN
    volumes: ["index:/qdrant/storage"]
    healthcheck:
      <<: *health
      # The image has neither curl nor wget.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q ' 200 ' <&3

  redis:
    <<: *service
    image: ${LOREBANK_REDIS_IMAGE:-redis:7.2.11-alpine}
    # Only a queue: what it forgets, the indexer finds again.
    command: [redis-server, --save, "", --protected-mode, "no"]
    user: redis
    read_only: true
    tmpfs: ["/data:mode=1777"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

secrets:
  # Your own git ignore file, which a container cannot find by itself. An empty file stands for none.
  git_ignore: {file: "${LOREBANK_GIT_IGNORE_FILE:-/dev/null}"}

volumes:
  data: # The database: the one thing to back up.
  index: # Rebuilt by itself if lost.
  models: # Starts with the image's model, and keeps those that are downloaded.
