# Several gateways on one PostgreSQL, behind Caddy. Manual: docs/team.md.
#   docker compose -f docker-compose.yml -f deploy/compose.lan.yml -f deploy/compose.scale.yml up -d

services:
  postgres:
    image: ${LOREBANK_POSTGRES_IMAGE:-postgres:17.6-bookworm}
    # A gateway takes up to 10 connections.
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    stop_signal: SIGINT # Without waiting for the gateways to disconnect.
    user: postgres
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      POSTGRES_USER: lorebank
      POSTGRES_PASSWORD: ${LOREBANK_POSTGRES_PASSWORD:?set it in .env to random letters and digits}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lorebank]
      interval: 5s
      retries: 12
    logging:
      options: {max-size: 10m, max-file: "3"}
    deploy:
      resources:
        limits: {memory: 1G}

  gateway:
    environment:
      LOREBANK_DATABASE_URL: postgresql://lorebank:${LOREBANK_POSTGRES_PASSWORD}@postgres/lorebank
    labels:
      lorebank.port: ${LOREBANK_PORT:?set it in .env to 0, so that each gateway gets a free port on loopback}
    stop_grace_period: 10s
    depends_on:
      postgres: {condition: service_healthy}
    deploy:
      replicas: ${LOREBANK_GATEWAYS:-3}

  caddy:
    # Caddy checks the health only of upstreams that are listed, so each container is named.
    # Compose 1 joins a name's parts with _, and later versions with -.
    command:
      - sh
      - -c
      - |
        name=$$STACK-gateway-
        if getent hosts "$${STACK}_caddy_1" >/dev/null; then name=$${STACK}_gateway_; fi
        UPSTREAMS=$$(for n in $$(seq "$$GATEWAYS"); do printf '%s ' "$$name$$n:5290"; done)
        export UPSTREAMS
        exec caddy run --config /etc/caddy/Caddyfile
    environment:
      GATEWAYS: ${LOREBANK_GATEWAYS:-3}
      STACK: ${COMPOSE_PROJECT_NAME:?Compose 1 needs it in .env}
    volumes: ["./deploy/Caddyfile.scale:/etc/caddy/Caddyfile:ro"]

volumes:
  postgres: # The database: the one thing to back up.
