"""All that was said in a session of Gemini CLI, once each, however often its history was written anew.

To mask tool output, Gemini appends every message again with a new id and time, and then lists those.
To compress, it sets a list of a summary and of such copies. So a copy can be known only by its words.
"""

from collections import defaultdict
from dataclasses import dataclass

from lorebank_core.conversations.transcripts.events import Event, Events, Mark, Rewind, Said


@dataclass(slots=True, eq=False)
class Message:
    id: str
    events: tuple[Event, ...]
    words: int
    """A hash of the message's words, which is the same for a copy. 0 if the message says nothing."""
    is_restated: bool = False
    """Whether the message looks like a reply that Gemini wrote down again, not one a model just gave."""
    is_copy: bool = False
    is_rewound_to: bool = False


class History:
    def __init__(self) -> None:
        self._said: list[Message | Rewind] = []
        self._current: dict[str, Message] = {}
        """The client's own list of messages, keyed by id. A copy's id maps to the original."""
        self._appended: set[str] = set()
        """The ids that are new since the list was last set."""
        self._ever: dict[int, Message] = {}

    def append(self, message: Message) -> None:
        """Adds a message. A message with a known id corrects the earlier one."""
        if known := self._current.get(message.id):
            known.events, known.words = message.events, message.words
        else:
            self._current[message.id] = message
            self._appended.add(message.id)
            self._said.append(message)

    def replace(self, messages: list[Message]) -> None:
        """Sets the client's list of messages. Messages that the new list omits still count as said."""
        listed = {each.id for each in messages}
        left_out: dict[int, list[Message]] = defaultdict(list)
        for id_, message in self._current.items():
            if id_ not in listed and message.words:
                left_out[message.words].append(message)
        known = [self._current[each.id] for each in messages if each.id in self._appended and each.words]
        is_rewrite = self._is_rewrite(listed, known, left_out)
        originals: dict[str, Message] = {}
        for message in reversed(messages):
            appended = self._current.get(message.id)
            if appended and not (is_rewrite and message.id in self._appended):
                continue
            if original := self._original(message, left_out):
                originals[message.id] = original
                (appended or message).is_copy = True
        self._ever |= {each.words: each for each in self._current.values() if each.words and not each.is_copy}
        self._said += [each for each in messages if each.id not in self._current and each.events]
        self._current = {
            each.id: originals.get(each.id) or self._current.get(each.id, each) for each in messages
        }
        self._appended = set()

    def _is_rewrite(self, listed: set[str], known: list[Message], left_out: dict[int, list[Message]]) -> bool:
        """Whether the listed messages that were appended came last of all, and mostly repeat the others."""
        order = [id_ in listed for id_, each in self._current.items() if each.words]
        return order == sorted(order) and 2 * sum(each.words in left_out for each in known) >= len(known)

    def _original(self, message: Message, left_out: dict[int, list[Message]]) -> Message | None:
        if message.words in left_out:
            return left_out[message.words].pop() if left_out[message.words] else None
        return self._ever.get(message.words)

    def rewind(self, id_: str) -> None:
        if target := self._current.get(id_):
            target.is_rewound_to = True
            self._said.append(Rewind(str(id(target))))
            while id_ in self._current:
                self._appended.discard(self._current.popitem()[0])

    def events(self) -> Events:
        self._drop_unfinished_rewrite()
        for each in self._said:
            if isinstance(each, Rewind):
                yield each
                continue
            if each.is_rewound_to:
                yield Mark(str(id(each)))
            yield from () if each.is_copy else each.events

    def _drop_unfinished_rewrite(self) -> None:
        """Marks trailing copies as such: the file may end before the list that shows them to be copies."""
        messages = self._current.values()
        spoken = [each for each in messages if any(isinstance(event, Said) for event in each.events[:1])]
        for at in range(1, len(spoken)):
            if spoken[at].words == spoken[0].words and spoken[at].id in self._appended:
                tail = spoken[at:]
                if any(each.is_restated for each in tail[:3]) and all(
                    copy.words == original.words for copy, original in zip(tail, spoken, strict=False)
                ):
                    for copy in tail:
                        copy.is_copy = True
                    return
