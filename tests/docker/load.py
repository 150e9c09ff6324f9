"""Runs inside a client's container: 50 MCP clients mix reads and writes. Prints what was acknowledged."""

import json
import os
import ssl
import sys

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

CLIENTS = 50
ROUNDS = 3


async def work(number, trust, written):
    headers = {"Authorization": f"Bearer {os.environ['LOREBANK_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, verify=trust, timeout=60) as http,
        Client(streamable_http_client(sys.argv[1], http_client=http)) as client,
    ):

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.content[0].text

        for turn in range(ROUNDS):
            text = f"Load note zq{number}x{turn}"
            written[json.loads(await call("memory_write", content=text, tags=["load"]))["id"]] = text
            assert text in await call("memory_search", query=text.split()[-1], limit=3)
            await call(("get_context", "handoff_list", "memory_list")[turn])
            await call("search_memory_bank", query="what stops a double charge?")


async def main():
    written, trust = {}, ssl.create_default_context(cafile=os.environ["LOREBANK_CA_FILE"])
    async with anyio.create_task_group() as clients:
        for number in range(CLIENTS):
            clients.start_soon(work, number, trust, written)
    json.dump(written, sys.stdout)


anyio.run(main)
