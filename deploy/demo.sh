#!/usr/bin/env bash
# demo.sh PROGRAM FOLDER: makes a small repository of the example bank in FOLDER, and shows two things there.
# Its code has moved on and its notes have not, so a search has a flag. A commit explains an error that comes back.
set -euo pipefail
examples=$(cd "$(dirname "$0")/../examples" && pwd)
program=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")

rm -rf "$2/shop" "$2/store"
mkdir -p "$2"
cd "$2"
export LOREBANK_DATA_DIR=$PWD/store LOREBANK_CONFIG=/dev/null GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

commit() {
    git add --all
    GIT_AUTHOR_DATE=$1T12:00:00Z GIT_COMMITTER_DATE=$1T12:00:00Z \
        git -c user.name=Demo -c user.email=demo@example.com commit --quiet --message "$2" --message "${3:-}"
}

cp -R "$examples/shop" shop
cd shop
git -c init.defaultBranch=main init --quiet
mkdir src
printf '%s\n' "export class WebhookInbox {" "  seen = new Set<string>();" "}" >src/events.ts
printf '%s\n' "export const RETRY_LIMIT = 3;" >src/retry.ts
printf '%s\n' "# Agents" "" 'Retries are set in `src/retry.ts`.' >AGENTS.md
printf '%s\n' '#!/bin/sh' 'echo "RelayError: outbox lease 4471 is held by a stopped relay" >&2' 'exit 1' >relay
chmod +x relay
commit 2026-03-02 "Start the shop"
printf '%s\n' "DELETE FROM outbox_leases;" >unlock.sql
commit 2026-05-20 "Add a way to free the outbox" \
    'After a crash the relay fails with "RelayError: outbox lease 208 is held by a stopped relay".
Run `psql -f unlock.sql` to free the lease. Restarting is not enough.'
printf '%s\n' "export class PaymentEvents {" "  seen = new Set<string>();" "}" >src/events.ts
commit 2026-09-14 "Tidy up"

"$program" index . >/dev/null
question="what if the provider sends an event twice?"
printf '\n$ lorebank search "%s"\n' "$question"
"$program" search "$question" --limit 1

# This is the event that Claude Code gives its hook when a command has failed.
error=$(./relay 2>&1) || true
printf '$ ./relay\n%s\n# The agent is told at once, without asking:\n' "$error"
printf '{"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": {"command": "./relay"},
    "error": "Exit code 1\\n%s", "session_id": "demo"}' "$error" |
    LOREBANK_HOOK_SECONDS=60 "$program" hook |
    "$(dirname "$program")/python" -c 'import json, sys; print(json.load(sys.stdin)["hookSpecificOutput"]["additionalContext"])'
