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
# Every repeat is bounded or excludes its own opening mark, which keeps hostile lines linear.
_MARKUP = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?<!`)(?P<ticks>`{1,3})(?P<code>[^`]{1,2000})(?P=ticks)"
    r"|!?\[(?P<label>(?:[^\[\]\\]|\\.|\[[^\[\]]{0,200}\]){0,500})\]\((?P<target>(?:[^()]|\([^()]{0,200}\))*+)\)"
    r"|(?P<data>data:[\w/+.-]{1,100};base64,[A-Za-z0-9+/=]*|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}=*)"
    rf"|</?(?:{_HTML_TAGS})(?P<attributes>\s[^<>]*+)?/?>"
    r"|(?P<entity>&#?\w{1,10};)"
    r"|\*{2,3}|~~|<!--|-->|\[\[|\]\]"
)
_LINE_MARKERS = re.compile(r"^(?:\s*+>)*+\s*+(?:[-*+]\s+|#{1,6}\s+)?")
_RULE = re.compile(r"[\s|:=*_+~-]*")
_USEFUL_ATTRIBUTE = re.compile(r"""\b(?:alt|title|href|src)\s*=\s*["'](?!data:)([^"']*)""")


def clean_line(line: str) -> str:
    """What the line says, for the model."""
    return "" if _RULE.fullmatch(line) else clean_inline(_LINE_MARKERS.sub("", line).replace("|", " "))


def clean_inline(text: str) -> str:
    return " ".join(_MARKUP.sub(_words_of, text).split())


def hidden_words(text: str) -> str:
    """Addresses and image descriptions: cleaning removes them, but they can still be searched for."""
    found = []
    for match in _MARKUP.finditer(text) if "](" in text or "=" in text else ():
        if match["target"] and not match["target"].startswith(("data:", "#")):
            found.append(match["target"])
        elif match["attributes"]:
            found += _USEFUL_ATTRIBUTE.findall(match["attributes"])
    return " ".join(found)


def linked_path(address: str) -> str | None:
    """The file that a link leads to, unless it leaves for the web or stays on its page."""
    if re.match(r"[a-zA-Z][\w+.-]*:|//", address):
        return None
    return unquote(re.split("[#?]", address)[0]).replace("\0", "") or None


def _words_of(match: re.Match[str]) -> str:
    if match["label"] is not None:
        return clean_inline(match["label"])
    if match["entity"]:
        return html.unescape(match["entity"])
    return match["escaped"] or match["code"] or (" " if match[0].startswith("<") else "")
