"""How stored text is handed out: whole, or with markers in place of its secrets."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from lorebank_core.values.conversations import Conversation, Exchange
from lorebank_core.values.records import LIST_DETAILS, TEXT_DETAILS, Body, Record


@dataclass(frozen=True)
class Showing:
    """The functions that stored text passes through when it is read. By default, text is left whole."""

    record_text: Callable[[str], str] = str
    conversation_text: Callable[[str], str] = str

    def body(self, body: Body) -> Body:
        show, details = self.record_text, body.details
        if show is str:
            return body
        texts = {name: show(getattr(details, name)) for name in TEXT_DETAILS}
        lists = {name: tuple(map(show, getattr(details, name))) for name in LIST_DETAILS}
        details = replace(details, **texts, **lists)
        return replace(body, content=show(body.content), tags=tuple(map(show, body.tags)), details=details)

    def record(self, record: Record) -> Record:
        return replace(record, body=self.body(record.body))

    def conversation(self, conversation: Conversation) -> Conversation:
        show = self.conversation_text
        return replace(conversation, title=show(conversation.title), remote=show(conversation.remote))

    def exchange(self, exchange: Exchange) -> Exchange:
        show = self.conversation_text
        lists = {name: tuple(map(show, getattr(exchange, name))) for name in ("replies", "files", "commands")}
        failures = tuple(each.with_texts(show) for each in exchange.failures)
        return replace(exchange, prompt=show(exchange.prompt), failures=failures, **lists)


WHOLE = Showing()
