"""Taking the markup out of a line, so that the model's window is spent on words."""

import html
import re
from urllib.parse import unquote

# Only real HTML goes: `List<String>` and `<your-token>` are things that people search for.
_HTML_TAGS = (
    "a|abbr|b|blockquote|br|caption|center|code|col|colgroup|dd|del|details|div|dl|dt|em|figcaption|figure|font"
    "|h[1-6]|hr|i|img|ins|kbd|li|mark|ol|p|picture|pre|s|section|small|span|strong|sub|summary|sup|table|tbody"
    "|td|tfoot|th|thead|tr|tt|u|ul"
)
_SHORTEST_BLOB = 200
# Every repeat is bounded or excludes its own opening delimiter, which keeps hostile lines linear.
_MARKUP = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?<!`)(?P<ticks>`{1,3})(?P<code>[^`]{1,2000})(?P=ticks)"
    r"|!?\[(?P<label>(?:[^\[\]\\]|\\.|\[[^\[\]]{0,200}\]){0,500})\]\((?P<target>(?:[^()]|\([^()]{0,200}\))*+)\)"
    r"|data:[\w/+.-]{1,100};base64,[A-Za-z0-9+/=…]*"
    rf"|(?<![A-Za-z0-9+/])(?P<blob>[A-Za-z0-9+/]{{{_SHORTEST_BLOB},}}=*)"
    rf"|<(?P<closing>/?)(?P<tag>{_HTML_TAGS})(?P<attributes>\s(?=[^<>=]*+=|open|/)[^<>]*+)?/?>"
    r"|(?P<entity>&#?\w{1,10};)"
    r"|(?P<emphasis>\*{2,3}|~~)|<!--|-->|\]\]!?\[\[|\[\[|\]\]"
)
# Several times as fast, for a text in which no match can begin with a letter or a digit.
_PUNCTUATION_MARKUP = re.compile(rf"(?=[\\`!\[\]<&*~-])(?:{_MARKUP.pattern})")
_LINE_MARKERS = re.compile(r"^(?:\s*+>)*+\s*+(?:[-*+]\s+|#{1,6}\s+)?")
_RULE = re.compile(r"[\s|:=*_+~-]*")
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)\s*+=\s*+("[^"]*+|'[^']*+|[^\s"']++)""")
_STYLE_ATTRIBUTES = {"style", "width", "height", "align", "colspan", "rowspan"}
_EMBEDDED_DATA = re.compile(r"(data:[\w/+.-]{1,100};base64,)[A-Za-z0-9+/=]{64,}")
_BASE64_MIX = re.compile(r"(?=[^a-z]*+[a-z])(?=[^A-Z]*+[A-Z])(?=\D*+\d)")
_SHORT_TAG_LENGTH = 3


def clean_line(line: str) -> str:
    """Returns a line's words without any markup, for the model."""
    return "" if _RULE.fullmatch(line) else clean_inline(_LINE_MARKERS.sub("", line).replace("|", " "))


def clean_inline(text: str) -> str:
    return " ".join(_markup_in(text).sub(_replacement, text).split())


def without_embedded_data(text: str) -> str:
    """Shortens base64 data URLs: one pasted image would otherwise become hundreds of passages."""
    return _EMBEDDED_DATA.sub(r"\1…", text)


def hidden_words(text: str) -> str:
    """Returns the addresses, attributes and tags that cleaning removes, so that they can be searched for."""
    if "](" not in text and "<" not in text:
        return ""
    found = []
    for match in _markup_in(text).finditer(text):
        if match["target"] and not match["target"].startswith("data:"):
            found.append(unquote(match["target"]))
        elif match["tag"] and not match["closing"]:
            if len(match["tag"]) > _SHORT_TAG_LENGTH:
                found.append(match["tag"])
            for name, value in _ATTRIBUTE.findall(match["attributes"] or ""):
                if name not in _STYLE_ATTRIBUTES and "base64," not in value:
                    found.append(value.lstrip("\"'"))
    return " ".join(dict.fromkeys(found))


def linked_path(address: str) -> str | None:
    """Returns the file that a link leads to, unless it leaves for the web or stays on its page."""
    if re.match(r"[a-zA-Z][\w+.-]*:|//", address):
        return None
    return unquote(re.split("[#?]", address)[0]).replace("\0", "") or None


def _markup_in(text: str) -> re.Pattern[str]:
    has_long_word = len(text) >= _SHORTEST_BLOB and max(map(len, text.split(" "))) >= _SHORTEST_BLOB
    return _MARKUP if has_long_word or "data:" in text else _PUNCTUATION_MARKUP


def _replacement(match: re.Match[str]) -> str:
    if match["label"] is not None:
        return clean_inline(match["label"])
    if match["entity"]:
        return html.unescape(match["entity"])
    if match["blob"]:
        return "" if _BASE64_MIX.match(match["blob"]) else match["blob"]
    if match["emphasis"]:
        # Between two letters or digits it is an operator, as in `2**retries`, and keeps them apart.
        start, end = match.span()
        around = match.string[max(start - 1, 0) : start] + match.string[end : end + 1]
        return " " if len(around) == 2 and around.isascii() and around.isalnum() else ""
    if literal := match["escaped"] or match["code"]:
        return literal
    separates_words = match[0].startswith(("<", "]][", "]]!"))
    return " " if separates_words else ""
