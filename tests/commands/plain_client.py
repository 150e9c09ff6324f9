"""Makes the calls on stdin to the server in its arguments, with whichever MCP SDK is on its path."""

import json
import os
import sys
from importlib.metadata import version

import anyio
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(
        command=sys.argv[1], args=sys.argv[2:], env={**os.environ, "PYTHONPATH": ""}
    )
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await session.list_tools()
        results = [await session.call_tool(name, arguments) for name, arguments, _ in json.load(sys.stdin)]
    texts = [
        "" if result.model_dump(by_alias=True)["isError"] else result.content[0].text for result in results
    ]
    json.dump([version("mcp"), *texts], sys.stdout)


anyio.run(main)
