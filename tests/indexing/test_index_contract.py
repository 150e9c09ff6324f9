"""What every back end behind the Index seam must do."""

import pytest

from lorebank_core.embedding.minilm import DIMENSIONS
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import CandidateQuery, Delete, Filter, Point, Upsert, point_id
from tests.support.rig import candidates


def toward(x, y=0.0):
    return [x, y] + [0.0] * (DIMENSIONS - 2)


def point(name, dense=None, terms=None, scope="a", **payload):
    return Point(point_id(name), {"name": name, "scope": scope, **payload}, dense, terms or {})


def names(found):
    return sorted(each.payload["name"] for each in found)


def test_changes_apply_in_order_and_may_be_repeated(index):
    changes = [Upsert([point("x"), point("y")]), Delete(Filter(ids=[point_id("x")])), Upsert([point("z")])]
    index.apply(changes)
    index.apply(changes)
    assert names(index.scan(Filter())) == ["y", "z"]


def test_a_point_is_replaced_whole(index):
    index.apply([Upsert([point("x", toward(1), {1: 1.0}, kind="old")]), Upsert([point("x", None, {2: 1.0})])])
    assert index.scan(Filter(), dense=True) == [point("x")]
    assert candidates(index, CandidateQuery(["a"], toward(1), [1], 10)).found == []


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (Filter(any_of={"scope": ["a"], "labels": ["red", "blue"]}), ["x"]),
        (Filter(any_of={"labels": ['it\'s "odd" 数']}), ["y"]),
        (Filter(any_of={"scope": []}), []),
        (Filter(none_of={"labels": ["red"]}), ["y"]),
        (Filter(none_of={"labels": []}), ["x", "y", "z"]),
        (Filter(between={"created": (2, None)}), ["y", "z"]),
        (Filter(between={"created": (1, 2)}), ["x", "y"]),
        (Filter(ids=[]), []),
        (Filter(ids=[point_id("x"), point_id("absent")]), ["x"]),
        (Filter(any_of={"scope": ["a"]}, except_ids=[point_id("x")]), ["y"]),
    ],
)
def test_filters_mean_the_same_to_scan_count_and_delete(index, where, expected):
    x = point("x", labels=["red", "green"], created=1)
    y = point("y", labels=['it\'s "odd" 数'], created=2)
    index.apply([Upsert([x, y, point("z", scope="b", labels=["red"], created=3.5)])])
    assert names(index.scan(where)) == expected
    assert index.count(where) == len(expected)
    index.apply([Delete(where)])
    assert names(index.scan(Filter())) == sorted({"x", "y", "z"} - set(expected))


def test_a_scan_goes_past_any_page_and_gives_only_the_fields_asked_for(index):
    index.apply([Upsert([point(str(n)) for n in range(2100)])])
    found = index.scan(Filter(), ["name"])
    assert len(set(names(found))) == 2100
    assert list(found[0].payload) == ["name"]


def test_candidates_of_either_signal_come_with_both(index):
    points = [
        point("near", toward(1), {7: 0.0625, 9: 1.0}),
        point("wordy", toward(0.6, 0.8), {7: 2.0}),
        point("unembedded", None, {7: 1.5}),
        point("middling", toward(0.8, 0.6), {9: 1.0}),
        point("far", toward(0, 1), {9: 1.0}),
        point("foreign", toward(1), {7: 2.0}, scope="b"),
    ]
    index.apply([Upsert(points)])
    result = candidates(index, CandidateQuery(["a"], toward(1), [7, 4_000_000_000], depth=2))
    assert {c.payload["name"]: (c.similarity, c.terms) for c in result.found} == {
        "near": (pytest.approx(1), {7: 0.0625}),
        "middling": (pytest.approx(0.8), {}),
        "wordy": (pytest.approx(0.6), {7: 2.0}),
        "unembedded": (None, {7: 1.5}),
    }
    assert result.corpus_size == 5
    assert result.frequencies == {7: 3, 4_000_000_000: 0}


def test_counts_follow_deletes_and_ignore_the_probes_own_filter(index):
    index.apply(
        [Upsert([point(str(n), None, {1: 1.0, 2 + n % 2: 1.0}, kind=str(n % 2)) for n in range(300)])]
    )
    query = CandidateQuery(["a"], None, [1, 2], 5, Filter(any_of={"kind": ["1"]}))
    result = candidates(index, query)
    assert result.frequencies == {1: pytest.approx(300, rel=0.15), 2: 150}
    assert [candidate.payload["kind"] for candidate in result.found] == ["1"] * 5
    index.apply([Delete(Filter(any_of={"kind": ["0"]}))])
    assert candidates(index, query).frequencies == {1: 150, 2: 0}


def test_an_empty_index_has_no_candidates(index):
    result = candidates(index, CandidateQuery(["a"], toward(1), [1], 5))
    assert result.found == []
    assert result.corpus_size == 0


def test_a_delete_sees_what_its_own_call_wrote(index):
    index.apply([Upsert([point("old", kind="a"), point("changed", kind="a")])])
    written = Upsert([point("changed", kind="b"), point("new", kind="a", created=1)])
    index.apply([written, Delete(Filter(any_of={"kind": ["a"]}))])
    assert names(index.scan(Filter())) == ["changed"]


def test_values_that_look_like_syntax_stay_values(index):
    odd = ["a' or true or 'b", "a|b,c;d", "a b", "a"]
    index.apply([Upsert([point(scope, scope=scope) for scope in odd])])
    for scope in odd:
        assert names(index.scan(Filter(any_of={"scope": [scope]}))) == [scope]


def test_large_counts_are_about_right_and_a_new_word_counts_at_once(index):
    index.apply([Upsert([point(str(n), None, {1: 1.0, 2 + n % 3: 1.0}) for n in range(1500)])])
    query = CandidateQuery(["a"], None, [1, 2, 9], 5)
    result = candidates(index, query)
    assert result.corpus_size == pytest.approx(1500, rel=0.15)
    assert result.frequencies == pytest.approx({1: 1500, 2: 500, 9: 0}, rel=0.15)
    index.apply([Upsert([point("0", None, {9: 1.0})])])
    assert candidates(index, query).frequencies[9] == 1


def test_a_point_that_was_found_before_is_found_as_it_is_now(index):
    query = CandidateQuery(["a"], toward(1), [1], 5)
    for weight in (1.0, 2.0):
        index.apply([Upsert([point("x", toward(1), {1: weight}, created=weight)])])
        assert [(each.payload["created"], each.terms) for each in candidates(index, query).found] == [
            (weight, {1: weight})
        ]
    index.apply([Delete(Filter(ids=[point_id("x")])), Upsert([point("x", toward(1), {2: 1.0})])])
    assert [each.terms for each in candidates(index, query).found] == [{}]


@pytest.mark.parametrize("better", [2, 10])
def test_a_scope_gets_its_own_matches_though_others_are_better(index, better):
    others = [point(str(n), toward(1), {1: 2.0}, scope="b") for n in range(better)]
    own = [
        point(f"own {n}", None, {1: 1.0 if n < 3 else 0.5} if n < 30 else {2: 1.0})
        for n in range(5100 if isinstance(index, EdgeIndex) else 30)
    ]
    index.apply([Upsert(others + own)])
    assert names(candidates(index, CandidateQuery(["a"], None, [1], 3)).found) == ["own 0", "own 1", "own 2"]
