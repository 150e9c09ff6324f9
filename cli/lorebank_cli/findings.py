"""Printing a check's findings.

GitHub's runner obeys a line that starts with `::` or has `##[` anywhere, whichever format was asked for.
Paths and reasons come from the change under review, so they must never make one.
"""

import os
import re
from contextlib import suppress

import click
import msgspec

from lorebank_cli.output import say
from lorebank_core.text import count_of, escaped_json
from lorebank_indexer.check.report import Finding, Report

_ADVICE = "Mend each line, or put `<!-- lorebank: ignore -->` on it if it is meant."
_BREAK = re.compile("[\n\u2028\u2029]")
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def print_report(report: Report, form: str) -> None:
    if form == "json":
        fields = {
            "ok": not report.findings,
            "findings": report.findings,
            "hints": report.hints,
            "notices": report.notices,
        }
        text = escaped_json(msgspec.json.format(msgspec.json.encode(fields)).decode())
        click.echo(text.replace("##[", "##\\u005b").encode())
        return
    for each in report.findings:
        say(_annotation(each) if form == "github" else _line(each, report.root))
    for each in report.hints:
        if form == "github":
            say(_annotation(each))
        else:
            say(f"Hint: {_line(each, report.root)}", dim=True, err=True)
    for notice in report.notices:
        _tell("warning", notice, form)
    if report.findings:
        say(f"{count_of(len(report.findings), 'finding')}. {_ADVICE}", dim=True, err=True)


def print_failure(message: str, form: str) -> None:
    _tell("error", message, form)


def _tell(level: str, message: str, form: str) -> None:
    if form == "github":
        say(f"::{level} title=Lorebank::{_inert(message).translate(_IN_A_MESSAGE)}")
    else:
        say(f"{level.title()}: {_inert(message)}", err=True)


def _annotation(finding: Finding) -> str:
    # The log shows only the message, and so does the summary for a line that is not in the diff.
    message = _inert(f"{finding.path}:{finding.line}: {finding.reason}").translate(_IN_A_MESSAGE)
    file = _inert(finding.path.translate(_IN_A_PROPERTY))
    level, title = ("error", "Outdated note") if finding.is_sure else ("notice", "Perhaps outdated")
    return f"::{level} file={file},line={finding.line},title={title}::{message}"


def _line(finding: Finding, root: str) -> str:
    path = os.path.join(root, finding.path)
    with suppress(ValueError):  # On Windows, it may be on another drive.
        path = os.path.relpath(path)
    start = "./" if path.lstrip().startswith("::") else ""
    return _inert(f"{start}{path}:{finding.line}: {finding.reason}")


def _inert(text: str) -> str:
    return _BREAK.sub("\ufffd", text).replace("##[", "##\ufffd")
