"""Which author a caller is. The store knows its owner by an id, which outlasts a login name."""

from dataclasses import replace

from lorebank_core.settings import Settings
from lorebank_core.store.authors import Owner
from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.caller import ANONYMOUS, Caller


def operator(settings: Settings) -> Caller:
    """Whoever started this process."""
    return Caller(
        settings.project,
        local=True,
        author=settings.author,
        goes_by_login=settings.goes_by_login,
        client="lorebank",
        max_reply_tokens=settings.max_reply_tokens,
    )


def identified(store: Store, caller: Caller) -> Caller:
    """The caller with its author id. It fails if a later release has migrated the database."""
    with store.read():
        store.require_current_format()
        owner = store.authors.owner()
        if owner is None:
            return caller
        if caller.known_author_id:
            return replace(caller, is_owner=caller.is_owner or caller.known_author_id == owner.id)
        if not caller.local:
            return caller
        author_id = caller.author_id
        # One who has used this store under two names keeps what they stored under each.
        if (
            author_id != owner.id
            and (caller.author == owner.login or (caller.goes_by_login and store.is_this_users()))
            and author_id not in store.authors.with_own_content()
        ):
            author_id = owner.id
    return replace(caller, is_owner=True, known_author_id=author_id)


def adopt_owner(store: Store, settings: Settings, author_id: str | None) -> None:
    """After a restore or an import, makes whoever ran it the author that they were where it came from.

    `author_id` is the owner there, if that is known; else the only author without a token is taken. Nothing
    changes if the owner here has content of their own, which they would lose.
    """
    with store.write():
        owner, authors = store.authors.owner(), store.authors.with_own_content()
        if owner and owner.id in authors:
            return
        untokened = [each for each in authors if each.startswith("local-") and each != ANONYMOUS]
        if adopted := author_id or (untokened[0] if len(untokened) == 1 else None):
            store.authors.set_owner(Owner(adopted, settings.login))


def unreachable_authors(store: Store, caller: Caller) -> str | None:
    """What to say of the authors whose own content neither the caller nor a token reaches."""
    with store.read():
        tokens = {each.author_id for each in store.tokens.all() if each.state == "active"}
        # The caller's id is from before the restore, which may have changed the owner's.
        caller = replace(caller, known_author_id="") if caller.local else caller
        known = {ANONYMOUS, identified(store, caller).author_id, *tokens}
        names = {id_: store.authors.name_of(id_) for id_ in sorted(store.authors.with_own_content() - known)}
    if not names:
        return None
    listed = ", ".join(f"{one_line(name, 60)} ({id_})" if name else id_ for id_, name in names.items())
    return (
        f"Nobody acts as these authors yet, so what is theirs alone is hidden: {listed}. "
        "Use `--author ID`, or `lorebank token create NAME --author-id ID`."
    )
