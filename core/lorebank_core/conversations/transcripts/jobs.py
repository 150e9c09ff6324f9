"""What a command line is run for, so that a second try at the same job is recognised in other words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lorebank_core.analysis.shell import Command

# Commands that only look, move about or wait. They are nobody's job, and mend nothing.
_IDLE = re.compile(
    r"(?:cd|pushd|popd|pwd|ls|cat|head|tail|less|nl|wc|grep|rg|find|fd|tree|stat|file|diff|sort|uniq|cut|awk"
    r"|jq|tee|echo|printf|printenv|env|which|type|command|whoami|ps|lsof|sleep|true|false|test|\[+|set|exit"
    r"|sed(?! -\w*i)|git (?:-C \S+ )?(?:status|diff|log|show|branch|rev-parse|grep|blame|add|stash)"
    r"|.* (?:--version|-V|--help|-h)|\S+ (?:version|list|ls|show|ps|logs|freeze|info))(?: |$)"
)
_RUNNER = re.compile(
    r"(?:python -m|(?:uv|poetry|pipenv|pdm|hatch) run|uv(?= pip)|(?:bundle|pnpm|mise) exec|npx|bunx|uvx"
    r"|(?:ba)?sh(?= [^-])) "
)
_FAMILIES = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "gmake": "make", "gradlew": "gradle", "mvnw": "mvn"}
_INTERPRETERS = ("python", "node", "ruby", "perl", "sh", "bash", "zsh")
# With one of these a command may succeed because it has done less, or has been let past a check.
_EVASIONS = re.compile(
    r"--(?:no-verify|force(?:-with-lease)?|insecure|dry-run|collect-only|co|deselect|ignore|exclude|skip.*"
    r"|break-system-packages|passWithNoTests)|-[kf]|-run|-DskipTests"
)
_TEST_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "tox", "phpunit")
_TESTS = re.compile(r"(?<![a-z])(?:run|next)?(?:tests?|spec|check)(?![a-z])")


class Job(NamedTuple):
    program: str
    """The program, without its version and whatever runs it. `yarn` counts as `npm`."""
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, command: Command) -> "Job":
        words = [re.sub(r"[\d.]+$", "", command.program), *command.bare[1:]]
        if runner := _RUNNER.match(" ".join(words[:4])):
            words = words[runner[0].count(" ") :]
        program, *arguments = (word if " " in word else _last_step(word) for word in words)
        program = re.sub(r"[\d.]+$", "", _FAMILIES.get(program, program))
        return cls(program, tuple(arguments[program == "npm" and arguments[:1] == ["run"] :]))

    @property
    def is_inline_script(self) -> bool:
        """Whether the code is typed in, which agents do to look at something."""
        return self.program in _INTERPRETERS and self.arguments[:1] in ((), ("-c",), ("-e",), ("-",))

    @property
    def runs_tests(self) -> bool:
        named = " ".join([self.program, *self.arguments[:2]])
        return self.program in _TEST_RUNNERS or _TESTS.search(named) is not None

    @property
    def only_looks(self) -> bool:
        return self.is_inline_script or self.program in _TEST_RUNNERS or self.arguments[:1] == ("test",)

    def is_done_by(self, other: "Job") -> bool:
        """Whether another command does the same to the same things, perhaps with other options."""
        if self.program != other.program or (self.is_inline_script and len(self.arguments) < 2):
            return False
        added = (each.partition("=")[0] for each in other.arguments if each not in self.arguments)
        return (
            _operands(self.arguments).issubset(other.arguments)
            and _operands(other.arguments).issubset(self.arguments)
            and not any(map(_EVASIONS.fullmatch, added))
        )


def is_idle(command: Command) -> bool:
    return bool(_IDLE.match(" ".join([command.program, *command.bare[1:5]]))) and not _writes_file(command)


def _writes_file(command: Command) -> bool:
    return any(not output.startswith(("/dev/", "/tmp/")) for output in command.outputs)


def _last_step(word: str) -> str:
    return word if word.startswith("-") else word.rstrip("/").rpartition("/")[2]


def _operands(arguments: Sequence[str]) -> set[str]:
    """The arguments that are no options, nor likely to be their values."""
    return {
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not word.startswith("-")
        and not (before.startswith("-") and word.isdecimal())
        and not (before.startswith("--") and not re.search(r"\.[a-z]+\b", word))
        and not re.fullmatch(r"[A-Z_]+=.*", word)
    }
