#!/usr/bin/env bash
# find-jj.sh FOLDER: leaves a link to Jujutsu at FOLDER/jj, unless it is on PATH, installing it if need be.
set -uo pipefail
folder=$(cd "$1" && pwd)

[ -x "$folder/jj" ] || command -v jj >/dev/null && exit
command -v micromamba >/dev/null && micromamba create -q -y -p "$folder/../jj" -c conda-forge jujutsu &&
    ln -sf "$folder/../jj/bin/jj" "$folder/jj" && exit
echo "No jj could be installed, so its tests will be skipped. Install Jujutsu to run them." >&2
