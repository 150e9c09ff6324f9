import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorebank_core import jsonc

KEYS = st.sampled_from(["a", "b", "//", "数"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(',/*"\\{}] é\n', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
DOCUMENTS = st.dictionaries(KEYS, VALUES)
GAPS = st.sampled_from(["", " ", "\n\t", "\r\n", ' // note, "}\n', "/* note ], */"])


def written(value, draw):
    """With comments and trailing commas wherever they may be."""
    if isinstance(value, dict):
        items = [
            f"{draw(GAPS)}{json.dumps(key)}{draw(GAPS)}:{written(inner, draw)}"
            for key, inner in value.items()
        ]
    elif isinstance(value, list):
        items = [written(inner, draw) for inner in value]
    else:
        return draw(GAPS) + json.dumps(value) + draw(GAPS)
    inside = ",".join(items) + draw(st.sampled_from(["", ","] if items else [""])) + draw(GAPS)
    return draw(GAPS) + ("{%s}" if isinstance(value, dict) else "[%s]") % inside + draw(GAPS)


@given(DOCUMENTS, st.data())
def test_comments_and_trailing_commas_are_read_past(document, data):
    assert jsonc.loads(written(document, data.draw)) == document


@given(DOCUMENTS, VALUES, st.data())
def test_adding_a_key_and_removing_it_keep_the_rest_and_the_comments(document, value, data):
    text = written(document, data.draw)
    added = jsonc.put(text, ["new", "inner"], value)
    assert jsonc.loads(added) == document | {"new": {"inner": value}}
    assert added.count("note") == text.count("note")
    restored = jsonc.remove(added, ["new"])
    assert jsonc.loads(restored) == document
    assert restored.count("note") == text.count("note")


@given(st.dictionaries(KEYS, VALUES, min_size=1), VALUES, st.data())
def test_removing_or_changing_any_key_keeps_the_rest(document, value, data):
    text = written(document, data.draw)
    for key in document:
        assert jsonc.loads(jsonc.remove(text, [key])) == {k: v for k, v in document.items() if k != key}
        assert jsonc.loads(jsonc.put(text, [key], value)) == document | {key: value}


@given(st.text('{}[]",:/*\\ \n1ae-', max_size=30))
def test_any_text_is_read_as_json_would_or_is_refused(text):
    try:
        expected = json.loads(text)
    except ValueError:
        try:
            jsonc.loads(text)
        except ValueError as error:
            assert "line" in str(error)  # noqa: PT017 - comments and trailing commas may make it valid
    else:
        assert jsonc.loads(text) == expected


def test_deep_nesting_is_refused():
    with pytest.raises(ValueError, match="Nested"):
        jsonc.loads("[" * 100_000)
