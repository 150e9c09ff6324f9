"""A hook's message, made of what its listener has not heard yet."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lorebank_cli.hooks.said import Said
from lorebank_core.text import one_line
from lorebank_core.values.hooks import (
    HOOK_OPENING,
    MOST_AFTER_FAILURE,
    MOST_CHARACTERS,
    MOST_ITEMS,
    HookKind,
    RecalledItem,
)

_HOLDING = (
    "This command has not run: it is held back once, for the note below. Run it again and it goes through."
)
_NAMING_ROOM = 120


@dataclass(frozen=True)
class HookMessage:
    hook: HookKind
    text: str
    parts: dict[str, str]
    """The text of each item, by its source."""
    holds: bool = False
    """Whether the message is the reason why a command is held back."""


@dataclass(frozen=True)
class Listener:
    """One agent. Its methods note what they return as said."""

    data_dir: Path
    name: str
    """Empty if the client does not say who listens. Such an agent may hear a thing twice."""

    def forget(self, *, is_compacted: bool) -> None:
        if self.name:
            with suppress(OSError):  # Where nothing can be noted, there is nothing to forget.
                said = Said(self.data_dir, self.name)
                if is_compacted:
                    said.forget()
                else:
                    said.restart()

    def briefing(self, text: str) -> HookMessage | None:
        if self.name:
            with suppress(OSError):  # Better twice than never.
                said = Said(self.data_dir, self.name)
                if not said.claim_briefing(text):
                    return None
                said.clear_old()
        return HookMessage("start", f"{HOOK_OPENING}\n\n{text}", {"": text})

    def news(self, hook: HookKind, items: list[RecalledItem]) -> HookMessage | None:
        """As many of the items as fit whole. The others may come with a later event."""
        most = MOST_AFTER_FAILURE if hook == "failure" else MOST_CHARACTERS
        told: list[RecalledItem] = []
        left_out: list[RecalledItem] = []
        with suppress(OSError):  # What cannot be noted as said is not said.
            said = Said(self.data_dir, self.name) if self.name else None
            for item in items:
                if not _fits(told, item, [HOOK_OPENING], most):
                    left_out += [item] * (item.is_rule and not (said and said.has(item)))
                elif said is None or said.claim(item):
                    told.append(item)
        return _message(hook, [HOOK_OPENING], told, left_out, most) if told else None

    def hold(self, rules: list[RecalledItem]) -> HookMessage | None:
        """Holds a command back for all its rules at once, so that the next try goes through."""
        # Unless it can be noted, the command would be held for ever.
        try:
            said = Said(self.data_dir, self.name) if self.name else None
            new = [each for each in rules if said and said.claim_hold(each)]
        except OSError:
            return None
        opening, told = [HOOK_OPENING, _HOLDING], list[RecalledItem]()
        for rule in new:
            told += [rule] * _fits(told, rule, opening, MOST_CHARACTERS)
        left_out = [each for each in new if each not in told]
        return _message("action", opening, told, left_out, MOST_CHARACTERS, holds=True) if new else None


def _fits(told: list[RecalledItem], item: RecalledItem, opening: list[str], most: int) -> bool:
    texts = [*opening, *(each.text for each in told), item.text]
    return not told or (
        len(told) < MOST_ITEMS and len("\n\n".join(texts)) <= most - _NAMING_ROOM * item.is_rule
    )


def _message(
    hook: HookKind,
    opening: list[str],
    told: list[RecalledItem],
    left_out: list[RecalledItem],
    most: int,
    *,
    holds: bool = False,
) -> HookMessage:
    text = "\n\n".join([*opening, *(each.text for each in told)])
    if left_out:
        names = ", ".join(each.source for each in left_out)
        text += "\n\n" + one_line(f"{len(left_out)} more did not fit: {names}", max(most - len(text) - 2, 2))
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return HookMessage(hook, text, {each.source: each.text for each in told}, holds)
