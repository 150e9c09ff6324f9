"""What `lorebank publish` writes, and what it will not."""

import json

import pytest

from lorebank_core.publishing.reading import body_in
from lorebank_core.publishing.styles import Style, decisions_folder, style_of
from lorebank_core.publishing.writing import note_of
from lorebank_core.values.records import Body, Details, Record
from lorebank_core.values.review import Publishable
from tests.publishing.clones import REDIS, Clone
from tests.support import eventually, write
from tests.support.git import commit
from tests.support.processes import run

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
NYGARD = "# 1. Use ADRs\n\nDate: 2020-01-01\n\n## Status\n\nAccepted\n\n## Context\n\nWe forget.\n\n"
NYGARD += "## Decision\n\nWrite them.\n\n## Consequences\n\nMore files.\n"
MADR = "# [short title]\n\n- Status: [draft | accepted]\n- Date: [YYYY-MM-DD]\n\n"
MADR += "## Context and Problem Statement\n\n[Describe]\n\n## Decision Drivers <!-- optional -->\n\n"
MADR += "## Considered Options <!-- optional -->\n\n## Decision Outcome\n\nChosen option: [option 1]\n"
RST = "1. Use ADRs\n===========\n\nStatus\n------\n\nAccepted\n\nContext\n-------\n\nWe forget.\n\n"
RST += "Decision\n--------\n\nWrite them.\n"
ADOC = "= Use ADRs\n\n== Status\n\nAccepted\n\n== Context\n\nWe forget.\n\n== Decision\n\nWrite them.\n"
DECISION = Body(
    "decision", REDIS, details=Details(context="Two nodes.", alternatives=("Cookies", "Memcached"))
)


def noted(body, style=None):
    record = Record(
        1, "project:p", "ann", "2025-03-02T12:00:00+00:00", "2025-03-02T12:00:00+00:00", 1, 1, 0, body
    )
    return note_of(Publishable(record, "0123abcd"), style or Style())


@pytest.mark.parametrize(
    ("files", "name", "parts"),
    [
        (
            {},
            "docs/decisions/sessions-",
            ["type: decision\nstatus: accepted\ndate: 2025-03-02\n", "## Decision\n"],
        ),
        (
            {"doc/adr/0001-use-adrs.md": NYGARD, "doc/adr/README.md": "# ADRs\n"},
            "doc/adr/sessions-",
            ["\n\nDate: 2025-03-02\n\n## Status\n\nAccepted\n\n## Context\n\nTwo nodes.\n\n## Decision\n"],
        ),
        (
            {"docs/adr/template.md": MADR, "docs/adr/20200101-use-adrs.md": NYGARD},
            "docs/adr/20250302-sessions-",
            [
                "- Status: Accepted\n- Date: 2025-03-02\n",
                "Two nodes.\n\n## Considered Options\n\n- Cookies (rejected)\n",
            ],
        ),
        ({".adr-dir": "design/choices\n"}, "design/choices/sessions-", ["## Decision\n"]),
        ({"docs/decisions/0001-adrs.rst": RST}, "docs/decisions/sessions-", ["Decision\n--------\n\nSess"]),
        ({"doc/adr/0001-adrs.adoc": ADOC}, "doc/adr/sessions-", ["== Decision\n\nSess"]),
        ({"tests/fixtures/adr/0001-use-adrs.md": NYGARD}, "docs/decisions/sessions-", []),
    ],
)
@pytest.mark.parametrize(
    "triggers", [{}, {"applies_to": ("src/**/*.py",), "commands": ("redis-cli flushall",)}]
)
def test_a_decision_follows_the_folder_and_template_and_reads_back(tmp_path, files, name, parts, triggers):
    details = Details("Two nodes.", ("Cookies", "`memcached`"), **triggers)
    body = Body("decision", f"{REDIS} See `sessions.py`.", details=details)
    folder = decisions_folder(write(tmp_path, files), list(files), "")
    own, text = noted(body, style_of(tmp_path, folder))
    assert f"{folder}/{own}".startswith(name)
    assert all(each in text for each in parts), text
    assert body_in(text, own, Body("memory", "")) == body


