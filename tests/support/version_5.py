"""Whose things are in the version 5 store that tests/compatibility/version_5.py writes, and who sees them.

Each thing has an animal's name, which is in no other text.
"""

import re

from tests.support.clients import connect_with, stdio
from tests.support.processes import gateway

SHARED = {"aardvark"}
ERASED = {"pangolin", "dodo"}
"""A purged record and a forgotten conversation."""

OF_LOGINS = {
    # Private, unassigned, a conversation, and unassigned again after a token named ann was revoked.
    "ann": {"bison", "camel", "dingo", "eland"},
    # Private and unassigned.
    "bob": {"ferret", "gecko"},
}
OF_TOKENS = {
    # Another person than the login bob.
    "bob": {"heron"},
    # Private, unassigned, a conversation, and unassigned again after a renewal.
    "carol": {"ibex", "jackal", "koala", "lemur"},
    # The second of the name, with less reach than the first, for which version 5 gave it a mark.
    "dave": {"marmot"},
    # The second of the name, with the same reach, and so without a mark.
    "erin": {"newt"},
    "admin": set(),
}
OF_REVOKED_TOKENS = {"dave": {"ocelot"}, "erin": {"puffin"}}

_EVERYTHING = SHARED.union(ERASED, *OF_LOGINS.values(), *OF_TOKENS.values(), *OF_REVOKED_TOKENS.values())
_SPOKEN = ("dingo", "koala", "dodo")


def animals_in(text):
    return _EVERYTHING.intersection(re.findall(r"\w+", text))


def seen_by(agent):
    answers = [
        agent.call("memory_list", project="*", pageSize=100),
        agent.call("get_context", project="shop"),
    ]
    answers += [agent.attempt("get_memory_file", filePath=f"lorebank://records/{n}") for n in range(1, 20)]
    for animal in _SPOKEN:
        answers.append(agent.attempt("get_memory_file", filePath=f"lorebank://conversations/{animal}"))
    return animals_in(" ".join(each.text for each in answers if not each.is_error))


def seen_locally(*flags, env=None):
    with stdio("--toolsets", "all", *flags, env=env) as agent:
        return seen_by(agent)


def assert_each_sees_only_their_own(secrets):
    for login, own in OF_LOGINS.items():
        flags = () if login == "ann" else ("--author", login)
        assert seen_locally(*flags, env={"LOGNAME": "ann"}) == SHARED | own, login
    with gateway("--toolsets", "all", env={"LOGNAME": "ann"}) as url:
        for name, own in OF_TOKENS.items():
            with connect_with(secrets[name], f"{url}/mcp") as agent:
                assert seen_by(agent) == SHARED | own, name
