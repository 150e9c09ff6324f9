"""What the hooks tell a real client that resumes, compacts and forks, in a worktree of Claude Code's."""

import pytest

from tests.clients.claude_code import ClaudeCode
from tests.clients.home import INSIDE, Home
from tests.clients.runs import strings_in
from tests.support import write

pytestmark = pytest.mark.timeout(600)


def test_compacting_brings_the_briefing_and_the_rule_again_and_forking_the_briefing(
    client, model_cache, tmp_path
):
    home, folder = Home(tmp_path, client, model_cache), tmp_path / INSIDE.path
    reading = [client.reading(folder / "pay.py")]

    def heard(word, steps, *options):
        """How often the model is sent the briefing and the rule. The word tells them from older ones."""
        focus, rule = f"The focus is {word} coupons.", f"Amounts are whole {word} cents."
        files = {
            "pay.py": f"coin = {word!r}",
            "rules.md": f"---\napplyTo: pay.py\n---\n{rule}\n",
            "memory-bank/activeContext.md": f"# Active context\n\n{focus}\n",
        }
        write(folder, files)
        text = "\n".join(strings_in(client.ask_with_hooks(home, folder, "Carry on.", steps, *options)[-1]))
        return text.count(focus), text.count(rule)

    assert heard("red", reading) == (1, 1)
    if isinstance(client, ClaudeCode):
        client.ask_with_hooks(home, folder, "/compact", [], "--continue")
        # The briefing came with the compaction, so resuming brings no other.
        assert heard("blue", reading, "--continue") == (0, 1)
        assert heard("green", [], "--continue", "--fork-session") == (1, 0)
    else:
        compacting = ("--config=model_auto_compact_token_limit=500", "resume", "--last")
        assert heard("blue", [], *compacting) == (1, 0)
        assert heard("green", reading, "resume", "--last") == (0, 1)
