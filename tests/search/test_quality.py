"""A small check on the example bank and on look-alike identifiers. The real figures are in the benchmarks."""

import pytest

from benchmarks.datasets import scores
from tests.support import SHARED_DATA, eventually, write
from tests.support.clients import stdio

RERANK_MODEL = SHARED_DATA.parent / "models/ms-marco-MiniLM-L6-v2-int8"

# Model-labelled. Each answer is a file of examples/shop.
QUESTIONS = {
    "what stops a customer from being billed twice?": "payments.md",
    "do buyers have to send goods back for a refund?": "productContext.md",
    "tax number validation outage": "progress.md",
    "are we going to build an app for phones?": "projectbrief.md",
    "how are emails delivered reliably?": "systemPatterns.md",
    "why can't the Postgres pool be bigger?": "techContext.md",
    "slow PDF generation": "activeContext.md",
    "how should prices be represented and rounded?": "money.instructions.md",
    "alternative spellings of product names": "catalogue.md",
    "duplicate webhook events": "payments.md",
}

LOOK_ALIKES = [
    ("ADR-0042", "ADR-0042", "ADR-0043 follows ADR-0041; ticket 0042 is about ADR numbering, ADR by ADR."),
    (
        "load_user_cfg",
        "settings.load_user_cfg()",
        "Load the user cfg: load cfg, load user, load_user, user_cfg.",
    ),
    (
        "src/db/pool.ts",
        "src/db/pool.ts:42",
        "The db pool in src/pool.ts and src/db/index.ts wraps the db pool.",
    ),
    ("db/conn.ts", "/app/src/db/conn.ts", "The db conn: conn.ts, db.ts, test/conn.ts, each a db conn."),
    ("@acme/ui", "@acme/ui", "The Acme UI: @acme/ui-kit and @other/ui are acme UI packages."),
    ("2.4.1", "v2.4.1", "Versions 2.4.2, 2.1.4 and 1.4.2 came after 2.4 and 4.1."),
    ("E4102", "E4102", "Errors E4101, E4103 and E4120."),
    ("getUserById", "getUserById", "Get a user by id: getUser, userById, get by id, user id."),
]


@pytest.mark.slow
def test_the_example_bank_answers_its_questions(examples):
    with stdio(examples / "shop") as agent:
        eventually(agent.is_settled)
        answers = [(agent.search(question, topK=10).names, {name}) for question, name in QUESTIONS.items()]
    assert scores(answers)["ndcg"] > 0.9


@pytest.fixture(scope="module")
def among_look_alikes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("look-alikes")
    bank = folder / "notes/memory-bank"
    padding = "The quarterly review also covered hiring, the office move and the holiday rota. " * 6
    for number, (_, written, decoy) in enumerate(LOOK_ALIKES):
        write(bank, {f"right{number}.md": f"{padding}See {written} too.", f"decoy{number}.md": decoy})
    write(bank, {f"more/{n}.md": f"{LOOK_ALIKES[3][2]} ({n})" for n in range(30)})
    with stdio(bank, "--data-dir", folder / "data") as agent:
        eventually(agent.is_settled)
        yield agent


@pytest.mark.parametrize("form", ["{}", '"{}"', "what is `{}`?"], ids=["bare", "quoted", "in a question"])
@pytest.mark.parametrize(("number", "identifier"), list(enumerate(each[0] for each in LOOK_ALIKES)))
def test_an_exact_identifier_ranks_its_passage_first(among_look_alikes, number, identifier, form):
    answer = among_look_alikes.search(form.format(identifier))
    assert answer.names[0] == f"right{number}.md"
    assert "Match: weak" not in answer.text.partition("Result 2")[0]


def test_reranking_prefers_an_answer_to_an_echo():
    if not RERANK_MODEL.is_dir():
        pytest.skip("there is no copy of the cross-encoder beside the outside data sets")
    texts = [
        "Ann: Where did you go on holiday, Bob?",
        "Bob: For my holiday I flew to Lisbon and stayed a week.",
    ]
    with stdio("--rerank", "--rerank-model-path", RERANK_MODEL) as agent:
        agent.call("memory_batch_write", memories=[{"content": text} for text in texts])
        reranked = agent.call("memory_search", query="Which city did Bob visit on holiday?")
    with stdio() as agent:
        plain = agent.call("memory_search", query="Which city did Bob visit on holiday?")

    def lead(answer):
        distances = {hit["content"]: hit["distance"] for hit in answer.json}
        return distances[texts[0]] - distances[texts[1]]

    assert not reranked.notices
    assert lead(reranked) > lead(plain)


@pytest.mark.slow
def test_without_its_model_reranking_is_skipped_and_said(examples):
    with stdio(examples / "shop", "--rerank", "--rerank-model-path", "/nowhere") as agent:
        answer = agent.search("idempotency")
    assert answer.sources
    assert "--rerank-model-path" in answer.notices
