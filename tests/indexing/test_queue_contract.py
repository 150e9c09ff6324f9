"""What every queue behind the Queue seam must do."""

import threading

import pytest

from lorebank_core.jobs import Job, Priority
from lorebank_core.workspace.sources import Source
from lorebank_indexer.redis_queue import RedisQueue
from lorebank_worker.thread_queue import ThreadQueue
from tests.support import eventually
from tests.support.rig import NotedWork, work_through


@pytest.fixture(params=["threads", "redis"])
def queue_and_drain(request):
    """A queue, and a function that works through it and returns the jobs that it got."""
    return request.getfixturevalue(f"{request.param}_queue")


@pytest.fixture
def threads_queue():
    done = []
    queue = ThreadQueue(done.append)

    def drain():
        queue.start(lambda: None)
        eventually(lambda: not queue.outstanding())
        return done

    yield queue, drain
    queue.stop()


@pytest.fixture
def redis_queue(link):
    def drain():
        work = NotedWork()
        work_through(link, work)
        return work.done

    return RedisQueue(link), drain


def test_a_job_is_outstanding_until_done_and_arrives_whole(queue_and_drain, bank):
    queue, drain = queue_and_drain
    job = Job(Source.at(bank, ("*.tmp",)), "odd: 🐘 name.md", Priority.VECTORS, force=True)
    queue.submit(job)
    queue.submit(job)
    assert queue.outstanding() == {job.key}
    assert drain() == [job]
    assert queue.outstanding() == set()


def test_a_waiting_job_moves_only_to_a_more_urgent_lane(queue_and_drain, bank):
    queue, drain = queue_and_drain
    for priority in (Priority.VECTORS, Priority.FRESH, Priority.KEYWORDS):
        queue.submit(Job(Source.at(bank), "a.md", priority))
    assert [job.priority for job in drain()] == [Priority.FRESH]


def test_a_fresh_edit_does_not_wait_for_busy_threads(bank):
    release, fresh_done = threading.Event(), threading.Event()
    queue = ThreadQueue(lambda job: fresh_done.set() if job.priority is Priority.FRESH else release.wait())
    queue.start(lambda: None)
    for number, priority in enumerate([Priority.VECTORS] * 10 + [Priority.FRESH]):
        queue.submit(Job(Source.at(bank), f"{number}.md", priority))
    try:
        assert fresh_done.wait(30)
    finally:
        release.set()
        queue.stop()
