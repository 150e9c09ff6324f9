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
    r"|data:[\w/+.-]{1,100};base64,[A-Za-z0-9+/=…]*|(?<![A-Za-z0-9+/])(?P<blob>[A-Za-z0-9+/]{200,}=*)"
    rf"|<(?P<closing>/?)(?P<tag>{_HTML_TAGS})(?P<attributes>\s(?=[^<>=]*+=|open|/)[^<>]*+)?/?>"
    r"|(?P<entity>&#?\w{1,10};)"
    r"|(?P<emphasis>\*{2,3}|~~)|<!--|-->|\]\]!?\[\[|\[\[|\]\]"
)
_LINE_MARKERS = re.compile(r"^(?:\s*+>)*+\s*+(?:[-*+]\s+|#{1,6}\s+)?")
_RULE = re.compile(r"[\s|:=*_+~-]*")
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)\s*+=\s*+("[^"]*+|'[^']*+|[^\s"']++)""")
_LOOKS = {"style", "width", "height", "align", "colspan", "rowspan"}
_EMBEDDED_DATA = re.compile(r"(data:[\w/+.-]{1,100};base64,)[A-Za-z0-9+/=]{64,}")
_BASE64_MIX = re.compile(r"(?=[^a-z]*+[a-z])(?=[^A-Z]*+[A-Z])(?=\D*+\d)")
_SHORT_TAG = 3


def clean_line(line: str) -> str:
    """What the line says, for the model."""
    return "" if _RULE.fullmatch(line) else clean_inline(_LINE_MARKERS.sub("", line).replace("|", " "))


def clean_inline(text: str) -> str:
    return " ".join(_MARKUP.sub(_words_of, text).split())


def without_embedded_data(text: str) -> str:
    """One pasted image would otherwise become hundreds of passages."""
    return _EMBEDDED_DATA.sub(r"\1…", text)


def hidden_words(text: str) -> str:
    """Addresses, attributes and tags: cleaning removes them, but they can still be searched for."""
    found = []
    for match in _MARKUP.finditer(text) if "](" in text or "<" in text else ():
        if match["target"] and not match["target"].startswith("data:"):
            found.append(unquote(match["target"]))
        elif match["tag"] and not match["closing"]:
            found += [match["tag"]] if len(match["tag"]) > _SHORT_TAG else []
            values = _ATTRIBUTE.findall(match["attributes"] or "")
            found += [
                value.lstrip("\"'") for name, value in values if name not in _LOOKS and "base64," not in value
            ]
    return " ".join(dict.fromkeys(found))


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
    if match["blob"]:
        return "" if _BASE64_MIX.match(match["blob"]) else match["blob"]
    if match["emphasis"]:
        # As in `2**retries`.
        around = (
            match.string[max(match.start() - 1, 0) : match.start()]
            + match.string[match.end() : match.end() + 1]
        )
        return " " if len(around) == 2 and around.isascii() and around.isalnum() else ""
    return match["escaped"] or match["code"] or (" " if match[0].startswith(("<", "]][", "]]!")) else "")
