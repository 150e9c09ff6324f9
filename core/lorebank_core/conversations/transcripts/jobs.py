"""What a command line is run for, so that a second try at the same job is recognised in other words."""

import re
from typing import NamedTuple

from lorebank_core.analysis.shell import RUNNER, Command, commands_in

SAYS_HOW_MUCH = re.compile(r"-[vqsx]+|--(?:verbose|quiet|tb.*)")
"""The options that change only how much a command prints."""

# Commands that only look, move about or wait. They are nobody's job, and mend nothing.
_IDLE = re.compile(
    r"(?:cd|pushd|popd|pwd|ls|cat|head|tail|less|nl|wc|grep|rg|find|fd|tree|stat|file|diff|sort|uniq|cut|awk"
    r"|jq|tee|echo|printf|printenv|env|which|type|command|whoami|ps|lsof|sleep|true|false|test|\[+|set|exit"
    r"|sed|git (?:-C \S+ )?(?:status|diff|log|show|branch|rev-parse|grep|blame)"
    r"|curl(?!.* -(?:[oOXd]|-output))|ping|dig"
    r"|.* (?:--version|-V|--help|-h$)|\S+ (?:version|list|ls|show|ps|logs|freeze|info))(?: |$)"
)
_FAMILIES = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "gmake": "make", "gradlew": "gradle", "mvnw": "mvn"}
_INTERPRETERS = ("python", "node", "ruby", "perl", "sh", "bash", "zsh")
# With one of these a command may succeed because it has done less, or has been let past a check.
_EVASIONS = re.compile(
    r"\S+ (?:--(?:no-verify|force(?:-with-lease)?|insecure|dry-run|collect-only|co|deselect"
    r"|ignore|exclude|skip.*"
    r"|break-system-packages|passWithNoTests)|-k|-run|-DskipTests"
    r"|HUSKY|SKIP\w*|\w*NO_VERIFY|\w*REJECT_UNAUTHORIZED)"
    r"|(?:git|rm) -[fn]|make -[in]"
)
_FORMATTERS = re.compile(r"black|prettier|gofmt|isort|rustfmt|\S+ (?:fmt|format)")
_TEST_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "tox", "phpunit")
_TESTS = re.compile(r"(?<![a-z])(?:run|next)?(?:tests?|spec|check)(?![a-z])")


class Job(NamedTuple):
    program: str
    """The program, without its version and whatever runs it. `yarn` counts as `npm`."""
    arguments: tuple[str, ...]
    variables: tuple[str, ...]

    @classmethod
    def of(cls, command: Command) -> "Job":
        words = [re.sub(r"[\d.]+$", "", command.program), *command.bare[1:]]
        words = words[words[:2] == ["uv", "pip"] :]
        if runner := RUNNER.match(" ".join(words[:3])):
            words = words[runner[0].count(" ") :]
        program, *arguments = (
            word if " " in word or word.startswith("-") else name_of(word) for word in words
        )
        variables = command.words[: len(command.words) - len(command.bare)]
        program = re.sub(r"[\d.]+$", "", _FAMILIES.get(program, program))
        return cls(program, tuple(arguments[program == "npm" and arguments[:1] == ["run"] :]), variables)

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
        """Whether it mends nothing, though it may be a job that fails."""
        start = " ".join([self.program, *self.arguments[:1]])
        is_check = self.program in _TEST_RUNNERS or self.arguments[:1] == ("test",)
        return self.is_inline_script or is_check or start == "git add" or bool(_FORMATTERS.match(start))

    def is_done_by(self, other: "Job") -> bool:
        """Whether another command does the same to the same things, perhaps with other options."""
        if self.program != other.program or (self.is_inline_script and len(self.arguments) < 2):
            return False
        added = {*other.arguments, *other.variables} - {*self.arguments, *self.variables}
        return (
            self._operands(other).issubset(other.arguments)
            and other._operands(self).issubset(self.arguments)
            and not any(_EVASIONS.fullmatch(f"{self.program} {each.partition('=')[0]}") for each in added)
        )

    def _operands(self, other: "Job") -> set[str]:
        """The arguments that say what the job is done to. Of git's, that is only the subcommand."""

        def is_value(word: str, option: str) -> bool:
            is_file = option in other.arguments and re.search(r"\.[a-z]+(?:$|::)", word)
            return option.startswith("-") and not (
                is_file or self.is_inline_script or SAYS_HOW_MUCH.fullmatch(option)
            )

        operands = [
            word
            for before, word in zip(["", *self.arguments], self.arguments, strict=False)
            if not (word.startswith("-") or re.fullmatch(r"[A-Z_]+=.*", word) or is_value(word, before))
        ]
        return set(operands[:1] if self.program == "git" else operands)


def acting_in(line: str) -> list[Command]:
    return [each for each in commands_in(line) if not is_idle(each)]


def is_idle(command: Command) -> bool:
    is_look = _IDLE.match(" ".join([command.program, *command.bare[1:20]]))
    return bool(is_look) and all(each.startswith("/tmp/") for each in command.files_written)


def name_of(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]
