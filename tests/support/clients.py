"""The SDK's own client, made synchronous."""

import json
import os
import re
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from lorebank_server.messages import PENDING_KEY
from tests.support import LOREBANK
from tests.support.forks import forked


@dataclass
class Answer:
    text: str
    notices: str
    is_error: bool
    pending: tuple = ()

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
        return Answer(
            first, "\n".join(rest), result.is_error, tuple((result.meta or {}).get(PENDING_KEY, ()))
        )

    def call(self, tool, **arguments):
        answer = self.attempt(tool, **arguments)
        assert not answer.is_error, answer.text
        return answer

    def refusal(self, tool, **arguments):
        answer = self.attempt(tool, **arguments)
        assert answer.is_error, answer.text
        return answer.text

    def lacks(self, tool, **arguments):
        """A tool that is not offered is the protocol's error, and no result."""
        with pytest.raises(MCPError) as raised:
            self.attempt(tool, **arguments)
        return raised.value.code == -32602 and "no tool" in raised.value.message

    def search(self, query, **arguments):
        return self.call("search_memory_bank", query=query, **arguments)

    def finds(self, word, **arguments):
        return word in self.search(word, **arguments).text

    def finds_despite_errors(self, word, **arguments):
        """For polling through an outage. Never negate it: a broken search finds nothing."""
        answer = self.attempt("search_memory_bank", query=word, **arguments)
        return not answer.is_error and word in answer.text

    def misses(self, word, **arguments):
        """The search works and has hits, but none with this word."""
        answer = self.search(word, **arguments)
        assert answer.sources, f"the search for {word!r} had no hits at all: {answer.notices}"
        return word not in answer.text

    def is_settled(self):
        answer = self.attempt("search_memory_bank", query="anything", topK=1)
        return not (answer.is_error or answer.pending)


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
    line, env = forked([command, *arguments], {**os.environ, **(env or {})})
    return connect(StdioServerParameters(command=line[0], args=line[1:], env=env, cwd=cwd), **options)
