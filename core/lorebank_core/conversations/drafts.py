"""An exchange while its events come in. Nothing in it is cleaned until it is known to be wanted."""

from dataclasses import dataclass, field

from lorebank_core.conversations import cleaning
from lorebank_core.conversations.placing import Placing
from lorebank_core.values.conversations import Exchange, Whereabouts

_MOST_NOTED = 5 * cleaning.MOST_TOUCHED
"""More than are kept, since those outside the project are sorted out later."""


@dataclass
class Draft:
    at: float
    where: Whereabouts
    prompt: str = ""
    replies: list[str] = field(default_factory=list)
    is_summary: bool = False
    is_unfinished: bool = True
    size: int = 0
    """Of the replies."""
    started_at: float = 0.0
    ended_at: float = 0.0
    """Some clients give a time to replies alone."""
    later: dict[Whereabouts, None] = field(default_factory=dict)
    """Where the session has been since the prompt."""
    _files: dict[tuple[str, Whereabouts], None] = field(default_factory=dict)
    _commands: dict[tuple[str, Whereabouts], None] = field(default_factory=dict)

    def add_reply(self, text: str) -> None:
        self.replies.append(text)
        self.size, self.is_unfinished = self.size + min(len(text), cleaning.LONGEST_MESSAGE), False

    def has_room_for(self, reply: str) -> bool:
        return not self.replies or self.size + len(reply) <= cleaning.LONGEST_MESSAGE

    def add_call(self, files: list[str], commands: list[str], where: Whereabouts) -> None:
        for noted, texts in ((self._files, files), (self._commands, commands)):
            for text in texts[: _MOST_NOTED - len(noted)]:
                noted[cleaning.bounded(text), where] = None
        self.is_unfinished = True

    def exchange(self, where: Whereabouts, placing: Placing, *, is_delegated: bool) -> Exchange:
        files = (
            placing.file_in_project(file, call, where)
            for file, call in self._files
            if placing.is_in_project(call, where)
        )
        commands = (command for command, call in self._commands if placing.is_in_project(call, where))
        return cleaning.clean_exchange(
            Exchange(
                self.prompt,
                tuple(self.replies),
                tuple(files),
                tuple(commands),
                self.at,
                where.branch,
                self.is_summary,
                self.is_unfinished,
                is_delegated and bool(self.prompt),
            )
        )
