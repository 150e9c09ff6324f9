"""One developer has a task in a repository, and takes up another in one of its worktrees."""

import pytest

from tests.clients.home import INSIDE, SHOP
from tests.clients.runs import call

pytestmark = pytest.mark.timeout(600)

TASKS = {SHOP: "Photograph the new stock", INSIDE: "Refuse a third coupon"}


def tasks_under(heading, context):
    section = context.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return [task for task in TASKS.values() if task in section]


@pytest.fixture(scope="module")
def contexts(home):
    """What `get_context` gives in each checkout, once both have their task."""
    first, second = (call("update_context", progress={"current_task": task}) for task in TASKS.values())
    home.run(SHOP, first)
    in_worktree = home.run(INSIDE, second, call("get_context"))
    in_repository = home.run(SHOP, call("get_context"))
    return {SHOP: in_repository.answers[-1], INSIDE: in_worktree.answers[-1]}


@pytest.mark.usefixtures("contexts")
def test_both_tasks_stay_open(home):
    latest = {line["record_id"]: line["body"] for line in home.exported() if line["type"] == "revision"}
    states = {body["content"]: body.get("state", "active") for body in latest.values()}
    assert states == dict.fromkeys(TASKS.values(), "active")


@pytest.mark.parametrize(("here", "there"), [(SHOP, INSIDE), (INSIDE, SHOP)], ids=["repository", "worktree"])
def test_a_checkout_shows_its_own_task_apart_from_the_other(contexts, here, there):
    context = contexts[here]
    assert tasks_under("Current task and blockers", context) == [TASKS[here]], context
    assert tasks_under("Other branches", context) == [TASKS[there]], context
