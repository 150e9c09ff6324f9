"""Reading a decision's English wording: its subject, the values that it gives it, and what it rejects."""

import re
from dataclasses import dataclass
from itertools import pairwise

from lorebank_core.analysis.analyser import stem
from lorebank_core.values.records import Body


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CHOOSING = _words(
    """use uses using adopt adopts adopted choose chose chosen pick picked prefer prefers select selected
    standardise standardize switch switched go stick rely"""
)
_PREPOSITIONS = _words("for as to in on at with into from by via through when across after of and or ; , :")
_VERBS = _words("is are was were be will must should shall may can has have gets get")
_FILLER = (
    _CHOOSING
    | _PREPOSITIONS
    | _VERBS
    | _words("a an the it its this that their our we all any every each always only now also both per than")
)
_NEGATIONS = _words("no not never without disable disabled off forbid forbidden ban banned refuse drop stop")
_NUMBERS = {
    word: number
    for number, word in enumerate("zero one two three four five six seven eight nine ten".split())  # noqa: SIM905
} | {"half": 0.5, "twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
_SECONDS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400}
_SECONDS |= {"week": 7 * 86400, "month": 30 * 86400, "year": 365 * 86400}
_PERIODS = {"hourly": 3600, "daily": 86400, "nightly": 86400, "weekly": 7 * 86400, "monthly": 30 * 86400}

_WORD = re.compile(r"\d+(?:\.\d+)*|\w[\w+#]*|[;,:]")
_REASON = re.compile(r"\b(?:because|since|so that|which)\b.*", re.DOTALL)
_REJECTION = re.compile(
    r"(?:\b(?:instead of|rather than|in place of|[Aa]void|against|rejected|ruled out|over(?= [A-Z]))"
    r"|(?:[,;]| and| but) (?:not|never|no))\b(?: in| with| on)?"
    r"(?P<rejected>[^;,]*?)(?=\s+(?:for|in|on|when|as|to|from)\b|[;,]|\.?$)"
)
MAX_PARSED_CHARACTERS = 600


@dataclass(frozen=True)
class ParsedDecision:
    """What a decision says, as sets of stems and amounts that can be compared with another's."""

    topic: str
    """The wording without its values."""
    subject: frozenset[str]
    modifiers: frozenset[tuple[str, str]]
    """Neighbouring words of the subject, as in "refresh token"."""
    names: frozenset[str]
    """The names of what the decision chooses, such as a product."""
    amounts: frozenset[float | str]
    is_negative: bool
    rejected: tuple[frozenset[str], ...]

    @property
    def affirmed(self) -> frozenset[str]:
        return self.subject | self.names


def parse_decision(body: Body) -> ParsedDecision:
    text = _REASON.sub("", re.sub("n['’]t", " not", body.content[:MAX_PARSED_CHARACTERS]))
    refusals = [*body.details.alternatives, *(match["rejected"] for match in _REJECTION.finditer(text))]
    words = _WORD.findall(_REJECTION.sub(" ", text))
    lowered = [word.lower() for word in words]
    # What comes before "is" is what the decision is about, capitals or not.
    verb_at = next((at for at, word in enumerate(lowered[:5]) if word in _VERBS), 0)
    topic: list[str] = []
    subject: list[str | None] = []
    names: set[str] = set()
    amounts: set[float | str] = set()
    is_choice = False
    for at, (word, lower) in enumerate(zip(words, lowered, strict=True)):
        previous = lowered[at - 1]
        if lower in _CHOOSING:
            is_choice = True
        elif lower in _PREPOSITIONS:
            # "Switch to X" and "go with X" choose X; in "use X for Y", the preposition ends the choice.
            is_choice = is_choice and previous in _CHOOSING and lower != "for"
        # The capital that starts the sentence says nothing.
        has_capitals = word[1:] != lower[1:] or (at > 0 and word != lower)
        is_last_after_with = at == len(words) - 1 and previous in ("with", "via")
        is_name = is_last_after_with or (at >= verb_at and (is_choice or has_capitals))
        subject.append(None)
        amount = _amount(lowered, at)
        if amount is not None:
            amounts.add(amount)
        elif lower in _NEGATIONS or (amounts and lower.removesuffix("s") in _SECONDS):
            continue
        elif lower in _FILLER:
            topic.append(word)
        elif is_name:
            names.add(stem(word))
        else:
            topic.append(word)
            subject[-1] = stem(word)
    affirmed = {*filter(None, subject), *names}
    rejected = [_terms(refusal) - affirmed for refusal in refusals]
    return ParsedDecision(
        topic=" ".join(topic),
        subject=frozenset(filter(None, subject)),
        modifiers=frozenset((first, second) for first, second in pairwise(subject) if first and second),
        names=frozenset(names),
        amounts=frozenset(amounts),
        is_negative=not _NEGATIONS.isdisjoint(lowered),
        rejected=tuple(terms for terms in rejected if terms),
    )


def _amount(words: list[str], at: int) -> float | str | None:
    """Returns the amount that starts at a word, if any.

    A span of time is in seconds, so that "five minutes" is "300 seconds"; a version stays as it stands.
    """
    word = words[at]
    if word in _PERIODS:
        return _PERIODS[word]
    if word.count(".") > 1 and word[0].isdigit():
        return word
    number = float(word) if word.replace(".", "").isdecimal() else _NUMBERS.get(word)
    if number is None:
        return None
    unit = next((following for following in words[at + 1 : at + 3] if following != "a"), "")
    return number * _SECONDS.get(unit.removesuffix("s") or unit, 1)


def _terms(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in _WORD.findall(text) if word.lower() not in _FILLER)
