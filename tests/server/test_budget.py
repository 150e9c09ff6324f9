"""The one reply budget, and the briefing's use of it."""

import hypothesis
from hypothesis import strategies as st

from lorebank_core.replies.budget import Budget
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.context import Briefing, BriefingSection, Origin
from lorebank_server.tools.briefing_reply import briefing_reply


def fitted(lengths, characters, shortest=5):
    def size(count, length):
        return sum(min(each, length) for each in lengths[:count])

    return Budget(characters).fit(len(lengths), size, range(shortest, 2000))


def test_short_texts_stay_whole_and_long_ones_are_cut_alike():
    assert fitted([1000, 10, 1000], 210) == (3, 100)


def test_items_are_dropped_only_when_they_do_not_fit_at_their_shortest():
    assert fitted([1000, 1000, 1000], 250, shortest=100) == (2, 125)


def test_nothing_is_shown_where_nothing_fits():
    count, _ = fitted([1000], 4)
    assert count == 0


def test_notices_and_their_line_breaks_count():
    assert Budget(100).without(["x" * 9, "y" * 19], reserve=20) == Budget(50)


@hypothesis.given(
    st.lists(st.tuples(st.lists(st.integers(1, 900), max_size=8), st.floats(1, 5)), max_size=8),
    st.integers(100, 9000),
)
def test_a_briefing_always_fits_and_every_loss_is_told(shapes, characters):
    sections = [
        BriefingSection(f"S{at}", ["§" * n for n in lengths], len(lengths), weight, Origin.RECORDS)
        for at, (lengths, weight) in enumerate(shapes)
    ]
    call = Call(Caller())
    text = briefing_reply(call, Briefing("shop", sections), Budget(characters))
    assert len("\n".join([text, *call.notices])) <= characters
    assert bool(call.notices) == (text.count("§") < sum(sum(lengths) for lengths, _ in shapes))
