"""Naming the commit that changed the very thing which a text speaks of, and no other."""

import pytest

from tests.support import eventually
from tests.support.git import commit, git, repository
from tests.support.hits import best, hits, working_in

WEB = '''\
MAX_UPLOAD_MB = 25
BACKEND = "sqlite"


def redirect(location, code=302):
    """Sends the browser on."""
    return Response(location, code)


class Client:
    def fetch(self, url):
        log.debug(url)
        return self.session.get(url)

    def close(self):
        self.session.close()
'''
FILES = {"src/web.py": WEB, "package.json": '{\n  "dependencies": {\n    "react": "^18.2.0"\n  }\n}\n'}
CHANGES = {
    "redirect defaults to 303": ("src/web.py", "code=302", "code=303"),
    "Allow larger uploads": ("src/web.py", "= 25", "= 100"),
    "Move to a server database": ("src/web.py", '"sqlite"', '"postgres"'),
    "Give up on slow servers": ("src/web.py", "get(url)", "get(url, timeout=5)"),
    "Bump dependencies": ("package.json", "18.2.0", "19.0.1"),
    "Tidy": ("src/web.py", "self.session.close()", "self.session.close()\n        self.session = None"),
}
FACTS = {
    "zqa: `redirect()` defaults to 302.": "redirect defaults to 303",
    "zqb: uploads are capped by MAX_UPLOAD_MB, which is 25.": "Allow larger uploads",
    "zqc: Client.fetch has no timeout.": "Give up on slow servers",
    "zqd: we are on React 18.": "Bump dependencies",
    "zqe: `redirect()` returns a Response.": None,
    "zqf: src/web.py has the HTTP helpers.": None,
    "zqg: `Client.close` closes the session.": None,
    "zqh: `redirect()` will go from 302 to 303.": None,
}


def change(shop, subject, on=None):
    path, old, new = CHANGES[subject]
    return commit(shop, {path: (shop / path).read_text().replace(old, new)}, subject, on=on)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", files=FILES)


def test_a_record_names_the_commit_that_made_it_false(shop):
    with working_in(shop) as agent:
        for fact in FACTS:
            agent.call("memory_write", content=fact)
        ids = {subject: change(shop, subject, on="2026-01-02") for subject in CHANGES}
        for fact, subject in FACTS.items():
            told = best(agent, fact[:3]).get("Changed since")
            expected = subject and f'commit {ids[subject][:7]} (2026-01-02) "{subject}"'
            assert (told and told.partition(", in ")[2]) == expected, fact
        assert "(Changed since: `redirect`, in commit" in agent.call("get_context").text
        assert "Changed since" in agent.call("lorebank/recall", prompt=next(iter(FACTS))).text
        assert "redirect" in agent.call("memory_list", ids=[1]).json["items"][0]["changed_since"]
        assert agent.call("validate_context").json["counts"] == {"changed": 4}


def test_confirming_clears_the_flag_until_the_next_change(shop):
    with working_in(shop) as agent:
        agent.call("memory_write", content="Client.fetch has no timeout, and no retries.")
        change(shop, "Give up on slow servers")
        assert "Changed since" in best(agent, "fetch timeout")
        assert agent.call("memory_update", id=1, confirm=True).json == {"updated": True}
        assert "Changed since" not in best(agent, "fetch timeout")
        text = (shop / "src/web.py").read_text()
        commit(shop, {"src/web.py": text.replace("timeout=5", "timeout=5, retries=3")}, "Try again")
        assert best(agent, "fetch timeout")["Changed since"].endswith('"Try again"')


def test_a_value_that_comes_back_is_no_change(shop):
    with working_in(shop) as agent:
        agent.call("memory_write", content="`redirect()` defaults to 302.")
        git(shop, "revert", "--no-edit", change(shop, "redirect defaults to 303"))
        assert "Changed since" not in best(agent, "redirect defaults")


def test_an_open_bug_names_its_likely_fix_and_no_other_change_of_its_file(shop):
    with working_in(shop) as agent:
        agent.call("log_bug", description="Slow servers hang the importer", file="src/web.py")
        change(shop, "Allow larger uploads")
        assert "Changed since" not in best(agent, "importer hangs")
        change(shop, "Give up on slow servers")
        change(shop, "Tidy")
        hit = best(agent, "importer hangs")
        assert (hit["Status"], hit["Changed since"].split(") ")[1]) == ("open", '"Give up on slow servers"')


def test_a_living_note_is_marked_where_its_value_was_replaced(shop):
    notes = {
        "limits.md": "# zqlimits\n\n`MAX_UPLOAD_MB` is 25.\n",
        "storage.rst": "zqstorage\n=========\n\n``BACKEND`` is sqlite.\n",
        "helpers.md": "# zqhelpers\n\nUse `redirect()` with a `location`.\n",
        "CHANGELOG.md": "# zqchanges\n\n- `MAX_UPLOAD_MB` is 25.\n",
    }
    commit(shop, notes)
    for subject in CHANGES:
        change(shop, subject)
    with working_in(shop) as agent:
        told = {
            word: best(agent, f"zq{word}").get("Changed since", "")
            for word in ("limits", "storage", "helpers", "changes")
        }
    assert {word: each.partition(",")[0] for word, each in told.items()} == {
        "limits": "`MAX_UPLOAD_MB`",
        "storage": "`BACKEND`",
        "helpers": "",
        "changes": "",
    }


def test_without_commits_no_subject_is_shown(shop):
    with working_in(shop, "--no-commits") as agent:
        agent.call("memory_write", content="MAX_UPLOAD_MB is 25.")
        id_ = change(shop, "Allow larger uploads", on="2026-01-02")
        assert best(agent, "upload")["Changed since"] == f"`MAX_UPLOAD_MB`, in commit {id_[:7]} (2026-01-02)"


def test_a_reverted_commit_is_marked_and_yields_until_it_is_applied_again(shop):
    first = commit(
        shop, {"cache.py": "SIZE = 1\n"}, "Cache the price list in memory\n\nIt is read on each page."
    )
    git(shop, "revert", "--no-edit", first)
    revert = git(shop, "rev-parse", "HEAD")

    def commits(agent):
        eventually(agent.is_settled)
        found = hits(agent.search("cache the price list in memory", kinds=["commit"], topK=5))
        return {hit["name"]: hit.get("Outdated", "") for hit in found}

    with working_in(shop) as agent:
        found = commits(agent)
        assert list(found)[:2] == [revert[:10], first[:10]]
        assert found[first[:10]].startswith(f"reverted in commit {revert[:7]}")
        git(shop, "revert", "--no-edit", revert)
        assert not commits(agent).get(first[:10])


@pytest.mark.parametrize(
    "later",
    [
        {
            "CHANGELOG.md": (
                "# Changes\n\n## 2.0\n\n- Sessions are no longer stored in Redis.\n\n## 1.0\n\n"
                "- Sessions are stored in Redis, for speed.\n"
            )
        },
        {"review.md": "# Review\n\nWe went back on storing sessions in Redis: they are in signed cookies.\n"},
    ],
)
def test_a_later_note_that_takes_something_back_comes_first_or_next(shop, later):
    commit(
        shop,
        {"CHANGELOG.md": "# Changes\n\n## 1.0\n\n- Sessions are stored in Redis, for speed.\n"},
        on="2024-01-01",
    )
    commit(shop, later, on="2025-01-01")
    with working_in(shop) as agent:
        first = best(agent, "where are sessions stored?")["text"]
        whole = agent.search("are sessions stored in Redis for speed?").text
    assert all("no longer" in each or "went back" in each for each in (first, whole))
