import os
import pty
import subprocess
from contextlib import suppress

from tests.support import LOREBANK
from tests.support.git import repository
from tests.support.processes import run
from tests.support.transcripts import Turn, claude_code


def test_a_first_index_shows_progress_for_files_commits_and_conversations(tmp_path):
    shop = repository(tmp_path / "shop", files={"README.md": "# Shop"})
    claude_code(tmp_path / "archive", shop, [Turn("Why?", "Because.")])
    run("conversation", "import", tmp_path / "archive", "--project", "shop")
    ours, its = pty.openpty()
    env, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        [LOREBANK, "index", shop], stdout=subprocess.DEVNULL, stderr=its, env=env
    ) as process:
        os.close(its)
        with (
            suppress(OSError),
            open(ours, "rb", buffering=0) as terminal,
        ):  # It fails when the other end closes.
            while more := terminal.read(4096):
                shown += more
    assert process.returncode == 0
    assert all(kind in shown for kind in (b"Files", b"Commits", b"Conversations"))
