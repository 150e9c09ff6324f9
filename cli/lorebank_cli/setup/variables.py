"""The variables that a server needs from the user's shell, which some clients do not pass on."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from lorebank_core.settings import CONFIG_VARIABLE, Settings, variable_of
from lorebank_core.system import user_folders

SECRET_SETTINGS = (
    *(name for name, field in Settings.model_fields.items() if "SecretStr" in str(field.annotation)),
    "redis_url",  # It may hold a password.
)
OPENAI_KEY = "OPENAI_API_KEY"
KEYS = (*map(variable_of, SECRET_SETTINGS), OPENAI_KEY)

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_FOR_THE_NETWORK = (
    *_PROXIES,
    *map(str.lower, _PROXIES),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "HF_ENDPOINT", "HF_TOKEN", "HF_HUB_OFFLINE"),
    *("DOCKER_HOST", "DOCKER_CONTEXT"),
)


def folders() -> dict[str, str]:
    """The variables that move the user's folders here. An entry has their values, because a client that
    is started from the desktop lacks them too."""
    names = () if user_folders.IS_WINDOWS else user_folders.FOLDER_VARIABLES
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def to_pass_on() -> list[str]:
    """The other variables that are set here and matter. An entry only names them: they may be secret, or
    change."""
    present = {name for name, value in os.environ.items() if value}
    return [name for name in (*KEYS, *_FOR_THE_NETWORK) if name in present]


@contextmanager
def folders_as_in(environment: Mapping[str, str], *, inherits: bool) -> Iterator[None]:
    """Makes the default folders those of a process with this environment. platformdirs reads only our own."""
    names = (*user_folders.FOLDER_VARIABLES, CONFIG_VARIABLE)
    ours = {name: os.environ.pop(name) for name in names if name in os.environ}
    os.environ.update((ours if inherits else {}) | {n: environment[n] for n in names if n in environment})
    try:
        yield
    finally:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(ours)
