"""Finding rewinds in a transcript of Claude Code, where each record names the one that it follows.

A rewind usually leaves no record of its own: the next prompt just follows an earlier record. Parallel tools,
compaction, sub-agents and a second terminal branch the tree too. Where there is doubt, nothing is rewound.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from lorebank_core.conversations.transcripts.json_values import Record, text_at, time_at, value_at


class _Kind(Enum):
    PROMPT = auto()
    REPLY = auto()
    COMPACTION = auto()
    SESSION_START = auto()
    OTHER = auto()


@dataclass(slots=True, eq=False)
class _Node:
    offset: int
    kind: _Kind
    parent: "_Node | None" = None
    """None if the parent record is not in the part of the file that was read."""
    entrypoint: str = ""
    at: float = 0.0
    was_queued: bool = False
    last_use: int = 0
    """The offset of the latest prompt or reply that descends from this record."""


@dataclass
class Tree:
    """The rewinds and repeated records of a transcript. Records are identified by their offsets."""

    end: int = -1
    """The offset of the last record that was read."""
    repeats: set[int] = field(default_factory=set)
    rewinds: dict[int, int] = field(default_factory=dict)
    """Maps the record that shows a rewind to the first prompt that the rewind took back."""
    taken_up_again: dict[int, int] = field(default_factory=dict)
    """Maps each false rewind (the branch that it left went on) to the first prompt it seemed to take back."""
    reaches_back: bool = False
    """Whether a record other than the first has no parent, or one from before the reading began."""


def tree_of(records: Iterable[tuple[int, Record | None]], is_prompt: Callable[[Record], bool]) -> Tree:
    tree, root = Tree(), _Node(-1, _Kind.OTHER)
    nodes: dict[str, _Node] = {}
    turning_points: list[tuple[_Node, bool]] = []
    is_queueing = False
    for offset, record in records:
        is_queueing |= text_at(record, "type") == "queue-operation"
        tree.end, id_ = offset, text_at(record, "uuid")
        if record and record.get("type") == "last-prompt" and record.get("rewound") is True:
            leaf = nodes.get(text_at(record, "leafUuid")) if record.get("leafUuid") else root
            tree.reaches_back |= leaf in (None, root)
            turning_points.append((_Node(offset, _Kind.OTHER, leaf), True))
        elif id_ in nodes:
            tree.repeats.add(offset)
        elif record and id_ and "parentUuid" in record:
            parent = nodes.get(text_at(record, "parentUuid")) if record["parentUuid"] else root
            node = _Node(offset, _kind_of(record, is_prompt), parent, text_at(record, "entrypoint"))
            if not (
                record.get("isSidechain") or record.get("type") == "progress" or node.kind is _Kind.COMPACTION
            ):
                tree.reaches_back |= bool(nodes) and parent in (None, root)
            nodes[id_] = node
            is_queueing &= node.kind is not _Kind.REPLY
            if node.kind is _Kind.PROMPT:
                node.at = time_at(record, "timestamp")
                node.was_queued = is_queueing or record.get("promptSource") == "queued"
                turning_points.append((node, False))
    for node in reversed(nodes.values()):
        node.last_use = max(node.last_use, node.offset if node.kind in (_Kind.PROMPT, _Kind.REPLY) else 0)
        if node.parent:
            node.parent.last_use = max(node.parent.last_use, node.last_use)
    _find_rewinds(tree, turning_points)
    return tree


def _kind_of(record: Record, is_prompt: Callable[[Record], bool]) -> _Kind:
    if record.get("isCompactSummary") or record.get("subtype") == "compact_boundary":
        return _Kind.COMPACTION
    if "SessionStart" in (value_at(record, "attachment", "hookEvent"), value_at(record, "data", "hookEvent")):
        return _Kind.SESSION_START
    if record.get("type") == "assistant":
        return _Kind.REPLY if text_at(record, "message", "model") != "<synthetic>" else _Kind.OTHER
    return _Kind.PROMPT if is_prompt(record) else _Kind.OTHER


def _find_rewinds(tree: Tree, turning_points: list[tuple[_Node, bool]]) -> None:
    """Adds the rewinds to the tree. A turning point is a prompt, or Claude Code's own record of a rewind."""
    standing: list[_Node] = []
    for node, is_told in turning_points:
        branch = _branch_left_by(node, standing[-1]) if standing else []
        prompts = [each for each in branch if each.kind is _Kind.PROMPT]
        # A rewind takes all that lies between in the file, so no other branch may have a prompt there.
        is_whole = bool(prompts) and standing[-len(prompts) :] == prompts
        if is_whole and (is_told or _is_plain(node, branch, prompts)):
            if prompts[0].last_use < node.offset:
                tree.rewinds[node.offset] = prompts[0].offset
                del standing[-len(prompts) :]
            else:
                tree.taken_up_again[node.offset] = prompts[0].offset
        if not is_told:
            standing.append(node)


def _branch_left_by(node: _Node, latest: _Node) -> list[_Node]:
    """Returns the records from where `node` forks off up to `latest`. Empty if it does not fork before."""
    fork = node.parent
    while fork and fork.offset > latest.offset and fork.kind is not _Kind.COMPACTION:
        fork = fork.parent
    branch: list[_Node] = []
    step: _Node | None = latest
    while fork and step and step.offset > fork.offset and step.kind is not _Kind.COMPACTION:
        branch.append(step)
        step = step.parent
    return branch[::-1] if step is fork else []


def _is_plain(node: _Node, branch: list[_Node], prompts: list[_Node]) -> bool:
    """Whether only a rewind explains that a prompt leaves this branch."""
    first, fork = prompts[0], branch[0].parent
    # Prompts that were queued together may follow the same record, with no reply between them.
    came_together = first.last_use == first.offset and (node.was_queued or node.at - first.at < 1)
    # Another terminal has resumed the session there, and this one has not seen what was said in it.
    is_of_another = first.entrypoint != node.entrypoint or any(
        each.kind is _Kind.SESSION_START for each in branch[: branch.index(first)]
    )
    # A record that follows none may also be a resumption that could not find the history.
    begins_anew = fork is not None and fork.offset < 0
    return not (came_together or is_of_another or (begins_anew and len(prompts) > 1))
