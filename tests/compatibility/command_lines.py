"""The command lines that are recorded from a released program. Each scenario runs on a copy of the store."""

import json
import shlex
from dataclasses import dataclass

from tests.compatibility.replies import ANYTHING, JSON, Form, hits_under, loosened, mentioning
from tests.compatibility.shapes import Like


@dataclass(frozen=True)
class Line:
    words: list[str]
    status: int
    form: Form
    stdin: str


def line(text, *paths, status=0, form=None, stdin=""):
    """Each {} stands for one of `paths`. Plain output is not public, unless `form` says what of it is."""
    words = shlex.split(text.format(*(shlex.quote(str(path)) for path in paths)))
    return Line(words, status, form or (JSON if "--json" in words else ANYTHING), stdin)


def json_but(*fields):
    """For fields whose values differ from run to run."""
    return Form(json.loads, lambda reply: loosened(reply) | {name: Like(reply[name]) for name in fields})


def searching(store):
    shop = store.projects / "shop"
    return [
        line("index {} --force --json", store.projects),
        line("status --json"),
        line(
            "search WebhookInbox --limit 2 --current-file {} --json", shop / "a.py", form=hits_under("hits")
        ),
        line("search 'lemur driver' {} --project shop --json", shop, form=hits_under("hits")),
        line(
            "search WebhookInbox --kind files --since 2020-01-01 --until 2999-01-01 --json",
            form=hits_under("hits"),
        ),
        line("search", status=2),
    ]


def reindexing(store):
    return [line("reindex --language german --json")]


def projects_and_sources(store):
    return [
        line("project rename shop teashop"),
        line("project merge Büro teashop"),
        line("project rename absent other", status=1),
        line("source forget {}", store.projects / "weather-cli"),
        line("project list --json"),
        line("source list --json"),
        line("project split teashop till --as kiosk --record {}", store.ids["merged"]),
        line("list --project kiosk --json"),
    ]


def records(store):
    return [
        line(
            "add 'Ship on Fridays' --project shop --type convention --tag a --supersedes {} --json",
            store.ids["revised"],
        ),
        line("add - --project shop --private --json", stdin="The heron is mine"),
        line("list --project shop --type convention --tag a --json"),
        line("list --all --limit 3 --page 2 --json"),
        line("handoff 'Next: invoices' --project shop --days 2 --private --json"),
        line("handoff --done {} --json", store.ids["handoff"]),
        line("handoff --all --json"),
        line("context deploy --project shop --max-tokens 900 --json", form=mentioning("Ship on Fridays")),
    ]


def conversations(store):
    return [
        line("conversation import {} --project shop --json", store.transcripts),
        line("conversation list --limit 5 --json"),
        line("conversation show first --json"),
        line("conversation forget first --yes --json"),
        line("conversation forget --before 2999-01-01 -y --json"),
        line("conversation show first", status=1),
    ]


def history(store):
    ids = store.ids
    return [
        line("history --limit 100 --json"),
        line("history {} --json", ids["first_session"]),
        line("history --record {} --json", ids["revised"]),
        line("history --record 9999", status=1),
        line("rollback {} --to --dry-run --json", ids["first_session"]),
        line("rollback {} --yes --json", ids["last_session"]),
        line("rollback --record {} --revision 1 -y --json", ids["revised"]),
    ]


def purging(store):
    return [
        line("purge {}", store.ids["long"], status=1),
        line("purge {} {} --yes --json", store.ids["long"], store.ids["bug"]),
        line("purge --deleted -y --json"),
        line("purge --all --project forecast --yes --json"),
    ]


def transfer(store):
    return [
        line("export all.jsonl --json"),
        line("export pages --markdown --project shop --json"),
        line("import {} --dry-run --json", store.export.with_name("memories.db")),
        line("import - --json", stdin=store.export.read_text()),
        line("backup copy.db --json"),
        line("restore copy.db --yes --json", form=json_but("previous")),
        line("restore all.jsonl -y", status=1),
    ]


def tokens(store):
    return [
        line(
            "token create carol --role read --project shop --project forecast --expires 12h "
            "--author-id local-0123456789abcdef"
        ),
        line("token renew reader --expires 30d"),
        line("token revoke limited"),
        line("token revoke absent", status=1),
        line("token list --json"),
    ]


def setting_up(store):
    return [
        line("config set exclude 'drafts,old'"),
        line("config get exclude --json"),
        line("config unset exclude"),
        line("config set port many", status=1),
        line("configure --client cursor --docker --image mine --dry-run"),
        line("configure {} --client cursor --local --yes", store.projects),
        line("configure --remove -y"),
        line("completion bash", form=mentioning("_LOREBANK_COMPLETE")),
        line("--version", form=mentioning("lorebank, version ")),
        line("-h"),
    ]


def checking(store):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(store.projects / "shop")})
    told = mentioning('"hookSpecificOutput"', '"SessionStart"', '"additionalContext"', "Next: voucher codes")
    return [
        line("index {}", store.projects),  # An upgrade may start a new index, which the doctor would report.
        line("doctor --json"),
        line("hook {}", store.projects, stdin=event, form=told),
        # With a copy named, --force has nothing to fetch.
        line("model download --force --model-path {} --model-cache empty --json", store.model),
    ]


def services(store):
    return [
        line("service status --json", status=1),
        line("service install --dry-run"),
        line("service install {}", store.projects),
        line("service stop"),
        line("service start"),
        line("service status --json"),
        line("service uninstall"),
    ]


def serving(store):
    """Only how each ends. The stack's three fail, for they have no Redis and no git."""
    return [
        line("stdio"),
        line("stdio --plugin"),
        line("mirror --once --json --git-remote {}", (store.projects / "shop").as_uri(), status=1),
        line("serve --toolsets absent", status=1),
        line("indexer {}", store.projects, status=1),
        line("worker", status=1),
    ]


SCENARIOS = [
    *(searching, reindexing, projects_and_sources, history, purging, transfer),
    *(records, conversations, tokens, setting_up, checking, services, serving),
]
