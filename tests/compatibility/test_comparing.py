"""The comparisons themselves: they must let additions pass, and nothing else."""

import json

import pytest

from tests.compatibility import breaks
from tests.compatibility.breaks import Break, unexplained
from tests.compatibility.replies import JSON, JSON_HITS, LINES, SEARCH_RESULTS, mentioning
from tests.compatibility.schemas import command_narrowings, narrowings
from tests.compatibility.shapes import Among, Like, differences
from tests.support import ROOT

REPLY = {"id": 1, "items": [{"content": "One", "score": 0.5}]}
HIT = "--- Result 1 ---\nSource: a.md\nLines: 1-2\n\nOne\n\n"
SCHEMA = {
    "type": "object",
    "properties": {"query": {"type": "string"}, "n": {"type": "integer", "default": 5}},
}
FLAG = {"values": 1, "is_required": False, "is_repeatable": True, "choices": ["a", "b"]}


def results(*hits):
    return f"Found {len(hits)} entries:\n\n{''.join(hits)}"


def schema_with(**properties):
    return SCHEMA | {"properties": SCHEMA["properties"] | properties}


def command(**flags):
    return {"flags": flags, "arguments": []}


def test_added_fields_and_other_scores_pass():
    later = {"id": 1, "new": True, "items": [{"content": "One", "score": 1, "new": None}]}
    assert JSON.differences(json.dumps(REPLY), json.dumps(later)) == []


@pytest.mark.parametrize(
    ("later", "complaint"),
    [
        ({"items": REPLY["items"]}, ".id: is gone"),
        (REPLY | {"id": "1"}, ".id: was number, is str: '1'"),
        (REPLY | {"id": True}, ".id: was number, is bool: True"),
        (REPLY | {"id": 2}, ".id: was 1, is 2"),
        (REPLY | {"items": []}, ".items: had 1 items, has 0"),
        (REPLY | {"items": [{"content": "One"}]}, ".items[0].score: is gone"),
        (
            REPLY | {"items": [{"content": "One", "score": None}]},
            ".items[0].score: was number, is NoneType: None",
        ),
    ],
)
def test_a_removed_retyped_or_changed_field_is_named(later, complaint):
    assert JSON.differences(json.dumps(REPLY), json.dumps(later)) == [complaint]


def test_json_that_became_prose_is_caught():
    assert JSON.differences("{}", "Done.") == [": has another form: 'Done.'"]


def test_a_free_field_that_was_null_may_hold_anything_but_must_stay():
    assert differences({"a": Like(None)}, {"a": "text"}) == []
    assert differences({"a": Like(None)}, {}) == [".a: is gone"]


def test_one_item_does_not_stand_for_two():
    assert differences(Among([1, 1]), [2, 1, 1]) == []
    assert differences(Among([1, 1]), [2, 1])


def test_the_best_hit_may_move_but_not_go():
    assert JSON_HITS.differences('[{"id": 1}, {"id": 2}]', '[{"id": 3}, {"id": 1}]') == []
    assert JSON_HITS.differences('[{"id": 1}, {"id": 2}]', '[{"id": 2}]')


def test_a_new_header_line_and_a_new_kind_of_hit_pass():
    commit = "--- Result 1 ---\nCommit: abc\n\nTwo\n\n"
    changed = HIT.replace("Result 1", "Result 2").replace("Lines", "Changed: today\nLines")
    assert SEARCH_RESULTS.differences(results(HIT), results(commit, changed)) == []


@pytest.mark.parametrize(("was", "now"), [("Lines: 1-2\n", ""), ("Source", "File"), ("--- Result", "## Hit")])
def test_a_removed_or_renamed_part_of_a_hit_is_caught(was, now):
    assert SEARCH_RESULTS.differences(results(HIT), results(HIT.replace(was, now)))


def test_lines_may_be_added_but_not_removed_or_reordered():
    assert LINES.differences("a\nb", "a\nnew\nb") == []
    assert LINES.differences("a\nb", "a")
    assert LINES.differences("a\nb", "b\na")


def test_prose_may_be_reworded_but_must_tell_the_same():
    form = mentioning("Postgres", but_not=["Cobol"])
    assert form.differences("## Decisions\n- Postgres", "You chose Postgres.") == []
    assert form.differences("Postgres", "Nothing") == [".Postgres: was True, is False"]
    assert form.differences("Postgres", "Postgres, Cobol") == [".Cobol: was False, is True"]


def test_a_new_optional_argument_and_a_wider_type_pass():
    assert narrowings(SCHEMA, schema_with(new={"type": "string"}, n={"type": "number", "default": 5})) == []


@pytest.mark.parametrize(
    "later",
    [
        SCHEMA | {"properties": {"query": {"type": "string"}}},
        SCHEMA | {"required": ["query"]},
        schema_with(query={"type": "array"}),
        schema_with(query={"type": "string", "enum": ["a"]}),
        schema_with(n={"type": "integer", "default": 6}),
        schema_with(n={"type": "integer", "default": 5, "maximum": 10}),
    ],
)
def test_an_argument_that_went_or_narrowed_is_caught(later):
    assert len(narrowings(SCHEMA, later)) == 1


def test_a_new_flag_and_a_new_choice_pass():
    assert command_narrowings(command(a=FLAG), command(a=FLAG | {"choices": ["a", "b", "c"]}, b=FLAG)) == []


@pytest.mark.parametrize(
    "later",
    [
        command(),
        command(a=FLAG | {"values": 0}),
        command(a=FLAG | {"is_repeatable": False}),
        command(a=FLAG | {"choices": ["a"]}),
        command(a=FLAG, b=FLAG | {"is_required": True}),
    ],
)
def test_a_flag_that_went_or_narrowed_is_caught(later):
    assert len(command_narrowings(command(a=FLAG), later)) == 1


def test_a_declared_break_excuses_only_its_own_differences_and_only_while_it_has_some():
    declared = Break("Ids start at 2", r"\.id: was 1, is 2")
    assert unexplained([".id: was 1, is 2", ".id: was 1, is 20"], declared) == [".id: was 1, is 20"]
    assert unexplained([], declared) == ["no longer breaks: Ids start at 2"]


def test_the_changelog_tells_of_every_declared_break():
    changelog = " ".join((ROOT / "CHANGELOG.md").read_text().split())
    entries = {each.entry for each in vars(breaks).values() if isinstance(each, Break)}
    assert [entry for entry in entries if entry not in changelog] == []
