"""Whatever clients do to their files, each exchange that was seen is stored once, in its own project."""

import os
import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

import pytest

from lorebank_core.conversations.transcripts import assembly, cleaning
from tests.conversations.sessions import CLIENTS, File, Item, Said
from tests.support.transcripts import NOISE

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("TRANSCRIPT_SEEDS", 8))
PROJECTS = {"/code/shop": "shop", "/code/blog": "blog"}
UNSERVED = "/code/diary"
REPEATED = ("Go on.", "Done.")


class World:
    """Knows what the store must hold."""

    def __init__(self, seed, client, found):
        self.random, self.client, self.found = random.Random(seed), client, found
        self.numbers, self.now = count(), 1.77e9
        self.files = [self.new_file("s0")]
        self.current = self.files[0]
        self.seen = defaultdict(dict)
        """By session, the exchange of each prompt and reply that was in a file when the files were read."""
        self.rewound = defaultdict(set)
        self.is_retimed = False
        self.log = []

    def new_file(self, session, items=()):
        return File(self.client, session, self.client.path(session, next(self.numbers)), list(items))

    def add(self, kind, said, words, **more):
        self.now += 7
        live = self.live(self.current)
        item = Item(
            kind, said, words, self.now, f"id{next(self.numbers)}", live[-1].id if live else None, **more
        )
        self.current.items.append(item)

    def live(self, file):
        rewound = self.rewound[file.session]
        return [each for each in file.items if each.kind != "rewind" and each.said not in rewound]

    def unique(self):
        return f"w{next(self.numbers)}x" + " and more words" * self.random.choice([0, 0, 4, 9])

    # What users do

    def ask(self):
        folders = [self.client.folder] * 4 + ([*PROJECTS, UNSERVED] if self.client.can_move else [])
        # A session of one short exchange, which comes again with a new time, is taken to be rewritten.
        is_repeated = self.random.random() < 0.25 and any(
            said.folder == self.client.folder for said, _ in self.seen[self.current.session]
        )
        said = Said(REPEATED[0] if is_repeated else self.unique(), self.random.choice(folders))
        self.add("prompt", said, said.prompt)
        for words in (
            REPEATED[1:] if is_repeated else [self.unique() for _ in range(self.random.randrange(4))]
        ):
            self.add("reply", said, words)

    def go_on_replying(self):
        items = [each for file in self.files if file.session == self.current.session for each in file.items]
        last = max(items, key=lambda each: each.at, default=None)
        is_open = last and last.at == self.now and last.kind != "rewind"
        if is_open and last.said.prompt != REPEATED[0] and last in self.current.items:
            self.add("reply", last.said, self.unique())

    def rewind(self):
        prompts = [each for each in self.live(self.current) if each.kind == "prompt"]
        if not self.client.can_rewind or len(prompts) < 2:
            return
        self.maybe_read()
        taken = prompts[-self.random.randrange(1, len(prompts)) :]
        said, has = {each.said for each in taken}, {(each.said, each.words) for each in self.current.items}
        if any(each[0] in said and each not in has for each in self.seen[self.current.session]):
            return  # No client goes back over an exchange that its file has only a part of.
        self.rewound[self.current.session] |= said
        self.add("rewind", taken[0].said, taken[0].id, turns=len(taken))
        self.ask()
        self.read()

    def fork(self):
        self.current = self.new_file(f"s{next(self.numbers)}", self.live(self.current))
        self.files.append(self.current)

    # What clients do

    def rewrite_with_new_ids(self):
        has_new_times = self.random.random() < 0.5 and self.is_whole(self.current)
        self.maybe_read()
        items, parent = self.live(self.current), None
        self.current.items = []
        for each in items:
            self.now += has_new_times
            at = self.now if has_new_times else each.at
            self.current.items.append(replace(each, id=f"id{next(self.numbers)}", parent=parent, at=at))
            parent = self.current.items[-1].id
        self.is_retimed |= has_new_times
        if has_new_times:  # Short words with new times, cut off from their history, could be new ones.
            self.read()

    def is_whole(self, file):
        """With new times and nothing before it to go by, "Go on" could be any "Go on"."""
        is_alone = sum(each.session == file.session for each in self.files) == 1
        seen = set(self.seen[file.session])
        has = {(each.said, each.words) for each in file.items}
        return is_alone and bool(has) and seen <= has and file.items[0].kind == "prompt"

    def cut(self):
        """Anywhere but before a "Done." which, on its own, could answer any "Go on."."""
        items = self.live(self.current)
        places = [at for at, each in enumerate(items) if each.words != REPEATED[1]]
        return items, self.random.choice([*places, len(items)])

    def truncate(self):
        items, at = self.cut()
        self.current.items = items[:at]

    def lose_the_beginning(self):
        items, at = self.cut()
        self.current.items = items[at:]

    def rotate(self):
        """The old file gets another name, or goes."""
        if self.random.random() < 0.5:
            self.files.append(self.new_file(self.current.session, self.current.items))
        self.current.items = []

    def split_in_two(self):
        items, at = self.cut()
        self.current.items = items[:at]
        self.current = self.new_file(self.current.session, items[at:])
        self.files.append(self.current)

    def leave_an_earlier_copy(self):
        items, at = self.cut()
        self.files.append(self.new_file(self.current.session, items[:at]))

    # What Lorebank does

    def maybe_read(self):
        if self.random.random() < 0.5:
            self.read()

    def read(self):
        for file in self.files:
            if not file.path.exists() or file.path.read_text() != self.client.content(file):
                file.save()
                os.utime(file.path, (moment := 1.8e9 + next(self.numbers), moment))
            for each in file.items:
                if each.kind != "rewind":
                    self.seen[file.session][each.said, each.words] = None
        self.found.collect()
        self.log.append("read")
        self.check()

    def check(self):
        stored, order = defaultdict(Counter), []
        for each in self.found.store.conversations.every():
            exchanges = self.found.exchanges[each.conversation.id]
            said = [words for one in exchanges for words in (one.prompt, *one.replies) if words]
            stored[each.conversation.session_id].update((each.project_id, words) for words in said)
            order.append(
                [int(one.prompt[1:].partition("x")[0]) for one in exchanges if one.prompt[:1] == "w"]
            )
            assert NOISE not in repr(exchanges)
        assert UNSERVED not in repr(self.found.parts)
        for session, seen in self.seen.items():
            expected = Counter(
                (PROJECTS[said.folder], words)
                for said, words in seen
                if said.folder in PROJECTS and said not in self.rewound[session]
            )
            if self.is_retimed or not self.client.has_times:
                # The same short words at an unknown time cannot be told from their copy.
                for key in [key for key in expected if key[1] in REPEATED]:
                    expected[key] = max(stored[session][key], 1)
            assert stored[session] == expected, " ".join(self.log)
        if self.client.has_times and not self.is_retimed:
            assert order == list(map(sorted, order)), " ".join(self.log)

    def step(self):
        [action] = self.random.choices(
            [self.ask, self.go_on_replying, self.rewind, self.fork, self.rewrite_with_new_ids, self.truncate,
             self.lose_the_beginning, self.rotate, self.split_in_two, self.leave_an_earlier_copy],
            [12, 3, 2, 0.5, 2, 1, 1, 1, 1, 1],
        )  # fmt: skip
        self.log.append(action.__name__)
        action()
        self.maybe_read()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("client", CLIENTS)
def test_nothing_is_lost_or_doubled_or_misplaced(home, new_destination, monkeypatch, client, seed):
    # Small limits split exchanges and parts, as real sessions do at their real sizes.
    monkeypatch.setattr(cleaning, "LONGEST_MESSAGE", [200, 20_000][seed % 2])
    monkeypatch.setattr(assembly, "_PART_CHARACTERS", [600, 2000, 100_000][seed % 3])
    world = World(seed, client(home, "/code/shop"), new_destination(PROJECTS.get))
    for _ in range(40):
        world.step()
    world.read()
    assert world.found.exchanges