@pytest.mark.parametrize(
    "body",
    [
        Body(
            "convention", "Never push to main.", details=Details(commands=("git push origin main", "a b, c"))
        ),
        Body(
            "lesson", "3 retries are enough.\n\n# Not a heading\n\nStatus: rejected\n---\nSuperseded by none"
        ),
        Body(
            "decision", "Avoid `Cart.add` (deprecated in 3.2).\n\n## Status\n\nrejected\n\n```sh\n# kept\n```"
        ),
        Body("decision", "{name} templates: 部署 🎉", details=Details(context="Date: 2001-01-01")),
        Body("memory", "---\ntype: bug\n---\nIt is all text."),
        Body(
            "bug", "It hangs.", details=Details(error="E: 'x'\n  at: #1 \"y\"", cause="A lock.", file="a.py")
        ),
        Body(
            "bug", "It hangs.", details=Details(solution="```sh\nmake unlock\n```", applies_to=("*.{c,h}",))
        ),
    ],
)
def test_a_records_text_stays_text(body):
    name, text = noted(body)
    assert name[0].isalpha()
    assert body_in(text, name, Body("memory", "")) == body


def test_it_shows_the_notes_asks_and_neither_commits_nor_overwrites(ann):
    id_, head = ann.decide(), ann.git("rev-parse", "HEAD")
    assert REDIS in ann.run("publish", id_, "--dry-run").stdout
    assert REDIS in ann.run("publish", id_, input="n\n", status=1).stdout
    [planned] = json.loads(ann.run("publish", id_, "--dry-run", "--json").stdout)["notes"]
    assert ann.git("status", "--porcelain") == ""

    write(ann.folder, {planned["path"]: "Mine.\n"})
    assert "never overwritten" in ann.run("publish", id_, "--yes", status=1).stderr
    (ann.folder / planned["path"]).unlink()
    ann.run("publish", id_, input="y\n")
    assert ann.read(planned["path"]) == planned["text"]
    assert ann.git("status", "--porcelain", "-uall") == f"?? {planned['path']}"
    assert ann.git("rev-parse", "HEAD") == head
    assert "here already" in ann.run("publish", id_, "--yes").stderr

    assert "Edit that file" in ann.agent.refusal("memory_update", id=id_, content="Sessions are in Valkey.")
    (ann.folder / planned["path"]).unlink()
    ann.agent.call("memory_update", id=id_, content="Sessions are in Valkey.")
    [again] = ann.publish(id_)
    assert "Valkey" in ann.read(again)


@pytest.mark.slow
def test_a_branch_publishes_what_it_has_made_but_nothing_private_secret_or_passing(ann):
    write_ = ann.agent.call
    ann.decide("Made on main.")
    assert "give the ids" in ann.run("publish", status=1).stderr
    ann.git("switch", "--create", "sessions")
    ann.decide()
    write_("memory_write", content="Use tabs in Makefiles.", tags=["type:preference"])
    write_("update_context", progress={"completed_tasks": ["Moved the sessions"], "current_task": "Test it"})
    write_("handoff_write", content="Go on with the tests")
    private = write_("memory_write", content="zqprivate", private=True).json["id"]
    everywhere = write_("memory_write", content="zqglobal", project="global").json["id"]
    secret = ann.json("add", f"The token is {SECRET}", "--allow-secrets")["id"]

    for id_, reason in (
        (private, "private"),
        (everywhere, "not of this"),
        (secret, "looks like"),
        (99, "no record"),
    ):
        done = ann.run("publish", 2, id_, "--yes", status=1)
        assert reason in done.stderr
        assert SECRET not in done.stdout + done.stderr
    write(ann.folder, {".git/info/exclude": "scratch/\n"})
    (ann.folder / "out").symlink_to(ann.folder.parent)
    for folder, reason in (
        ("scratch", "ignores"),
        ("..", "outside"),
        ("out/x", "outside"),
        (".git/x", "ignores"),
    ):
        assert reason in ann.run("publish", 2, "--yes", "--to", folder, status=1).stderr

    result = ann.json("publish", "--yes")
    assert [each["path"].rpartition("-")[0] for each in result["notes"]] == [
        "docs/decisions/sessions-are-kept-in-redis-so-that-any-web-node",
        "docs/notes/use-tabs-in-makefiles",
    ]
    assert [each["id"] for each in result["skipped"]] == [private, secret]


