"""Adding the monitors to a server on stdio."""

from typing import Any, cast

from mcp import types
from mcp.server.lowlevel import Server

from lorebank_core.settings import Settings
from lorebank_server.mcp_server import Context
from lorebank_server.monitors.commands import monitor_command, run_long_command
from lorebank_server.monitors.files import watch_file
from lorebank_server.monitors.session import Monitor
from lorebank_server.monitors.urls import poll_url

MONITORS = [
    Monitor(monitor_command),
    Monitor(watch_file, only_reads=True),
    Monitor(poll_url),
    Monitor(run_long_command),
]


def add_monitors(server: Server[Any], settings: Settings) -> None:
    offered = {each.name: each for each in MONITORS if each.only_reads or not settings.read_only}
    listing, calling = (server.get_request_handler(method) for method in ("tools/list", "tools/call"))
    assert listing
    assert calling

    async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
        others = cast(types.ListToolsResult, await listing.handler(context, params)).tools
        return types.ListToolsResult(tools=[*others, *(each.listing() for each in offered.values())])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Any:
        if monitor := offered.get(params.name):
            report = context.session.report_progress
            return await monitor.call(params.arguments or {}, settings.max_monitor_seconds, report)
        return await calling.handler(context, params)

    server.add_request_handler("tools/list", listing.params_type, list_tools)
    server.add_request_handler("tools/call", types.CallToolRequestParams, call_tool)
