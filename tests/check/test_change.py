"""What a change has broken, and what it has not."""

import pytest

from lorebank_indexer.check.checker import check
from lorebank_indexer.check.report import CannotJudgeError
from tests.check.shop import BREAKING, CODE, NO_ROUNDING, NOTES, edit, places
from tests.support import write
from tests.support.git import commit, git, repository, worktree

ROUNDING = ["AGENTS.md:4", "AGENTS.md:6"]


@pytest.mark.parametrize("base", ["main", None])
@pytest.mark.parametrize("state", ["unstaged", "staged", "committed"])
def test_work_is_judged_alike_before_and_after_its_commit(shop, state, base):
    edit(shop, BREAKING)
    if state == "staged":
        git(shop, "add", "--all")
    where = f"commit {commit(shop, on='2030-01-02')[:7]} (2030-01-02)" if state == "committed" else None
    where = where or "uncommitted changes"
    assert [(each.line, each.reason) for each in check(shop, base).findings] == [
        (1, f"`src/filter.py` was moved to `src/orders/choosing.py` in {where}"),
        (2, f"`addTax` was renamed to `applyTax` in {where}"),
        (3, f"Changed since: `MAX_RETRIES`, in {where}"),
        (4, f"`round_price` was removed in {where}"),
        (5, f"`mail.retry.limit` was removed in {where}"),
        (6, f"`round_price` was removed in {where}"),
    ]


def test_what_was_false_at_the_base_or_broke_on_the_base_since_is_not_the_changes(shop):
    git(shop, "switch", "main")
    commit(shop, NO_ROUNDING | {"old.md": "See `lib/prices.py`.\n"})
    git(shop, "switch", "work")
    commit(shop, {"app.properties": "mail.from=shop\n"})
    assert places(shop) == ["AGENTS.md:5"]
    git(shop, "merge", "main")
    commit(shop, {"old.md": "See `lib/prices.py`.\nAnd `lib/filter.py`.\n"})
    assert places(shop) == ["AGENTS.md:5", "old.md:2"]
    assert places(shop, None) == ["AGENTS.md:4", "AGENTS.md:5", "AGENTS.md:6", "old.md:1", "old.md:2"]


@pytest.mark.parametrize("apply", [edit, commit])
def test_a_line_that_the_change_has_corrected_is_no_finding(shop, apply):
    mended = NOTES["AGENTS.md"].replace("Use round_price.", "We once had round_price.")
    apply(shop, NO_ROUNDING | {"AGENTS.md": mended.replace("Never skip round_price.", "Never round.")})
    assert places(shop) == []


@pytest.mark.parametrize("apply", [edit, commit])
def test_moving_or_reformatting_a_line_does_not_correct_it(shop, apply):
    apply(shop, NO_ROUNDING | {"AGENTS.md": None, "docs/rules.md": "# Rules\r\n\r\n- Use `round_price`.\r\n"})
    assert places(shop) == ["docs/rules.md:3"]


def test_a_branch_can_break_a_line_that_it_wrote_but_no_older_one_by_a_name_that_it_brought(shop):
    commit(shop, {"old.md": "Others have `free_shipping`.\n"})
    base = git(shop, "rev-parse", "HEAD")
    commit(shop, {"src/ship.py": "free_shipping = round_price\n", "new.md": "Set `free_shipping`.\n"})
    commit(shop, NO_ROUNDING | {"src/ship.py": "pass\n"})
    assert places(shop, base) == places(shop, None) == [*ROUNDING, "new.md:1"]


@pytest.mark.parametrize("holder", ["src/untracked.py", "tests/test_prices.py", "round_price.py"])
def test_a_name_that_another_file_has_is_not_gone(shop, holder):
    commit(shop, NO_ROUNDING)
    write(shop, {holder: "" if "round" in holder else "round_price()\n"})
    assert places(shop) == []


def test_what_a_sparse_checkout_leaves_out_is_still_there(shop):
    commit(shop, {"lib/other.py": "round_price()\n", "lib.md": "See lib/other.py.\n"})
    git(shop, "sparse-checkout", "set", "src")
    edit(shop, NO_ROUNDING)
    assert places(shop, "HEAD") == []


def test_history_retired_ignored_and_excluded_notes_have_no_findings(shop):
    adr = "# {}\n\nStatus: {}\n\n## Context\n\nCents.\n\n## Decision\n\nUse round_price.\n"
    notes = {
        "adr/0001-round.md": adr.format("Round", "Deprecated"),
        "adr/0002-round.md": adr.format("Round up", "Accepted"),
        "adr/0003-round.md": adr.format("Round down", "Accepted\n\nSupersedes ADR 2"),
        "docs/guide.md": "Use round_price.\n",
        ".gitignore": "scratch.md\n",
    }
    commit(shop, notes)
    edit(shop, NO_ROUNDING | {"scratch.md": "Use round_price.\n"})
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    for base in ("HEAD", None):
        assert places(shop, base, ["docs"]) == [*ROUNDING, "adr/0003-round.md:13"]
    assert places(shop / "docs", "HEAD") == ["docs/guide.md:1"]


def test_a_worktree_is_judged_by_itself(shop, tmp_path):
    edit(other := worktree(shop, tmp_path / "other"), NO_ROUNDING)
    assert (places(other), places(shop)) == (ROUNDING, [])


def test_nothing_is_broken_before_the_first_commit(tmp_path):
    git(folder := write(tmp_path / "new", CODE | NOTES), "init")
    assert places(folder, "HEAD") == places(folder, None) == []


def test_a_note_that_cannot_be_read_is_named(shop):
    commit(shop, NO_ROUNDING | {"broken.md": bytes(range(256)) * 9})
    assert check(shop, "main").notices == ["broken.md was not checked: binary data, not text."]


def test_a_shallow_clone_is_judged_only_if_it_has_all_of_the_change(shop, tmp_path):
    commit(shop, NO_ROUNDING)
    commit(shop)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", shop.as_uri(), "clone")
    clone = tmp_path / "clone"
    for base in ("origin/main", "HEAD~2", None):
        with pytest.raises(CannotJudgeError, match="fetch --unshallow"):
            check(clone, base)
    git(clone, "fetch", "--depth=3", "origin", "work")
    assert places(clone, "origin/main") == ROUNDING


def test_a_partial_clone_that_lacks_the_earlier_code_is_not_judged(shop, tmp_path):
    commit(shop, NO_ROUNDING)
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", shop.as_uri(), "clone")
    for base in ("origin/main", None):
        with pytest.raises(CannotJudgeError, match="without `--filter`"):
            check(tmp_path / "clone", base)


def test_a_base_must_be_a_commit_that_shares_some_history(shop, tmp_path):
    git(shop, "fetch", repository(tmp_path / "other", files={"a": "b"}), "main:other")
    for base, said in {"other": "in common", "--all": "no commit --all", "main\nmain": "no commit"}.items():
        with pytest.raises(CannotJudgeError, match=said):
            check(shop, base)
