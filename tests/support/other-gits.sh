#!/usr/bin/env bash
# other-gits.sh COMMAND...: runs it once for each version of git on PATH but the first, with that git in front.
set -euo pipefail
front=$(mktemp -d)
trap 'rm -r "$front"' EXIT

seen="|$(git --version)|"
echo "The other targets use $(git --version)."
while read -r -u 3 program; do
    version=$("$program" --version)
    [[ $seen == *"|$version|"* ]] && continue
    seen+="$version|"
    echo "With $version, $program:"
    ln -sf "$program" "$front/git"
    PATH=$front:$PATH "$@"
done 3< <(type -ap git)
