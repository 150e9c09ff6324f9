"""memory-bank-mcp-server's tool."""

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import NotFoundError
from lorebank_core.replies.budget import Budget
from lorebank_core.text import one_line
from lorebank_core.values.banks import Bank, CoreFile
from lorebank_core.values.call import Call
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.plain_text import escape_separators
from lorebank_server.tools.reading import Part
from lorebank_server.tools.tool import Effect, tool

_MAX_NAMED_FILES = 40
_RESERVE = 130
_SHORTEST_PART = 200


class LoadArguments(Arguments):
    project_path: str = Field(alias="projectPath", description="The project's absolute path")
    memory_bank_dir: str = Field("memory-bank", alias="memoryBankDir")


@tool(Effect.READS, name="loadMemoryBank")
def load_memory_bank(app: Lorebank, call: Call, arguments: LoadArguments) -> str:
    """Load the six core files of a project's Cline memory bank in full. Use when told to read the whole
    bank; for one question, search instead."""
    bank = app.search.load_bank(call, arguments.project_path, arguments.memory_bank_dir)
    if not bank.files:
        raise NotFoundError(" ".join(["The bank has no core file to load.", *_notices(bank)]))
    call.notices.extend(_notices(bank))
    whole = "".join(_section(bank, file, file.text) for file in bank.files)
    cap = Budget.cap_of(call.caller)
    if cap is None or cap.without(call.notices).holds(whole):
        return whole
    return _start_of(call, bank, cap)


def _section(bank: Bank, file: CoreFile, text: str) -> str:
    header = f"=== [{file.position}/{bank.core_file_count}] MEMORY BANK: {file.name} ==="
    return f"{header}\n\n{escape_separators(text)}\n\n"


def _start_of(call: Call, bank: Bank, cap: Budget) -> str:
    """The files that fit and the start of the next, with a notice on how to read the rest."""
    budget = cap.without([*call.notices, bank.folder, *(file.name for file in bank.files)], _RESERVE)
    shown = ""
    for at, file in enumerate(bank.files):
        if budget.holds(longer := shown + _section(bank, file, file.text)):
            shown = longer
            continue
        room = budget.without([shown, _section(bank, file, "")])
        rest = [each.name for each in bank.files[at:]]
        if room.size > _SHORTEST_PART or not shown:
            part = Part(file.text, room)
            shown += _section(bank, file, part.text)
            rest[0] += f" from {part.way_on}"
        way_on = "Go on with get_memory_file" if "get_memory_file" in call.caller.tools else "The rest is"
        call.notices.insert(0, f"This client takes no more. {way_on} in {bank.folder}: {'; '.join(rest)}.")
        break
    return shown


def _notices(bank: Bank) -> list[str]:
    notices = [f"Not loaded: {reason}" for reason in bank.withheld]
    if bank.missing:
        notices.append(f"Missing core files: {', '.join(bank.missing)}.")
    if bank.extra:
        named = ", ".join(one_line(name) for name in bank.extra[:_MAX_NAMED_FILES])
        more = f" and {len(bank.extra) - _MAX_NAMED_FILES} more" if len(bank.extra) > _MAX_NAMED_FILES else ""
        notices.append(f"Extra files in the bank, not loaded: {named}{more}.")
    return notices
