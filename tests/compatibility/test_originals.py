"""The flags, variables and launch lines of the products that Lorebank stands in for."""

import json

import pytest

from tests.compatibility.replies import JSON
from tests.compatibility.sandbox import wait_until_ready
from tests.compatibility.shapes import differences
from tests.support import write
from tests.support.clients import connect
from tests.support.processes import free_port, running

# MemoryExchange's appsettings.json.
APP_SETTINGS = {
    "SourcePath": "bank",
    "Provider": "Azure",
    "IndexName": "notes",
    "ExcludePatterns": ["drafts/**"],
    "Watch": False,
    "Debug": True,
    "Local": {"DatabasePath": "exchange.db", "ModelPath": "model"},
    "AzureSearch": {"Endpoint": "https://search.invalid", "ApiKey": "made-up", "IndexName": "notes"},
    "AzureOpenAI": {
        "Endpoint": "https://openai.invalid",
        "ApiKey": "made-up",
        "EmbeddingDeployment": "large",
        "EmbeddingDimensions": 256,
    },
}
ORIGINALS_VARIABLES = {
    "MemoryExchange": {
        "MEMORYEXCHANGE_SOURCEPATH": "bank",
        "MEMORYEXCHANGE_PROVIDER": "Azure",
        "MEMORYEXCHANGE_INDEXNAME": "notes",
        "MEMORYEXCHANGE_DATABASEPATH": "exchange.db",
        "MEMORYEXCHANGE_MODELPATH": "model",
        "MEMORYEXCHANGE_WATCH": "false",
        "MEMORYEXCHANGE_DEBUG": "true",
        "MEMORYEXCHANGE_AZURE_SEARCH_ENDPOINT": "https://search.invalid",
        "MEMORYEXCHANGE_AZURE_SEARCH_APIKEY": "made-up",
        "MEMORYEXCHANGE_AZURE_OPENAI_ENDPOINT": "https://openai.invalid",
        "MEMORYEXCHANGE_AZURE_OPENAI_APIKEY": "made-up",
        "MEMORYEXCHANGE_AZURE_OPENAI_DEPLOYMENT": "large",
    },
    "MemoryExchange, by path": {
        "MemoryExchange__SourcePath": "bank",
        "MemoryExchange__Local__DatabasePath": "exchange.db",
        "MemoryExchange__AzureOpenAI__EmbeddingDimensions": "256",
    },
    "Copilot Memory": {"COPILOT_MEMORY_DB": "memory.db", "COPILOT_MEMORY_MAX_MONITOR": "90"},
    "Memexa": {"MEMEXA_API_KEY": "made-up"},
}
ORIGINALS_FLAGS = [
    "--source bank --index-name notes --database-path exchange.db --build-index --transport stdio",
    "-s bank -p Local -w --database-path=lorebank.db",
]


def changed_by(sandbox, *flags, env=None):
    defaults = sandbox.settings()
    return {key: value for key, value in sandbox.settings(*flags, env=env).items() if value != defaults[key]}


@pytest.mark.parametrize("flags", ORIGINALS_FLAGS)
def test_the_originals_flags_still_mean_the_same(old, today, flags):
    released = changed_by(old, *flags.split(), env={"LOREBANK_WATCH": "false"})
    assert "source-path" in released
    assert differences(released, today.settings(*flags.split(), env={"LOREBANK_WATCH": "false"})) == []


@pytest.mark.parametrize("product", ORIGINALS_VARIABLES)
def test_the_originals_variables_still_mean_the_same(old, today, product):
    variables = ORIGINALS_VARIABLES[product]
    released = changed_by(old, env=variables)
    assert len(released) == len(variables)
    assert differences(released, today.settings(env=variables)) == []


def test_memory_exchanges_settings_file_still_means_the_same(old, today):
    for sandbox in (old, today):
        write(sandbox.folder, {"appsettings.json": json.dumps({"MemoryExchange": APP_SETTINGS})})
    released = changed_by(old, "--toolsets", "memory-exchange")
    assert "embedding-dimensions" in released
    assert differences(released, today.settings("--toolsets", "memory-exchange")) == []


@pytest.mark.parametrize("force", ["-f", "--force"])
def test_memory_exchanges_indexer_line_still_indexes(old, today, store, force):
    line = ("--source", store.projects / "weather-cli", force, "--database-path", "exchange.db", "--json")
    released, current = (store.comparable(each.run(*line).stdout, each) for each in (old, today))
    assert JSON.differences(released, current) == []


def test_copilot_memorys_sse_line_still_serves(today):
    port = free_port()
    line = ("--toolsets", "copilot-memory", "--transport", "sse", "--port", port)
    with running(*line, command=today.program, env=today.env(), cwd=today.folder):
        wait_until_ready(f"http://127.0.0.1:{port}")
        with connect(f"http://127.0.0.1:{port}/sse") as agent:
            assert "save_memory" in agent.tools()


def test_context_bridges_confirmations_are_still_accepted(today, store):
    assert today.run_json("model", "download", "--yes")["path"] == str(store.model)
    today.run("service", "install", "-y")
    assert today.run_json("service", "status")["installed"]
