# A team server: TLS, tokens, credentials between the services, and limits. Manual: docs/team.md.
#   docker compose -f docker-compose.yml -f deploy/compose.lan.yml up -d

x-credentials: &credentials
  LOREBANK_QDRANT_API_KEY: ${LOREBANK_QDRANT_API_KEY:?set it in .env to a long random text}
  LOREBANK_REDIS_URL: redis://:${LOREBANK_REDIS_PASSWORD:?set it in .env to random letters and digits}@redis:6379
  LOREBANK_LOG_FORMAT: ${LOREBANK_LOG_FORMAT:-}

services:
  caddy:
    image: ${LOREBANK_CADDY_IMAGE:-caddy:2.10.2-alpine}
    command: [caddy, run, --config, /etc/caddy/Caddyfile]
    restart: unless-stopped
    stop_grace_period: 5s
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    environment:
      LOREBANK_HOSTNAME: ${LOREBANK_HOSTNAME:?set it in .env to the name by which the team reaches this machine}
      XDG_DATA_HOME: /data
      XDG_CONFIG_HOME: /config
    ports: ["${LOREBANK_HTTPS_PORT:-443}:443"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "caddy:/data"]
    tmpfs: [/config]
    depends_on:
      gateway: {condition: service_started}
    healthcheck:
      test: [CMD, test, -s, /data/caddy/pki/authorities/local/root.crt]
      interval: 5s
    logging:
      options: {max-size: 10m, max-file: "3"}
    deploy:
      resources:
        limits: {memory: 256M}

  gateway:
    environment:
      <<: *credentials
      # The gateway now refuses to start until there is a token.
      LOREBANK_ALLOW_ANONYMOUS: "false"
      LOREBANK_ALLOWED_HOSTS: ${LOREBANK_HOSTNAME}
      LOREBANK_RATE_LIMIT: ${LOREBANK_RATE_LIMIT:-}
    deploy:
      resources:
        limits: {memory: 1G}

  indexer:
    environment: *credentials
    deploy:
      resources:
        limits: {memory: 512M}

  worker:
    environment: *credentials
    deploy:
      resources:
        limits: {memory: 2G, cpus: "1"}

  qdrant:
    environment:
      QDRANT__SERVICE__API_KEY: ${LOREBANK_QDRANT_API_KEY}
    deploy:
      resources:
        limits: {memory: 2G}

  redis:
    command: [redis-server, --save, "", --requirepass, "${LOREBANK_REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${LOREBANK_REDIS_PASSWORD}
    deploy:
      resources:
        limits: {memory: 256M}

volumes:
  caddy: # The private CA that clients trust.
