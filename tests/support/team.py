"""A store with tokens, behind a running gateway."""

import re
from contextlib import contextmanager

import httpx

from lorebank_cli.wiring import open_database
from lorebank_core.settings import Settings
from lorebank_core.tokens import Tokens
from lorebank_core.values.caller import Caller, Role
from lorebank_core.workspace.registry import ProjectRegistry


@contextmanager
def tokens_of(data_dir):
    with open_database(Settings(data_dir=data_dir)) as database:
        yield Tokens(database), ProjectRegistry(database)


def new_token(data_dir, name, role="write", project=None, expires=None):
    with tokens_of(data_dir) as (tokens, registry):
        limits = [registry.ensure(project)] if project else []
        return tokens.create(Caller(), name, Role[role.upper()], limits, expires)


def web(url, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60, **options)


def field_of(response, name):
    return re.search(f'name="{name}" value="([^"]*)"', response.text)[1]
