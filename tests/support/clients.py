"""The SDK's own client, made synchronous."""

import json
import os
import re
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tests.support import LOREBANK


@dataclass
class Answer:
    text: str
    notices: str
    is_error: bool

    @property
    def sources(self):
        return re.findall(r"^Source: (.*)$", self.text, re.MULTILINE)

    @property
    def names(self):
        return [source.rpartition("/")[2] for source in self.sources]

    @property
    def json(self):
        return json.loads(self.text)

    def __len__(self):
        return len(self.text) + len(self.notices)


class Agent:
    def __init__(self, portal, client):
        self.run = portal.call
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.run(self.client.list_tools).tools}

    def attempt(self, tool, **arguments):
        result = self.run(self.client.call_tool, tool, arguments)
        first, *rest = (block.text for block in result.content)
        return Answer(first, "\n".join(rest), result.is_error)

    def call(self, tool, **arguments):
        answer = self.attempt(tool, **arguments)
        assert not answer.is_error, answer.text
        return answer

    def refusal(self, tool, **arguments):
        answer = self.attempt(tool, **arguments)
        assert answer.is_error, answer.text
        return answer.text

    def search(self, query, **arguments):
        return self.call("search_memory_bank", query=query, **arguments)

    def finds(self, word, **arguments):
        answer = self.attempt("search_memory_bank", query=word, **arguments)
        return not answer.is_error and word in answer.text

    def is_settled(self):
        answer = self.attempt("search_memory_bank", query="anything")
        return not answer.is_error and not re.search("pending|yet|keyword only|down|held up", answer.notices)


@contextmanager
def connect(target, **options):
    if isinstance(target, str) and target.partition("?")[0].endswith("/sse"):
        target, options = sse_client(target), {"mode": "legacy"}
    failure = None
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(target, **options)) as client,
    ):
        try:
            yield Agent(portal, client)
        except BaseException as error:  # noqa: BLE001 - raised below, outside the client's exception groups
            failure = error
    if failure:
        raise failure


def connect_with(token, url):
    headers = {"Authorization": f"Bearer {token}"}
    if url.partition("?")[0].endswith("/sse"):
        return connect(sse_client(url, headers=headers), mode="legacy")

    @asynccontextmanager
    async def transport():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            streamable_http_client(url, http_client=http) as streams,
        ):
            yield streams

    return connect(transport())


def stdio(*arguments, command=LOREBANK, env=None, cwd=None, **options):
    parameters = StdioServerParameters(
        command=str(command), args=list(map(str, arguments)), env={**os.environ, **(env or {})}, cwd=cwd
    )
    return connect(parameters, **options)
