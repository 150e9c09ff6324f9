import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorebank_cli.setup import jsonc

KEYS = st.sampled_from(["a", "b", "//", "数"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(',/*"\\{}] é\n', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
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


@given(st.dictionaries(KEYS, VALUES), VALUES, st.data())
def test_an_edit_changes_its_value_and_keeps_the_rest(document, value, data):
    text = written(document, data.draw)
    assert jsonc.loads(text) == document
    added = jsonc.put(text, ["new", "inner"], value)
    assert jsonc.loads(added) == document | {"new": {"inner": value}}
    assert added.count("note") == text.count("note")
    restored = jsonc.remove(added, ["new"])
    assert (jsonc.loads(restored), restored.count("note")) == (document, text.count("note"))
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
