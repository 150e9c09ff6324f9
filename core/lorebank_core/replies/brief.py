"""A hit in a given room: all of its section if that fits, and else the sentences that answer."""

from lorebank_core.replies.excerpt import ELLIPSIS, excerpt
from lorebank_core.replies.passages import LONGEST_SECTION, Shown, shown_range, table_head
from lorebank_core.replies.sentences import best_sentences, compact, matches_in, sentences_of, text_of
from lorebank_core.replies.size import size_of
from lorebank_core.values.search import Hit, Query

ESSENTIAL_SHARE = 0.33
_LEAST_ESSENTIAL = 120


class Brief:
    """One hit's text, prepared once to be tried at several sizes."""

    def __init__(self, hit: Hit, query: Query, *, is_best: bool) -> None:
        """Only the best hit comes with its decision's outcome or reason, or with its commit's files."""
        self._hit = hit
        self._query = query
        self._start, self._end = shown_range(hit)
        self._lines = hit.lines[self._start - 1 : self._end]
        if (self._start, self._end) not in hit.sections or size_of("\n".join(self._lines)) > LONGEST_SECTION:
            self._lines = hit.text.split("\n")
        # A commit's subject says what any part of its body is about.
        self._lead = f"{hit.title}\n" if hit.label == "commit" else ""
        sentences = sentences_of(self._lines, self._start)
        body = [each for each in sentences if not self._is_said_above(each.text, each.line)]
        if self._lead and not is_best and self._lines[-1].startswith("Files: "):
            self._lines = self._lines[:-2]
        self._sentences = body or ([] if self._lead else sentences)
        self._matches: dict[int, dict[int, float]] | None = None
        is_apart = hit.essential and not self._start <= hit.essential[0] <= self._end
        self._essential = hit.essential if is_best and hit.lines else None
        self._is_essential_apart = bool(self._essential and is_apart)

    def within(self, size: int) -> Shown:
        start, end = shown_range(self._hit, size)
        if end - start > self._end - self._start:
            return Shown("\n".join(self._hit.lines[start - 1 : end]), start, end)
        whole = table_head(self._hit.lines, self._start) + "\n".join(self._lines)
        if size_of(whole) <= size and not self._is_essential_apart:
            return Shown(whole, self._start, self._end)
        lead = excerpt(self._lead, None, size // 2).rstrip() + "\n" if self._lead else ""
        text = lead + (self._stretches(size - size_of(lead)) if self._sentences else "")
        return Shown(text.rstrip(), self._start, self._end, is_shortened=True)

    def _stretches(self, size: int) -> str:
        line, last, text = self._stretch(size)
        if not self._essential or (line <= self._essential[1] and self._essential[0] <= last):
            return text
        if (room := max(int(ESSENTIAL_SHARE * size), size - size_of(text))) < _LEAST_ESSENTIAL:
            return text
        essential = self._opening(*self._essential, room)
        line, _, text = self._stretch(size - size_of(essential))
        return f"{text}\n{essential}" if line < self._essential[0] else f"{essential}\n{text}"

    def _stretch(self, size: int) -> tuple[int, int, str]:
        """Returns the first line, last line and text of the best stretch that fits in `size`."""
        start, end = self._choose(size)
        if head := self._head_of(start, end):
            start, end = (
                self._choose(size - size_of(head)) if 2 * size_of(head) < size else (start, start + 1)
            )
            head = self._head_of(start, end)
        text = text_of(self._sentences, start, end, self._query, max(size - size_of(head), size // 2))
        text = excerpt(head, None, size // 2).rstrip() + "\n" + text.removeprefix(ELLIPSIS) if head else text
        return self._sentences[start].line, self._sentences[end - 1].line, text

    def _choose(self, size: int) -> tuple[int, int]:
        hit = self._hit
        passage = range(hit.start_line, hit.end_line + 1)
        if self._matches is None:
            self._matches = matches_in(self._sentences, self._query, passage, hit.title)
        return best_sentences(self._sentences, self._matches, size, passage)

    def _head_of(self, start: int, end: int) -> str:
        """The column names, if the stretch begins with a row below them."""
        return compact(table_head(self._hit.lines, self._sentences[start].line).partition("\n")[0])

    def _opening(self, first: int, last: int, size: int) -> str:
        sentences = sentences_of(self._hit.lines[first - 1 : last], first)
        count, used = 0, 0
        # The first is the heading.
        while count < len(sentences) and ((used := used + sentences[count].size) <= size or count < 2):
            count += 1
        text = excerpt("".join(each.text for each in sentences[:count]).rstrip(), None, size)
        return text + (ELLIPSIS if count < len(sentences) and not text.endswith(ELLIPSIS) else "")

    def _is_said_above(self, text: str, line: int) -> bool:
        """Whether a line is already in the hit's header or lead, or is a commit's list of files."""
        if self._lead:
            return line == self._start or (line == self._end and text.startswith("Files: "))
        words = text.strip().lstrip("#=* ")
        return bool(self._hit.headings) and line <= self._start + 1 and words == self._hit.headings[-1]
