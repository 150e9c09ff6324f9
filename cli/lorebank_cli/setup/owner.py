"""Finding the owner's secret of a gateway on this machine."""

import subprocess
from collections.abc import Iterator
from urllib.parse import urlsplit

from pydantic import SecretStr

from lorebank_cli.setup.connections import Address
from lorebank_cli.usage import refuse_given
from lorebank_core.errors import LorebankError
from lorebank_core.settings import Settings, secret_of
from lorebank_core.system.owner_secret import fingerprint_of, read_owner_secret
from lorebank_core.system.programs import find_program
from lorebank_server.gateway_address import is_local
from lorebank_server.http_client import HttpTransport

WITHOUT_SECRET = (
    "Only what is shared will be reached, and no private record or conversation: the gateway's data folder "
    "is not this one. Name it with --data-dir, or set LOREBANK_TOKEN to what `lorebank token owner` "
    "prints there."
)

_SECONDS = 20


def as_owner(settings: Settings, url: str) -> Settings:
    """The settings with the gateway's owner's secret as their token, if they have none and it can be read."""
    if secret_of(settings.token) or not (wanted := _fingerprint_at(settings, url)):
        return settings
    secret = next((each for each in _secrets(settings, url) if each and fingerprint_of(each) == wanted), None)
    return settings.model_copy(update={"token": SecretStr(secret)}) if secret else settings


def serves_data_folder(settings: Settings, url: str) -> bool:
    """Whether a gateway on this machine has these settings' data folder."""
    secret = read_owner_secret(settings.data_dir)
    return secret is not None and fingerprint_of(secret) == _fingerprint_at(settings, url)


def _fingerprint_at(settings: Settings, url: str) -> str | None:
    if not is_local(url):
        return None
    try:
        return HttpTransport(
            Address.of(settings, url).url, None, settings.ca_file, _SECONDS
        ).owner_fingerprint()
    except LorebankError:
        return None  # Whoever uses the gateway next says why it does not answer.


def refuse_idle_data_dir(settings: Settings) -> None:
    """Beside a gateway's address, --data-dir only says where its owner's secret is."""
    if settings.url and (secret_of(settings.token) or not is_local(settings.url)):
        refuse_given(["data_dir"], "with a token, or with a server on another machine")


def _secrets(settings: Settings, url: str) -> Iterator[str | None]:
    """Yields the owner's secret of our data folder, then that of the container with the gateway's port."""
    yield read_owner_secret(settings.data_dir)
    for container in _docker("ps", "--quiet", "--filter", f"publish={urlsplit(url).port}").split():
        yield _docker("exec", container, "lorebank", "token", "owner").strip()


def _docker(*arguments: str) -> str:
    """What the command prints; nothing if there is no Docker, or it fails."""
    if (docker := find_program("docker")) is None:
        return ""
    try:
        done = subprocess.run(
            [docker, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout if done.returncode == 0 else ""
