"""The real Codex CLI, run by a script."""

from tests.clients.installing import installed
from tests.clients.isolation import run_isolated
from tests.clients.runs import PATIENCE_SECONDS, Run, lengthen_hook_timeouts, text_of
from tests.clients.scripted_model import URL, call_id

NAMESPACE = "mcp__lorebank"
SETTINGS = [
    'model="scripted"',
    'model_provider="scripted"',
    f'model_providers.scripted={{name="scripted",base_url="{URL}/v1",wire_api="responses",env_key="KEY"}}',
    # Without a network, these two cost seconds.
    "analytics.enabled=false",
    "features.plugins=false",
]


class Codex:
    instructions = ".codex/AGENTS.md"

    def __init__(self, *, waits=True):
        """Left to itself, it waits about a second for a server. A test must not depend on that."""
        self._settings = [*SETTINGS, "mcp_servers.lorebank.required=true"] if waits else SETTINGS
        self.program = installed("openai-codex-cli-bin==0.169.0") / "codex_cli_bin" / "bin" / "codex"

    def ask(self, home, folder, prompt, steps, *options):
        """Returns what the model was sent."""
        command = [
            self.program,
            "exec",
            *(f"--config={setting}" for setting in self._settings),
            *options,
            prompt,
        ]
        environment = {
            **home.environment(folder),
            "KEY": "dummy",
            "LOREBANK_HOOK_SECONDS": str(PATIENCE_SECONDS),
        }
        return run_isolated(command, folder, environment, steps)

    def ask_with_hooks(self, home, folder, prompt, steps, *options):
        lengthen_hook_timeouts(home.folder / ".codex/hooks.json")
        # Nobody is there to trust our hooks, and Codex's own sandbox cannot start inside the test's.
        trusting = ("--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access")
        return self.ask(home, folder, prompt, steps, *trusting, *options)

    def reading(self, path):
        return self.running(f"cat {path}")

    def running(self, command):
        return {"name": "exec_command", "arguments": {"cmd": command}}

    def writing(self, path):
        return self.running(
            f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+new = 1\n*** End Patch\nEOF"
        )

    def run(self, home, folder, script):
        steps = [{"namespace": NAMESPACE, "name": step.tool, "arguments": step.arguments} for step in script]
        requests = self.ask(home, folder, "Carry on.", steps)
        groups = [group for group in requests[0]["tools"] if group.get("name") == NAMESPACE]
        results = {item["call_id"]: item["output"] for item in requests[-1]["input"] if "output" in item}
        return Run(
            requests,
            tools={tool["name"] for group in groups for tool in group["tools"]},
            answers=[text_of(results[call_id(step)]) for step in range(len(steps))],
        )
