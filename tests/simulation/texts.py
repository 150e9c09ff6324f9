"""What the simulation writes. Each text has a marker, which tells its project, subject and version."""

import re

PROJECTS = ("acme", "globex")
GLOBAL = "global"
REFUSED_WORD = "unembeddable"
"""The stand-in never embeds a text that has it."""

_MARKER = re.compile(r"zq(([a-z]+)\d+)v\d+x")
_WORDS = """anchor apple autumn bakery bicycle bridge candle canyon castle cellar cloud compass copper desert
    dolphin engine falcon feather forest garden glacier hammer harbour honey island jacket kettle ladder
    lantern library market meadow mirror needle ocean orchard pepper piano pillow planet rabbit river saddle
    shadow silver spider temple thunder tunnel valley violin walnut window winter""".split()  # noqa: SIM905


def marker_for(name, version):
    return f"zq{name}v{version}x"


def sentence(random, marker):
    return f"{marker} {' '.join(random.sample(_WORDS, 7))}."


def markers_in(text):
    return [match[0] for match in _MARKER.finditer(text)]


def name_of(marker):
    """The record or file that it is a version of, such as acme17."""
    return _MARKER.fullmatch(marker)[1]


def project_of(marker):
    return _MARKER.fullmatch(marker)[2]


def keyword_query(marker):
    """In capitals, so that a reply which only repeats the query holds no marker."""
    return marker.upper()
