"""A stand-in for an editor, whose user changes a prompt twice. Its arguments start Codex's app server."""

import json
import subprocess
import sys


def main(server):
    def first(is_wanted):
        return next(filter(is_wanted, map(json.loads, server.stdout)))

    def call(method, **parameters):
        print(
            json.dumps({"id": method, "method": method, "params": parameters}), file=server.stdin, flush=True
        )
        return first(lambda message: message.get("id") == method)["result"]

    def turn(prompt):
        started = call("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
        first(lambda message: message.get("method") == "turn/completed")
        return started["turn"]["id"]

    call("initialize", clientInfo={"name": "editor", "version": "1"}, capabilities={"experimentalApi": True})
    thread = call("thread/start")["thread"]["id"]
    turn("one")
    latest = turn("two")
    for prompt in ("two again", "two at last"):
        call("thread/revert", threadId=thread, beforeTurnId=latest)
        latest = turn(prompt)


if __name__ == "__main__":
    with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        main(process)
