"""What must hold once a round has ended, as seen through the product's own tools."""

import json
import time
from functools import partial

from tests.simulation.calls import compare_listing
from tests.simulation.embedder import meaning_query
from tests.simulation.journal import require
from tests.simulation.model import ABSENT, INACTIVE, PURGED, RETIRED
from tests.simulation.processes import DEADLINE_SECONDS
from tests.simulation.texts import REFUSED_WORD, keyword_query, markers_in, project_of
from tests.support.remains import found_in, vector_traces, word_traces
from tests.support.team import web

# A process may take a moment to learn of a change: a file event, a new index.
_UNNOTICED_SECONDS = 30


def check_round(world, random):
    listed = _check_stored(world)
    records = [
        (marker, f"lorebank://records/{world.model.record_of(marker).id}") for marker in listed.values()
    ]
    files = [(markers_in(text)[0], str(path)) for path, text in world.files.on_disk().items()]
    searches = [
        partial(_miss, _reader(world, random, marker), marker, source, way, query)
        for marker, source in records + files
        for way, query in _queries(marker, world.model.texts[marker])
    ]
    _await_all(world, [*searches, partial(_complaint, world)])
    _check_files(world, random)
    _check_scan(world, list(listed.values())[:1])
    _require_no_trace(world, world.erased, ())  # No restore, import or slow writer has brought one back.


def check_erased(world, names, earlier_scratch):
    """When a purge has returned. A restore or an import that began later may have a copy of its input."""
    _require_no_trace(world, names, earlier_scratch)
    world.erased += names


def check_status_command(world):
    status = json.loads(world.output_of("status", world.installation.projects, "--json"))
    expected = {"records": len(world.model.that_may_be(None)), "files": len(world.files.on_disk())}
    require({key: status[key] for key in expected} == expected, f"`status` should have {expected}: {status}")


def _traces(world, markers):
    traces = {}
    for marker in markers:
        traces |= word_traces(marker, bare=False)
        if vectors := world.embeddings.given.get(marker):
            traces[f"vector of {marker}"] = vector_traces(list(vectors))
    return traces


def _require_no_trace(world, names, earlier_scratch):
    traces = _traces(world, [marker for name in names for marker in world.model.markers_of(name)])
    found = found_in(
        world.installation.data_dir,
        traces,
        skips=lambda folder: folder.name.startswith("lorebank-scratch-") and folder not in earlier_scratch,
    )
    require(not found, f"What was purged is still on disk: {found}")


def _check_scan(world, markers):
    """The scan must find what is there. With PostgreSQL, no text is."""
    traces = {name: each for name, each in _traces(world, markers).items() if not name.startswith("text")}
    found = partial(found_in, world.installation.data_dir, traces)
    _await_all(world, [lambda: (lost := traces.keys() - found().keys()) and f"the scan misses {lost}"])


def _check_stored(world):
    """Compares the store with the model, and settles what the model had left open."""
    model, start = world.model, world.model.now()
    listed, states = {}, {}
    for client in world.clients:
        listed |= compare_listing(model, client, client.ask("memory_list", pageSize=1000), start)
    for record in model.records():
        if record.name in listed:
            states[record.name] = {listed[record.name]}
            continue
        states[record.name] = model.possible(record.name) & INACTIVE
        if record.id and not record.may_be_renumbered and model.has_changed(record.name):
            # What is retired can still be read by its address, and what is purged cannot.
            answer = world.admin.ask("get_memory_file", filePath=f"lorebank://records/{record.id}")
            seen = {RETIRED} if markers_in(answer.text) else {PURGED, ABSENT}
            require(seen & states[record.name], f"{record} should be {states[record.name]}: {answer}")
            states[record.name] &= seen
    model.settle(states)
    return listed


def _check_files(world, random):
    for path, text in world.files.on_disk().items():
        answer = _reader(world, random, markers_in(text)[0]).ask("get_memory_file", filePath=str(path))
        require(answer.text == text, f"{path} is not served as it is on disk: {answer}")
    while world.files.withdrawn:
        marker = world.files.withdrawn.pop()
        answer = _reader(world, random, marker).ask("search_memory_bank", query=keyword_query(marker))
        require(marker not in answer.text, f"{marker} is on no disk, and is served: {answer}")


def _reader(world, random, marker):
    return random.choice([each for each in world.clients if project_of(marker) in each.reads])


def _queries(marker, text):
    yield "keyword", keyword_query(marker)
    if REFUSED_WORD not in text:
        yield "meaning", meaning_query(text)


def _miss(client, marker, source, way, query):
    """What is wrong with the search for one text, if anything."""
    answer = client.ask("search_memory_bank", query=query)
    hits = [hit for hit in answer.text.split("--- Result ") if marker in hit and "Match: weak" not in hit]
    # A client that works at the project's root is given relative paths.
    shown = [hit.split("\n")[1].removeprefix("Source: ") for hit in hits]
    if any(f"/{source}".endswith(f"/{each}") for each in shown) and "pending" not in answer.notices:
        return None
    got = answer.text if answer.is_error else markers_in(answer.text)
    return f"{client.name} does not find {marker} ({source}) by {way}, but {got}; notices: {answer.notices!r}"


def _complaint(world):
    """What the product says is down or behind, if anything."""
    for client in (world.admin, world.local):
        answer = client.ask("memory_status")
        if answer.is_error or answer.json["status"] != "ok":
            return f"{client.name} has the status {answer.text} {answer.notices}"
    with web(world.gateway.url, world.admin.token) as gateway:
        ready = gateway.get("/ready").json()
    return None if ready["status"] == "ready" and not ready["pending"] else f"/ready says {ready}"


def _await_all(world, probes):
    """Waits for each probe to find nothing wrong: long while the product says that it is behind, and less
    long while it says that all is well."""
    started = time.monotonic()
    for probe in probes:
        content_since = time.monotonic()
        while problem := probe():
            complaint, now = _complaint(world), time.monotonic()
            if complaint:
                content_since = now
            require(now - content_since < _UNNOTICED_SECONDS, f"The status is ok, yet {problem}")
            require(now - started < DEADLINE_SECONDS, f"It never settled ({complaint}): {problem}")
            time.sleep(0.2)
