"""Long work pauses for short calls, but not for itself and not for ever."""

import threading
from contextlib import contextmanager

import pytest

from lorebank_core.system import giving_way
from lorebank_core.system.giving_way import give_way, short_call


class Clock:
    """A stand-in for the time, which only sleeping moves."""

    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(giving_way, "time", clock := Clock())
    monkeypatch.setattr(giving_way, "_calls", {})
    monkeypatch.setattr(giving_way, "_thread", threading.local())
    return clock


@contextmanager
def call_on_another_thread():
    has_begun, may_end = threading.Event(), threading.Event()

    def call():
        with short_call():
            has_begun.set()
            may_end.wait()

    thread = threading.Thread(target=call)
    thread.start()
    has_begun.wait()
    try:
        yield
    finally:
        may_end.set()
        thread.join()


def pause(clock):
    before = clock.now
    give_way()
    return clock.now - before


def test_it_pauses_for_a_call_until_that_proves_long_itself(clock):
    assert pause(clock) == 0
    with call_on_another_thread():
        assert pause(clock) == pytest.approx(0.3, abs=0.01)
        clock.sleep(1)
        assert pause(clock) == 0


def test_a_short_call_pauses_for_no_other(clock):
    with call_on_another_thread(), short_call():
        assert pause(clock) == 0
