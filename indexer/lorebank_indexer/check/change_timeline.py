"""A timeline that reaches from a change's base to the working tree, for the notes that it may concern."""

from array import array

from msgspec.structs import replace

from lorebank_core.code_history.edit_keys import POSITION_BITS
from lorebank_core.code_history.hashes import name_hash
from lorebank_core.code_history.timeline import Past, Timeline, WorkingTree
from lorebank_indexer.check.change import BASE, Change
from lorebank_indexer.check.notes import Notes
from lorebank_indexer.check.presence import absent_at_the_base
from lorebank_indexer.check.suspects import Suspects
from lorebank_indexer.code_history.blame import blame
from lorebank_indexer.code_history.code_files import own_name


def timeline_of(change: Change, suspects: Suspects, notes: Notes) -> Timeline:
    spans = _spans_of(suspects.gone_names, change)
    blobs = {path: change.blobs.get(path) or path for path in suspects.lines}
    at_hand = {blob: notes.read(path)[0] for path, blob in blobs.items()}
    # A note's lines are as old as the base unless a patch has written them, even if a merge touched it.
    patches = [replace(each, added=[], modified=[]) for each in change.history]
    past = Past(
        head=change.head,
        name=own_name(change.checkout),
        commits=change.commits,
        notes=blame(change.checkout, patches, blobs, at_hand),
        gone_paths=suspects.gone_paths,
        gone_names=array("Q", sorted(spans)).tobytes(),
        name_spans=array("i", (at for name in sorted(spans) for at in spans[name])).tobytes(),
        new_names={old: new for each in change.history for old, new in each.new_names.items()},
        edits=_last_edits(change),
    )
    tree = WorkingTree(list(change.disk.sizes), tuple(change.disk.inner))
    return Timeline("change", change.disk.root, past, tree)


def _spans_of(gone: set[bytes], change: Change) -> dict[int, tuple[int, int]]:
    """For each name's hash, the positions of its coming and of its going."""
    hashes = {name_hash(name): name for name in gone}
    added: dict[int, int] = {}
    removed: dict[int, int] = {}
    for at, each in enumerate(change.history):
        added = dict.fromkeys(hashes.keys() & array("Q", each.added_names), at) | added
        removed |= dict.fromkeys(hashes.keys() & array("Q", each.removed_names), at)
    new = absent_at_the_base((hashes[each] for each in added), change)
    return {each: (added[each] if hashes[each] in new else BASE, at) for each, at in removed.items()}


def _last_edits(change: Change) -> bytes:
    last = {
        key >> POSITION_BITS: key | at << 1
        for at, each in enumerate(change.history)
        for key in array("Q", each.edit_keys)
    }
    return array("Q", sorted(last.values())).tobytes()
