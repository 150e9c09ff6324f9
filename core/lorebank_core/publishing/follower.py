"""Records following their notes. Once a note is merged, what the trunk does with it is done to its record."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lorebank_core.credentials.detector import redacted
from lorebank_core.errors import UnreadableFileError
from lorebank_core.git.branches import Branches
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.trunk_notes import news_of
from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.statuses import retired_parts
from lorebank_core.publishing.reading import body_in
from lorebank_core.records.checks import MAX_TEXT_CHARACTERS
from lorebank_core.records.following import Followed, GitChanges
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Role
from lorebank_core.values.publishing import NoteReport, Published, TrunkNote
from lorebank_core.values.records import Action, Body, Record, State
from lorebank_core.values.scopes import project_scope, require_writable


class NoteFollower:
    def __init__(self, store: Store, changes: GitChanges) -> None:
        self._records = store.whole.records
        self._changes = changes
        self._compared: dict[tuple[str, Path], object] = {}

    def follow(self, call: Call, project_id: str, checkout: Checkout) -> None:
        """Compares a project's published records with a checkout's trunks. Raises GitError."""
        if not (followed := self._followed_in(project_id)):
            return
        key, trunks = (project_id, checkout.common_folder), Branches(checkout).trunks
        if self._compared.get(key) != (trunks, list(followed)):
            self._apply(call, followed, news_of(checkout, trunks, list(followed)))
            self._compared[key] = (trunks, list(self._followed_in(project_id)))

    def exchange(self, call: Call, report: NoteReport) -> list[Published]:
        """Takes what a laptop has found on its trunks, and returns the notes to look for."""
        call.caller.require(Role.WRITE)
        if not call.project:
            return []
        require_writable(call.caller, project_scope(call.project.id))
        self._apply(call, self._followed_in(call.project.id), report)
        return list(self._followed_in(call.project.id))

    def _followed_in(self, project_id: str) -> dict[Published, Record]:
        return {
            published: record
            for record in self._records.published([project_scope(project_id)])
            if (published := record.body.published)
            and (record.body.is_active or published.is_retired)
            and not published.is_overtaken
        }

    def _apply(self, call: Call, followed: dict[Published, Record], report: NoteReport) -> None:
        changes = []
        for known, news in report:
            if record := followed.get(known):
                with suppress(UnreadableFileError):  # Such a note is not indexed, so its record must stay.
                    body = _following(record.body, known, news)
                    changes.append(Followed(record, body, _summary(record.body, body, news)))
        self._changes.store(call, Action.FOLLOWED_NOTE, changes)


def _following(body: Body, known: Published, news: TrunkNote) -> Body:
    current = news.blobs[-1]
    if not news.commit:
        blobs = known.blobs if known.blobs[-1] else known.blobs[:-1]
        return replace(body, state=State.ACTIVE, published=Published(known.key, known.path, blobs))
    if not known.is_merged and current in set(known.blobs[:-1]) - {"", known.blobs[-1]}:
        return body  # The record was published anew after that version.
    text = redacted(news.text)[:MAX_TEXT_CHARACTERS]
    lines = lines_of(text)
    whole = (each for each in retired_parts(lines, news.path) if not each.is_partial)
    is_retired = not current or any(2 * (each.end_line - each.start_line) > len(lines) for each in whole)
    if current != known.blobs[-1] and not is_retired:
        # Without its origin, the note is one like any other, and speaks for itself.
        read = body_in(text, news.path, body)
        is_retired = read is None
        if read and (read.text, read.kind, read.bug_status) != (body.text, body.kind, body.bug_status):
            body = replace(read, written_at_commit=news.commit)
    earlier = dict.fromkeys(each for each in (*known.blobs, *news.blobs) if each and each != current)
    published = Published(
        known.key, news.path, (*earlier, current), news.commit, news.committed_at, is_retired
    )
    return replace(
        body, state=State.DELETED if is_retired else State.ACTIVE, published=published, written_on=None
    )


def _summary(before: Body, after: Body, news: TrunkNote) -> str:
    if not news.commit:
        return "The trunk was reset to before published notes"
    was_merged = before.published and before.published.is_merged and before.is_active
    verb = "retired" if not after.is_active else "changed" if was_merged else "merged"
    return f"Published notes were {verb} in {news.commit[:7]}"
