"""memory-bank-mcp-server's tool."""

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import NotFoundError
from lorebank_core.text import one_line
from lorebank_core.values.banks import Bank
from lorebank_core.values.call import Call
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.plain_text import escape_separators
from lorebank_server.tools.tool import Effect, tool

_MAX_NAMED_FILES = 40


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
    sections = (
        f"=== [{file.position}/{bank.core_file_count}] MEMORY BANK: {file.name} ===\n\n"
        f"{escape_separators(file.text)}\n\n"
        for file in bank.files
    )
    call.notices.extend(_notices(bank))
    return "".join(sections)


def _notices(bank: Bank) -> list[str]:
    notices = [f"Not loaded: {reason}" for reason in bank.withheld]
    if bank.missing:
        notices.append(f"Missing core files: {', '.join(bank.missing)}.")
    if bank.extra:
        named = ", ".join(one_line(name) for name in bank.extra[:_MAX_NAMED_FILES])
        more = f" and {len(bank.extra) - _MAX_NAMED_FILES} more" if len(bank.extra) > _MAX_NAMED_FILES else ""
        notices.append(f"Extra files in the bank, not loaded: {named}{more}.")
    return notices
