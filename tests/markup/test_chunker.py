import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorebank_core.markup.chunker import MAX_CHUNK_CHARACTERS, chunk_text
from lorebank_core.text import split_lines


@pytest.fixture(scope="module")
def chunks_of(model):
    return lambda text: chunk_text(text, model.window()).chunks


def test_sections_carry_their_heading_path_and_lines(chunks_of):
    chunks = chunks_of("Intro\n\n# A\n\none\n\n## B\n\ntwo\n\nC\n===\n\nthree\n")
    assert [(c.headings, c.start_line, c.end_line) for c in chunks] == [
        ((), 1, 1),
        (("A",), 3, 5),
        (("A", "B"), 7, 9),
        (("C",), 11, 14),
    ]
    assert chunks[2].embedded == "A > B\ntwo"


@pytest.mark.parametrize("fence", ["```", "~~~"])
def test_a_fence_that_fits_stays_whole_and_hides_its_comments(chunks_of, fence):
    code = f"{fence}sh\n# not a heading\n\n" + "echo step\n" * 30 + fence
    chunks = chunks_of("# Run\n\n" + "Many words come first. " * 45 + f"\n\n{code}\n")
    assert [c.text for c in chunks if "echo" in c.text] == [code]
    assert {c.headings for c in chunks} == {("Run",)}


@pytest.mark.parametrize("text", ["x", "# Only a heading", "---\ntitle: Only front matter\n---\n"])
def test_nothing_is_too_short(chunks_of, text):
    assert [chunk.text for chunk in chunks_of(text)] == [text.strip()]


def test_the_model_reads_cleaned_text_and_people_the_original(chunks_of):
    text = "See **the** [guide](https://example.com/setup) <b>now</b>, `List<String>` and 1\\.5"
    [chunk] = chunks_of(text)
    assert chunk.text == text
    assert chunk.embedded == "See the guide now , List<String> and 1.5"
    assert "example.com/setup" in chunk.keywords


def test_front_matter_gives_title_tags_and_globs(model):
    text = "---\ntitle: 1.10\ntags: [no, b]\napplyTo: 'src/**/*.{ts,tsx},lib/**'\n---\nBody"
    chunked = chunk_text(text, model.window())
    assert chunked.front_matter.tags == ("no", "b")
    assert chunked.front_matter.apply_to == ("src/**/*.{ts,tsx}", "lib/**")
    [chunk] = chunked.chunks
    assert chunk.headings == ("1.10",)
    assert chunk.text == "Body"
    assert chunk.start_line == 6


@pytest.mark.parametrize("head", ["---\ntitle: *Bold*\n---\n", "---\ntitle: never closed\n"])
def test_broken_front_matter_warns_and_keeps_the_body(model, head):
    chunked = chunk_text(head + "\nThe body\n", model.window())
    assert "front matter" in chunked.front_matter.warning
    assert "The body" in chunked.chunks[-1].text


_WORDS = st.sampled_from(
    ["cache", "ADR-0042", "数据库连接池", "naïve", "`a_b`", "[x](y)", "<br>", "**", "|", ".", "🐘", "Zq" * 70]
)
_TEXT = st.builds(
    lambda words, times: " ".join(words * times), st.lists(_WORDS, max_size=8), st.integers(1, 60)
)
_STARTS = ["", "", "# ", "### ", "- ", "  1. ", "> ", "    ", "| ", "```\n", "~~~\n", "\n", "===\n"]
_LINES = st.lists(st.builds(str.__add__, st.sampled_from(_STARTS), _TEXT | st.text(max_size=30)), max_size=25)


@settings(max_examples=150)
@given(lines=_LINES, line_end=st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_any_text_is_kept_whole_in_chunks_that_fit(model, lines, line_end):
    text = "Start" + line_end + line_end.join(lines)
    window = model.window()
    chunks = chunk_text(text, window).chunks
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())
    assert max(window.count([chunk.embedded for chunk in chunks])) <= window.tokens
    for chunk in chunks:
        assert len(chunk.text) <= MAX_CHUNK_CHARACTERS
        assert chunk.text in "\n".join(split_lines(text)[chunk.start_line - 1 : chunk.end_line])
