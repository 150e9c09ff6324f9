import time
from functools import partial

import pytest

from lorebank_core.errors import UnavailableError
from lorebank_core.index.spec import IndexSpec
from lorebank_core.stack.announcement import Announcement, Announcer, Follower
from tests.support import eventually

pytestmark = pytest.mark.slow


def test_a_follower_waits_for_the_first_announcement(link):
    follower = Follower(link, lambda heard: heard.index, print)
    with pytest.raises(UnavailableError, match="Waiting for the gateway"):
        follower.current()
    Announcer(link, lambda: Announcement("store", "first", IndexSpec())).step()
    assert follower.current() == "first"


def test_a_follower_moves_to_a_new_index_and_keeps_it_when_redis_forgets(link, monkeypatch):
    closed = []
    follower = Follower(link, lambda heard: heard.index, closed.append)
    Announcer(link, lambda: Announcement("store", "first", IndexSpec())).step()
    assert follower.current() == "first"
    Announcer(link, lambda: Announcement("store", "second", IndexSpec(generation=1))).step()
    eventually(lambda: follower.current() == "second")
    link.client.flushall()
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3600)  # Or it would not ask Redis again.
    assert follower.current() == "second"
    assert closed == ["first"]


def test_a_follower_refuses_another_versions_index(link):
    Announcer(link, lambda: Announcement("store", "first", IndexSpec(), version=0)).step()
    with pytest.raises(UnavailableError, match="same version"):
        Follower(link, str, print).current()


def test_a_gateway_replaces_the_announcement_that_the_last_release_left(link):
    link.client.set(link.key("index"), '{"store_id": "store", "index": "old", "make": {}, "analyser": 1}')
    follower = Follower(link, lambda heard: heard.index, print)
    with pytest.raises(UnavailableError, match="Waiting for the gateway"):
        follower.current()
    Announcer(link, lambda: Announcement("store", "new", IndexSpec())).step()
    assert follower.current() == "new"


def test_two_stores_do_not_fight_over_the_workers(link):
    first, second = (Announcer(link, partial(Announcement, store, "index", IndexSpec())) for store in "ab")
    first.step()
    second.step()
    with pytest.raises(UnavailableError, match="LOREBANK_NAMESPACE"):
        first.step()
