import json
import zlib

import pytest
from rq import Queue

from lorebank_core.jobs import Job, Priority
from lorebank_core.workspace.sources import Source
from lorebank_indexer.redis_queue import RedisQueue
from lorebank_worker.redis_worker import MAX_ATTEMPTS
from tests.support import eventually
from tests.support.rig import NotedWork, work_through

pytestmark = pytest.mark.slow


def test_a_fresh_edit_goes_ahead_of_a_backlog(link, bank):
    queue, work = RedisQueue(link), NotedWork()
    for number, priority in enumerate(
        [Priority.REMOVAL, Priority.VECTORS, Priority.KEYWORDS] * 5 + [Priority.FRESH]
    ):
        queue.submit(Job(Source.at(bank), f"{number}.md", priority))
    work_through(link, work)
    assert work.done[0].path == "15.md"
    assert [job.priority for job in work.done] == sorted(job.priority for job in work.done)
    assert link.client.keys("rq:job:*") == []


def test_jobs_are_json(link, bank):
    RedisQueue(link).submit(Job(Source.at(bank), "a.md", Priority.FRESH))
    [key] = link.client.keys("rq:job:*")
    assert json.loads(zlib.decompress(link.client.hget(key, "data")))[2][0]["path"] == "a.md"


def test_a_worker_calls_nothing_that_a_job_names(link, bank, tmp_path):
    for serializer in ("json", "pickle"):
        queue = Queue(link.queue_name(Priority.FRESH), link.client, serializer=serializer)
        queue.enqueue("os.mkdir", str(tmp_path / "made"))
    RedisQueue(link).submit(Job(Source.at(bank), "a.md", Priority.FRESH))
    work_through(link, work := NotedWork())
    assert not (tmp_path / "made").exists()
    assert [job.path for job in work.done] == ["a.md"]


def test_a_job_that_no_live_worker_has_stops_being_outstanding(link, bank):
    queue, job = RedisQueue(link), Job(Source.at(bank), "a.md", Priority.FRESH)
    queue.submit(job)
    link.client.lpop(f"rq:queue:{link.queue_name(Priority.FRESH)}")
    assert queue.outstanding() == {job.key}
    eventually(lambda: not queue.outstanding())


def test_a_file_that_keeps_killing_workers_is_given_up(link, bank):
    job = Job(Source.at(bank), "a.md", Priority.FRESH)
    link.client.set(link.key("attempts", job.key), MAX_ATTEMPTS)
    RedisQueue(link).submit(job)
    work_through(link, work := NotedWork())
    assert work.done == []
    assert "workers died" in work.given_up[0][1]
