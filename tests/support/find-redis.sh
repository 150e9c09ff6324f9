#!/usr/bin/env bash
# find-redis.sh FOLDER: leaves a link to a real Redis server at FOLDER/redis-server, installing one if need be.
set -uo pipefail
folder=$(cd "$1" && pwd)

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
# Debian's redis-check-rdb is the server under another name, and its package starts no service.
link() {
    for name in redis-server valkey-server redis-check-rdb; do
        found=$(PATH=$folder/../redis/bin:$PATH command -v $name) && ln -sf "$found" "$folder/redis-server" && exit
    done
}

[ -x "$folder/redis-server" ] && exit
link
echo "Installing Redis for the tests"
command -v apt-get >/dev/null && as_root apt-get update -qq && as_root apt-get install -qq --yes redis-tools >/dev/null
link
command -v micromamba >/dev/null && micromamba create -q -y -p "$folder/../redis" -c conda-forge redis-server
link
command -v brew >/dev/null && brew install redis
link
echo "No Redis could be installed, so its tests will be skipped. Install redis-server to run them." >&2
