"""What every back end behind the Index seam must do."""

import pytest

from lorebank_core.embedding.minilm import DIMENSIONS
from lorebank_core.index.seam import Delete, Point, Probe, Upsert, Where, point_id


def toward(x, y=0.0):
    return [x, y] + [0.0] * (DIMENSIONS - 2)


def point(name, dense=None, terms=None, scope="a", **payload):
    return Point(point_id(name), {"name": name, "scope": scope, **payload}, dense, terms or {})


def names(found):
    return sorted(each.payload["name"] for each in found)


def test_changes_apply_in_order_and_may_be_repeated(index):
    changes = [Upsert([point("x"), point("y")]), Delete(Where(ids=[point_id("x")])), Upsert([point("z")])]
    index.apply(changes)
    index.apply(changes)
    assert names(index.scan(Where())) == ["y", "z"]


def test_a_point_is_replaced_whole(index):
    index.apply([Upsert([point("x", toward(1), {1: 1.0}, kind="old")]), Upsert([point("x", None, {2: 1.0})])])
    assert index.scan(Where(), dense=True) == [point("x")]
    assert index.candidates(Probe(["a"], toward(1), [1], 10)).found == []


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (Where(any_of={"scope": ["a"], "labels": ["red", "blue"]}), ["x"]),
        (Where(any_of={"labels": ['it\'s "odd" 数']}), ["y"]),
        (Where(any_of={"scope": []}), []),
        (Where(none_of={"labels": ["red"]}), ["y"]),
        (Where(none_of={"labels": []}), ["x", "y", "z"]),
        (Where(between={"created": (2, None)}), ["y", "z"]),
        (Where(between={"created": (1, 2)}), ["x", "y"]),
        (Where(ids=[]), []),
        (Where(ids=[point_id("x"), point_id("absent")]), ["x"]),
        (Where(any_of={"scope": ["a"]}, except_ids=[point_id("x")]), ["y"]),
    ],
)
def test_filters_mean_the_same_to_scan_count_and_delete(index, where, expected):
    x = point("x", labels=["red", "green"], created=1)
    y = point("y", labels=['it\'s "odd" 数'], created=2)
    index.apply([Upsert([x, y, point("z", scope="b", labels=["red"], created=3.5)])])
    assert names(index.scan(where)) == expected
    assert index.count(where) == len(expected)
    index.apply([Delete(where)])
    assert names(index.scan(Where())) == sorted({"x", "y", "z"} - set(expected))


def test_a_scan_goes_past_any_page_and_gives_only_the_fields_asked_for(index):
    index.apply([Upsert([point(str(n)) for n in range(2100)])])
    found = index.scan(Where(), ["name"])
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
    result = index.candidates(Probe(["a"], toward(1), [7, 4_000_000_000], depth=2))
    assert {c.payload["name"]: (c.similarity, c.terms) for c in result.found} == {
        "near": (pytest.approx(1), {7: 0.0625}),
        "middling": (pytest.approx(0.8), {}),
        "wordy": (pytest.approx(0.6), {7: 2.0}),
        "unembedded": (None, {7: 1.5}),
    }
    assert (result.corpus_size, result.frequencies) == (5, {7: 3, 4_000_000_000: 0})


def test_counts_follow_deletes_and_ignore_the_probes_own_filter(index):
    index.apply(
        [Upsert([point(str(n), None, {1: 1.0, 2 + n % 2: 1.0}, kind=str(n % 2)) for n in range(300)])]
    )
    probe = Probe(["a"], None, [1, 2], 5, Where(any_of={"kind": ["1"]}))
    result = index.candidates(probe)
    assert result.frequencies == {1: 300, 2: 150}
    assert [candidate.payload["kind"] for candidate in result.found] == ["1"] * 5
    index.apply([Delete(Where(any_of={"kind": ["0"]}))])
    assert index.candidates(probe).frequencies == {1: 150, 2: 0}


def test_an_empty_index_has_no_candidates(index):
    result = index.candidates(Probe(["a"], toward(1), [1], 5))
    assert (result.found, result.corpus_size) == ([], 0)


def test_a_delete_sees_what_its_own_call_wrote(index):
    index.apply([Upsert([point("old", kind="a"), point("changed", kind="a")])])
    written = Upsert([point("changed", kind="b"), point("new", kind="a", created=1)])
    index.apply([written, Delete(Where(any_of={"kind": ["a"]}))])
    assert names(index.scan(Where())) == ["changed"]


def test_values_that_look_like_syntax_stay_values(index):
    odd = ["a' or true or 'b", "a|b,c;d", "a b", "a"]
    index.apply([Upsert([point(scope, scope=scope) for scope in odd])])
    assert [names(index.scan(Where(any_of={"scope": [scope]}))) for scope in odd] == [
        [scope] for scope in odd
    ]
