import pytest

from lorebank_core.errors import UnavailableError
from lorebank_core.index.spec import IndexSpec
from lorebank_core.stack.announcement import Announcement, Announcer, Follower
from tests.support import eventually


def test_a_follower_waits_then_follows_and_outlives_a_redis_that_forgets(link):
    closed = []
    follower = Follower(link, lambda heard: heard.index, closed.append)
    with pytest.raises(UnavailableError, match="Waiting for the gateway"):
        follower.current()
    Announcer(link, Announcement("store", "first", IndexSpec())).step()
    assert follower.current() == "first"
    Announcer(link, Announcement("store", "second", IndexSpec(generation=1))).step()
    eventually(lambda: follower.current() == "second")
    link.client.flushall()
    assert (follower.current(), closed) == ("second", ["first"])


def test_a_follower_refuses_another_versions_index(link):
    Announcer(link, Announcement("store", "first", IndexSpec(), analyser=0)).step()
    with pytest.raises(UnavailableError, match="same version"):
        Follower(link, str, print).current()


def test_two_stores_do_not_fight_over_the_workers(link):
    first, second = (Announcer(link, Announcement(store, "index", IndexSpec())) for store in "ab")
    first.step()
    second.step()
    with pytest.raises(UnavailableError, match="LOREBANK_NAMESPACE"):
        first.step()
