#!/usr/bin/env bash
# stack.sh up | down | images | compose ARGS...
# Docker Compose, with local images in the place of official ones that cannot be pulled.
set -euo pipefail
cd "$(dirname "$0")/.."

compose() {
    if docker compose version >/dev/null 2>&1; then docker compose "$@"; else docker-compose "$@"; fi
}
have() { docker image inspect "$1" >/dev/null 2>&1; }
in_env_file() { sed -n "s/^$1=//p" .env 2>/dev/null | tail -n 1 | tr -d "\"'\r" || true; }
official() { sed -n "s/^#$1=//p" .env.example; }

# choose VARIABLE LOCAL_IMAGE [pull]: the user's choice, else the official image, else the local one.
choose() {
    local image=${!1:-$(in_env_file "$1")}
    if [ -z "$image" ]; then
        image=$(official "$1")
        if ! have "$image" && { [ "${3:-}" != pull ] || ! docker pull --quiet "$image" >/dev/null 2>&1; }; then
            image=$2
        fi
    fi
    export "$1=$image"
}

choose_images() {
    LOREBANK_IMAGE=${LOREBANK_IMAGE:-$(in_env_file LOREBANK_IMAGE)}
    export LOREBANK_IMAGE=${LOREBANK_IMAGE:-lorebank}
    choose PYTHON_IMAGE lorebank-local-base "$@"
    choose LOREBANK_REDIS_IMAGE lorebank-local-base "$@"
    choose LOREBANK_CADDY_IMAGE lorebank-local-base "$@"
    choose LOREBANK_POSTGRES_IMAGE lorebank-local-postgres "$@"
    choose LOREBANK_QDRANT_IMAGE lorebank-qdrant-stand-in "$@"
}

build_images() {
    choose_images pull
    if [[ "$PYTHON_IMAGE $LOREBANK_REDIS_IMAGE $LOREBANK_CADDY_IMAGE" == *lorebank-local-base* ]]; then
        echo "Official images cannot be pulled: Python, Redis and Caddy come from Debian's packages."
        have lorebank-local-base || deploy/local-base.sh lorebank-local-base
    fi
    if [ "$LOREBANK_POSTGRES_IMAGE" = lorebank-local-postgres ] && ! have lorebank-local-postgres &&
        [[ "${COMPOSE_FILE:-$(in_env_file COMPOSE_FILE)}" == *scale* ]]; then
        deploy/local-base.sh lorebank-local-postgres postgres
    fi
    docker build --quiet --network host --build-arg PYTHON_IMAGE --tag "$LOREBANK_IMAGE" .
    if [ "$LOREBANK_QDRANT_IMAGE" = lorebank-qdrant-stand-in ]; then
        echo "Qdrant's place is taken by a STAND-IN for tests. Set LOREBANK_QDRANT_IMAGE to use a real one."
        docker build --quiet --build-arg LOREBANK_IMAGE --tag lorebank-qdrant-stand-in tests/stand_ins
    fi
}

wait_until_healthy() {
    local containers states
    containers=$(compose ps -q)
    for _ in $(seq 180); do
        # shellcheck disable=SC2086
        states=$(docker inspect --format '{{.State.Health.Status}}' $containers | sort -u)
        [ "$states" = healthy ] && return
        sleep 1
    done
    compose ps
    compose logs --tail 20
    echo "The stack did not become healthy." >&2
    return 1
}

case ${1:-} in
images) build_images ;;
up)
    build_images
    compose up --detach --no-build "${@:2}"
    wait_until_healthy
    echo "Lorebank is up at http://$(compose port gateway 5290)/mcp"
    ;;
down) compose down --remove-orphans "${@:2}" ;;
compose)
    choose_images
    compose "${@:2}"
    ;;
*)
    sed -n '2s/^# /Usage: /p' "$0" >&2
    exit 2
    ;;
esac