@pytest.mark.slow
def test_a_fresh_clone_has_the_decisions_bugs_and_rules_with_their_dates_and_flags(ann, remote):
    error = "StockError: ledger shard zeta is locked by another reservation"
    ids = [
        ann.decide("Stock is held by `reserve_stock` before payment."),
        ann.agent.call(
            "log_bug", description="Checkout hangs", error=error, solution="Run make unlock."
        ).json["id"],
        ann.json("add", "Never force a push.", "--type", "convention", "--command", "git push --force")["id"],
        ann.json("add", "Carts are immutable.", "--type", "convention", "--applies-to", "src/**")["id"],
        ann.json("add", "The staging host is called zqbirch.")["id"],
    ]
    ann.push({"src/cart.py": "CART_TIMEOUT = 30\n"})
    ann.publish(*ids)
    ann.push()

    with Clone.of(remote, "cloud") as cloud:
        briefing = cloud.briefing()
        assert all(each in briefing for each in ("Stock is held", "make unlock", "Never force", "zqbirch"))
        eventually(cloud.agent.is_settled)
        [hit] = cloud.all_found("before payment")
        assert "`reserve_stock` was removed" in hit["Outdated"]
        assert "lorebank:" not in hit["text"]
        assert "`reserve_stock` was removed" in cloud.briefing()
        asked = [
            {"error": [error]},
            {"command": "git push --force"},
            {"file": str(cloud.folder / "src/new.py")},
        ]
        told = [cloud.agent.call("lorebank/recall", **each).json[0]["text"] for each in asked]
        assert ["make unlock" in told[0], "Never force" in told[1], "immutable" in told[2]] == [True] * 3
        assert "lorebank: " not in "".join(told)


def test_a_note_keeps_its_records_date_until_it_is_edited(ann):
    name, text = noted(DECISION)
    commit(ann.folder, {f"docs/decisions/{name}": text}, on="2025-06-01")
    eventually(lambda: ann.found("Redis"))
    assert ann.found("Redis")[name]["Changed"].startswith("2025-03-02")
    commit(ann.folder, {f"docs/decisions/{name}": text.replace("any web", "each web")}, on="2025-07-01")
    eventually(lambda: ann.found("each web"))
    eventually(lambda: ann.found("each web")[name]["Changed"].startswith("2025-07-01"))


def test_the_check_flags_a_rule_that_was_published_after_the_branch_moved_its_folder(ann):
    ann.push({"src/billing/tax.py": "RATE = 19\n"})
    [path] = ann.publish(ann.json("add", "Use cents.", "--applies-to", "src/billing/**")["id"])
    ann.push()
    ann.git("switch", "--create", "payments", "HEAD~")
    ann.git("mv", "src/billing", "src/payments")
    commit(ann.folder, on="2025-02-01")
    ann.git("merge", "main")
    assert f"{path}:" in run("check", "--base", "main", cwd=ann.folder, status=1).stdout


def test_a_rule_is_flagged_when_its_folder_moves_and_its_id_confirms_its_note(ann):
    ann.push({"src/billing/tax.py": "RATE = 19\n"})
    ids = [
        ann.json("add", text, "--applies-to", "src/billing/**")["id"]
        for text in ("Use cents.", "Round late.")
    ]
    [path] = ann.publish(ids[0])
    ann.push()
    ann.git("mv", "src/billing", "src/payments")
    assert f"{path}:" in run("check", "--base", "main", cwd=ann.folder, status=1).stdout
    commit(ann.folder)
    assert {each["id"] or each["path"] for each in ann.json("review")} == {ids[1], path}
    ann.run("review", "confirm", *ids)
    assert ann.json("review") == []
