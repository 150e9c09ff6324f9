"""Every setting, in each of its spellings."""

import json

import pytest

from tests.compatibility.shapes import Like, differences
from tests.support import write

# None is the default, so a setting that is accepted and then ignored shows.
SETTINGS = {
    "directory": "code",
    "source-path": ["one", "two"],
    "exclude": ["drafts/**", "*.{a,b}"],
    "git-remote": ["https://git.invalid/shop.git"],
    "git-token-file": "git-token",
    "git-ssh-key-file": "git-key",
    "git-known-hosts-file": "git-hosts",
    "mirror-seconds": 90,
    "commits": False,
    "conversations": True,
    "conversation-path": ["chats"],
    "hooks": ["start", "file"],
    "project": "shop",
    "host-root": ["/code=/projects"],
    "data-dir": "data",
    "database-url": "postgresql://database.invalid/lorebank",
    "model-cache": "models",
    "provider": "azure",
    "embedding-model": "small",
    "embedding-url": "https://embedding.invalid/v1",
    "embedding-api-key": "made-up",
    "embedding-dimensions": 256,
    "language": "german",
    "model-path": "model",
    "fusion": "rrf",
    "rerank": True,
    "rerank-model-path": "reranker",
    "watch": False,
    "poll": True,
    "rescan-seconds": 2.5,
    "toolsets": ["lean", "memexa"],
    "read-only": True,
    "max-reply-tokens": 5000,
    "max-monitor-seconds": 90,
    "author": "Zoë",
    "idle-minutes": 5,
    "allow-secrets": True,
    "host": "localhost",
    "port": 6001,
    "allowed-hosts": ["a.invalid", "b.invalid"],
    "allow-anonymous": True,
    "rate-limit": 0,
    "url": "https://gateway.invalid",
    "token": "made-up",
    "ca-file": "ca.crt",
    "qdrant-url": "http://qdrant.invalid:6333",
    "qdrant-api-key": "made-up",
    "qdrant-timeout": 7.5,
    "qdrant-shards": 2,
    "qdrant-replicas": 3,
    "azure-search-endpoint": "https://search.invalid",
    "azure-search-key": "made-up",
    "azure-search-index": "notes",
    "azure-openai-endpoint": "https://openai.invalid",
    "azure-openai-key": "made-up",
    "azure-openai-deployment": "large",
    "redis-url": "redis://redis.invalid:6379",
    "namespace": "team",
    "health-file": "alive",
    "log-format": "json",
    "debug": True,
}


def as_flags(sandbox):
    flags = []
    for key, value in SETTINGS.items():
        if isinstance(value, bool):
            flags.append(f"--{key}" if value else f"--no-{key}")
        elif key != "directory":
            flags += [f"--{key}={each}" for each in (value if isinstance(value, list) else [value])]
    return sandbox.settings(*flags, env={"LOREBANK_DIRECTORY": SETTINGS["directory"]})


def as_variables(sandbox):
    env = {
        f"LOREBANK_{key.upper().replace('-', '_')}": ",".join(value)
        if isinstance(value, list)
        else str(value)
        for key, value in SETTINGS.items()
    }
    return sandbox.settings(env=env)


def as_config_keys(sandbox):
    sandbox.config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in SETTINGS.items()))
    return sandbox.settings()


def as_a_named_file_with_underscores(sandbox):
    """As `config set` spells the keys."""
    text = "".join(f"{key.replace('-', '_')} = {json.dumps(value)}\n" for key, value in SETTINGS.items())
    write(sandbox.folder, {"other.toml": text})
    return sandbox.settings(env={"LOREBANK_CONFIG": "other.toml"})


def test_the_samples_cover_every_released_setting_and_none_is_its_default(old):
    defaults = old.settings()
    assert defaults.keys() == SETTINGS.keys()
    assert [key for key, value in as_variables(old).items() if value == defaults[key]] == []


@pytest.mark.parametrize("spelt", [as_flags, as_variables, as_config_keys, as_a_named_file_with_underscores])
def test_every_released_setting_still_takes_effect(old, today, spelt):
    assert differences(spelt(old), spelt(today)) == []


def test_the_defaults_that_installations_rely_on_stay_and_the_others_keep_their_types(old, today):
    old.config.unlink()
    today.config.unlink()
    relied_on = ("data-dir", "model-cache", "host", "port", "namespace", "azure-search-index", "toolsets")
    promised = {key: value if key in relied_on else Like(value) for key, value in old.settings().items()}
    assert differences(promised, today.settings()) == []
