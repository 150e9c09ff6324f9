"""HEAD moves at random under two servers, and each is asked at once. Git itself is the model."""

import re
import time
import traceback
from random import Random

from tests.simulation.journal import Journal, require
from tests.simulation.rounds import SeedFailedError
from tests.support import eventually
from tests.support.clients import connect, stdio
from tests.support.git import commit, git, repository
from tests.support.processes import gateway

_BRANCHES = ("main", "spike", "fix/größe")
_FILES = {"a.py": "round_price", "b.py": "send_mail", "c.py": "count_stock"}
_MOST_COMMITS = 15
"""They all fit one reply."""


class Shop:
    """A repository whose note names three functions, which its commits remove and bring back."""

    def __init__(self, folder):
        self.folder = repository(folder)
        note = f"The quokka calls {', '.join(f'`{name}`' for name in _FILES.values())}."
        self.commits = [commit(folder, {"a.md": note} | _FILES)]
        for branch in _BRANCHES[1:]:
            git(folder, "branch", branch)

    def truth(self):
        """HEAD's commits, and the names that it lacks."""
        gone = {name for file, name in _FILES.items() if (self.folder / file).read_text() != name}
        return set(re.findall(r"zq\d+x", git(self.folder, "log", "--format=%s"))), gone


def change_code(shop, random):
    if len(shop.commits) < _MOST_COMMITS:
        file, name = random.choice(list(_FILES.items()))
        text = name if name in shop.truth()[1] else "pass"
        shop.commits.append(commit(shop.folder, {file: text}, f"Feed the wombat zq{len(shop.commits)}x"))


def switch_branch(shop, random):
    git(shop.folder, "switch", random.choice(_BRANCHES))


def detach_head(shop, random):
    git(shop.folder, "switch", "--detach", random.choice(shop.commits))


def reset_branch(shop, random):
    git(shop.folder, "reset", "--hard", random.choice(shop.commits))


def rebase_branch(shop, random):
    git(shop.folder, "rebase", "--strategy-option=theirs", random.choice(_BRANCHES))


def leave_and_return(shop, random):
    detach_head(shop, random)
    time.sleep(random.uniform(0, 0.2))
    git(shop.folder, "checkout", "-")


MOVES = {
    change_code: 5,
    switch_branch: 5,
    detach_head: 1,
    reset_branch: 1,
    rebase_branch: 1,
    leave_and_return: 1,
}


def run_branches(seed, folder, steps):
    """Returns the journal."""
    random, shop = Random(repr((seed, "branches"))), Shop(folder / "shop")
    journal = Journal(folder / "operations.log")
    journal.note(f"seed {seed} moves HEAD")
    (folder / "config.toml").touch()
    env = {
        "LOREBANK_CONVERSATIONS": "false",
        "LOREBANK_DATA_DIR": str(folder / "data"),
        "LOREBANK_CONFIG": str(folder / "config.toml"),
    }
    try:
        with (
            stdio(shop.folder, env=env, cwd=shop.folder) as local,
            gateway(shop.folder, env=env) as url,
            connect(f"{url}/mcp") as remote,
        ):
            for move in random.choices(list(MOVES), list(MOVES.values()), k=steps):
                with journal.operation(move.__name__):
                    move(shop, random)
                name, agent = random.choice((("stdio", local), ("gateway", remote)))
                journal.note(f"asks {name}, and expects {shop.truth()}")
                _check(agent, *shop.truth(), random)
    except Exception as error:
        failure = "".join(traceback.format_exception_only(error))
        raise SeedFailedError(f"{journal.text()}\nSeed {seed} failed in {folder}:\n{failure}") from error
    return journal


def _check(agent, commits, gone, random):
    """No reply may hold another branch's commit or flag, and only one with a notice may lack one."""

    def is_whole(answer, pattern, expected):
        said = set(re.findall(pattern, answer.text))
        require(said <= expected, f"{said - expected} is not of this HEAD: {answer}")
        is_pending = "pending" in answer.notices
        require(is_pending or said == expected, f"{expected - said} is missing without a word: {answer}")
        return not is_pending

    checks = [
        lambda: is_whole(agent.search("wombat", kinds=["commit"], topK=20), r"zq\d+x", commits),
        lambda: is_whole(agent.search("quokka", kinds=["file"]), r"`(\w+)` was re", gone),
    ]
    for check in random.sample(checks, len(checks)):
        eventually(check)
