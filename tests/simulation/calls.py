"""What clients do. Each operation takes the world and a source of chance, and tells the model."""

from tests.simulation.embedder import meaning_query
from tests.simulation.journal import require
from tests.simulation.model import INACTIVE, RETIRED
from tests.simulation.texts import PROJECTS, REFUSED_WORD, keyword_query, markers_in

_READERS_OF_A_PROJECT = ("get_context", "get_project_status", "compare_sessions", "memory_list")


def write(world, random, client=None, opening="", is_reserved=False):
    client = client or _writer(world, random)
    record = world.model.new_record(random.choice(client.writes))
    record.is_reserved = is_reserved
    marker = world.model.new_text(random, record.name, opening)
    arguments = {"content": world.model.texts[marker], "project": record.project}
    if reply := _change(world, client, {record.name: {marker}}, "memory_write", arguments):
        record.id = reply["id"]
    return record


def write_refused_text(world, random):
    # At the start, since the product tries again with the first half.
    write(world, random, opening=f"{REFUSED_WORD} ", is_reserved=True)


def write_batch(world, random):
    model, client = world.model, _writer(world, random)
    room = world.plan.max_active - len(model.that_may_be(None))
    records = [model.new_record(random.choice(client.writes)) for _ in range(random.randint(2, max(room, 2)))]
    markers = {each.name: model.new_text(random, each.name) for each in records}
    memories = [{"content": model.texts[markers[each.name]], "project": each.project} for each in records]
    states = {name: {marker} for name, marker in markers.items()}
    if reply := _change(world, client, states, "memory_batch_write", {"memories": memories}):
        for record, record_id in zip(records, reply["ids"], strict=True):
            record.id = record_id


def update(world, random, record=None):
    record = record or _active_record(world, random)
    marker = world.model.new_text(random, record.name)
    arguments = {"id": record.id, "content": world.model.texts[marker]}
    if record.id:
        _change(world, _writer(world, random, record), {record.name: {marker}}, "memory_update", arguments)


def delete(world, random, record=None):
    record = record or _active_record(world, random)
    if record.id:
        client = _writer(world, random, record)
        _change(world, client, {record.name: {RETIRED}}, "memory_delete", {"id": record.id})


def supersede(world, random):
    old = _active_record(world, random)
    if not old.id:
        return
    new = world.model.new_record(old.project)
    marker = world.model.new_text(random, new.name)
    arguments = {"content": world.model.texts[marker], "project": new.project, "supersedes": old.id}
    states = {old.name: {RETIRED}, new.name: {marker}}
    if reply := _change(world, _writer(world, random, old), states, "memory_write", arguments):
        new.id = reply["id"]


def search(world, random):
    """For anybody's text, old or new. Whatever comes back must have been current during the call."""
    model, client = world.model, _one_of(random, world.clients)
    marker = random.choice(list(model.texts)[-100:])
    query = random.choice(
        (keyword_query(marker), meaning_query(model.texts[marker].removeprefix(REFUSED_WORD)))
    )
    start = model.now()
    answer = client.call(random.choice(("memory_search", "search_memory_bank")), query=query)
    for shown in markers_in(answer.text) if answer else ():
        if record := model.record_of(shown):
            states = model.possible(record.name, start)
            require(shown in states, f"A search served {shown}, but the record was {sorted(states)}.")


def list_records(world, random):
    client, start = _one_of(random, world.clients), world.model.now()
    answer = client.call("memory_list", pageSize=1000)
    if answer:
        compare_listing(world.model, client, answer, start)


def compare_listing(model, client, answer, start):
    """Requires each record to be listed, or not, as the model permits. Returns the markers by name."""
    require(not answer.is_error, f"{client.name} could not list the records: {answer.text}")
    listed = {}
    for item in answer.json["items"]:
        [marker] = markers_in(item["content"])
        record = model.record_of(marker)
        is_intact = item["content"].endswith(model.texts[marker]) and item["project"] == record.project
        require(is_intact, f"{marker} is not as it was written: {item}")
        require(record.name not in listed, f"{record.name} is listed twice.")
        listed[record.name], record.id = marker, item["id"]
    for record in model.records(client.reads):
        states, marker = model.possible(record.name, start), listed.get(record.name)
        require(
            marker in states if marker else states & INACTIVE,
            f"{client.name} lists {record.name} (id {record.id}) as {marker or 'missing'}, "
            f"but it should be {' or '.join(sorted(states))}.",
        )
    return listed


def look_around(world, random):
    """A limited token asks for another project's things. The client sees to what the replies hold."""
    client = random.choice([each for each in world.clients if each.project])
    other = next(project for project in PROJECTS if project != client.project)
    requests = [
        *((tool, {"project": name}) for tool in _READERS_OF_A_PROJECT for name in (*PROJECTS, "*")),
        ("loadMemoryBank", {"projectPath": str(world.files.bank(other).parent)}),
        *(("get_memory_file", {"filePath": str(path)}) for path in world.files.on_disk([other])),
    ]
    for record in world.model.that_may_be(None, [other])[-4:]:
        requests += [
            ("memory_list", {"ids": [record.id]}),
            ("get_memory_file", {"filePath": f"lorebank://records/{record.id}"}),
        ]
    tool, arguments = random.choice(requests)
    client.call(tool, **arguments)


def overreach(world, random):
    """A token tries a change that is not its to make. The model is not told, so any effect shows."""
    record = _active_record(world, random)
    client = random.choice([each for each in world.clients if record.project not in each.writes])
    text = world.model.texts[world.model.new_text(random, record.name)]
    tool, arguments = random.choice(
        [
            ("memory_write", {"content": text, "project": record.project}),
            ("memory_write", {"content": text, "supersedes": record.id or 0}),
            ("memory_update", {"content": text, "id": record.id or 0}),
            ("memory_delete", {"id": record.id or 0}),
        ]
    )
    answer = client.call(tool, **arguments)
    is_done = answer and not answer.is_error and all(answer.json.values())
    require(not is_done, f"{client.name} was allowed {tool} {arguments}.")


def edit_file(world, random):
    world.files.edit(random)


def _writer(world, random, record=None):
    writers = [each for each in world.clients if each.writes]
    return _one_of(random, [each for each in writers if not record or record.project in each.writes])


def _one_of(random, clients):
    """While one server restarts, the calls go on at the other."""
    return random.choice([each for each in clients if each.server.is_up] or clients)


def _active_record(world, random):
    records = [each for each in world.model.that_may_be(None) if not each.is_reserved]
    # Often one of the newest, so that threads meet on a record.
    return random.choice(records[-random.choice((3, len(records))) :]) if records else write(world, random)


def _change(world, client, states, tool, arguments):
    """Returns the reply if the change was acknowledged."""
    change = world.model.begin(states)
    answer = client.call(tool, **arguments)
    if answer is None:
        world.model.end(change, is_sure=False)
        return None
    # No fault of the index or the model may stop a write. What it supersedes may have gone, though.
    is_excused = "supersedes" in arguments or "Nothing was changed. Free some disk space" in answer.text
    require(not answer.is_error or is_excused, f"{tool} {arguments} failed: {answer.text}")
    if answer.is_error or not all(answer.json.values()):
        world.model.withdraw(change)
        return None
    world.model.end(change, is_sure=True)
    return answer.json
