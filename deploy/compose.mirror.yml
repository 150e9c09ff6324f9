# The projects are clones that Lorebank keeps current, in the place of LOREBANK_PROJECTS. Manual: docs/team.md.
#   docker compose -f docker-compose.yml -f deploy/compose.mirror.yml up -d

x-reader: &reader
  volumes: ["mirrors:/projects:ro"]

services:
  mirror:
    image: ${LOREBANK_IMAGE:-lorebank}
    pull_policy: never
    command: [mirror]
    # The image's own user, since ssh refuses to run as one that has no name.
    user: "10001:10001"
    restart: unless-stopped
    stop_grace_period: 5s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    environment:
      LOREBANK_GIT_REMOTE: ${LOREBANK_GIT_REMOTE:?set it in .env to the repositories' addresses, with commas}
      LOREBANK_GIT_TOKEN_FILE: /run/secrets/git_token
      LOREBANK_GIT_SSH_KEY_FILE: /run/secrets/git_ssh_key
      LOREBANK_GIT_KNOWN_HOSTS_FILE: /run/secrets/git_known_hosts
      LOREBANK_MIRROR_SECONDS: ${LOREBANK_MIRROR_SECONDS:-}
      LOREBANK_LOG_FORMAT: ${LOREBANK_LOG_FORMAT:-}
      LOREBANK_HEALTH_FILE: /tmp/healthy
    secrets: [git_token, git_ssh_key, git_known_hosts]
    volumes: ["mirrors:/projects"]
    depends_on:
      gateway: {condition: service_started}
    healthcheck:
      test: ["CMD-SHELL", "find /tmp/healthy -newermt '15 seconds ago' | grep -q ."]
      interval: 5s
      start_period: 30s
    logging:
      options: {max-size: 10m, max-file: "3"}

  gateway: *reader
  indexer: *reader
  worker: *reader

secrets: # An empty file stands for none.
  git_token: {file: "${LOREBANK_GIT_TOKEN_FILE:-/dev/null}"}
  git_ssh_key: {file: "${LOREBANK_GIT_SSH_KEY_FILE:-/dev/null}"}
  git_known_hosts: {file: "${LOREBANK_GIT_KNOWN_HOSTS_FILE:-/dev/null}"}

volumes:
  mirrors: # Cloned again if lost.
