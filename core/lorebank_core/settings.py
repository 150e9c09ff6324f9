"""Every setting, declared once. A flag beats LOREBANK_*, which beats the config file."""

import getpass
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from lorebank_core.errors import InvalidInputError, UnreadableFileError
from lorebank_core.system import user_folders
from lorebank_core.system.container import is_transient, writable_data_dir
from lorebank_core.system.reading import read_text
from lorebank_core.values.hooks import HookKind

ENV_PREFIX = "LOREBANK_"
CONFIG_VARIABLE = f"{ENV_PREFIX}CONFIG"
DATABASE_FILE = user_folders.DATABASE_FILE
MIN_REPLY_TOKENS = 100

AUTHOR_NAME = r"^[^\x00-\x1f]{1,100}$"
NO_NAME = "local"
"""The author in the image, and wherever the system knows no login name."""


def _listed(value: object) -> object:
    """A variable's list, from JSON or with commas. A comma inside {a,b} belongs to a glob."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith('["'):
        return json.loads(value)
    return [item.strip() for item in re.split(r",(?![^{]*\})", value) if item.strip()]


def _each_listed(value: object) -> object:
    return _listed(",".join(map(str, value)) if isinstance(value, list | tuple) else value)


def _absolute(path: Path) -> Path:
    # Clients start us without a shell, so nobody else expands the tilde.
    return Path(os.path.abspath(os.path.expanduser(path)))


def _with_absolute_mount(setting: str) -> str:
    host, paired, mount = setting.rpartition("=")
    is_relative = paired and mount and not mount.startswith("/")
    return f"{host}={os.path.abspath(mount)}" if is_relative else setting


def _address(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            parts = urlsplit(url)
            is_whole = parts.scheme == "unix" or (parts.hostname and parts.port != 0)
        except ValueError:
            is_whole = False
        if not is_whole or parts.scheme not in schemes:
            raise ValueError(f"must be an address such as {schemes[0]}://HOST:PORT")
        return url.rstrip("/")

    return AfterValidator(check)


def _database_address(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    # A raw / or ? in a password would leave its rest where an address is shown.
    if (
        not parts
        or parts.scheme not in ("postgresql", "postgres")
        or "@" in parts.path + parts.query + parts.fragment
    ):
        raise ValueError("must be postgresql://USER:PASSWORD@HOST/DATABASE, with signs percent-encoded")
    return secret


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return NO_NAME


def without_secrets(url: str) -> str:
    """An address as it may be shown."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


Language = Literal[
    "arabic", "danish", "dutch", "english", "finnish", "french", "german", "greek", "hungarian", "italian",
    "norwegian", "portuguese", "romanian", "russian", "spanish", "swedish", "tamil", "turkish", "none",
]  # fmt: skip
WebAddress = Annotated[str, _address("http", "https")]
RedisAddress = Annotated[str, _address("redis", "rediss", "unix")]
DatabaseAddress = Annotated[SecretStr, AfterValidator(_database_address)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
Paths = Annotated[list[AbsolutePath], BeforeValidator(_listed)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
HostRoots = Annotated[list[Annotated[str, AfterValidator(_with_absolute_mount)]], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(_each_listed)]
HookKinds = Annotated[list[Literal[HookKind, "none"]], BeforeValidator(_each_listed)]


class Settings(BaseModel):
    """Every setting, as it is in effect. `load_settings` makes it."""

    model_config = ConfigDict(
        validate_default=True,
        extra="forbid",
        protected_namespaces=(),
        frozen=True,
        allow_inf_nan=False,
    )

    directory: AbsolutePath | None = Field(
        None, description="A project, a bank, or a folder of projects: the DIR argument."
    )
    source_path: Paths = Field([], description="A folder that is one project. Repeatable.")
    exclude: Texts = Field([], description="A glob of files or folders to leave out. Repeatable.")
    git_remote: Texts = Field(
        [], description="A repository to keep a clone of, as URL or URL#BRANCH. Repeatable."
    )
    git_token_file: AbsolutePath | None = Field(
        None, description="A file with the tokens for those, over HTTPS."
    )
    git_ssh_key_file: AbsolutePath | None = Field(None, description="The private key for those, over SSH.")
    git_known_hosts_file: AbsolutePath | None = Field(
        None, description="Their hosts' SSH keys. Default: the first that each shows."
    )
    mirror_seconds: float = Field(60, ge=0.1, le=1e6, description="Seconds between looks at each of those.")
    commits: bool = Field(True, description="Search the commit messages of a source that is a repository.")
    conversations: bool = Field(
        False,
        description="Remember the conversations that clients keep on disk. With --url, send them there.",
    )
    conversation_path: Paths = Field([], description="A further folder with such conversations. Repeatable.")
    hooks: HookKinds = Field(
        list(get_args(HookKind)), description="Which hooks speak, separated by commas, or `none`."
    )
    project: str | None = Field(None, description="The project of calls that name none.")
    host_root: HostRoots = Field(
        [], description="Where DIR is on the clients' machine, or a HOST=MOUNT pair of folders. Repeatable."
    )
    data_dir: AbsolutePath = Field(
        default_factory=user_folders.data_folder,
        description="Where the database and the embedded index are kept. Default: the user's data folder.",
    )
    database_url: DatabaseAddress | None = Field(
        None, description="A PostgreSQL database, instead of the SQLite file in the data folder."
    )
    model_cache: AbsolutePath = Field(
        default_factory=user_folders.model_folder,
        description="Where downloaded models are kept. Default: the user's cache folder.",
    )
    provider: Literal["local", "azure"] = Field(
        "local", description="`azure` puts the index in Azure AI Search, and embeds with Azure OpenAI."
    )
    embedding_model: str | None = Field(
        None, description="A fastembed model, one at --embedding-url, or `default`. Default: the store's."
    )
    embedding_url: WebAddress | None = Field(
        None, description="An OpenAI-compatible endpoint, ending in /v1."
    )
    embedding_api_key: SecretStr | None = Field(None, description="That endpoint's key.")
    embedding_dimensions: int | None = Field(
        None, ge=2, description="The length of vector to ask an endpoint for. Default: the model's own."
    )
    language: Language | None = Field(
        None,
        description="The language of keyword search. Default: the store's, or english.",
    )
    model_path: AbsolutePath | None = Field(
        None, description="A copy of the model (its folder or ONNX file), for offline use."
    )
    fusion: Literal["blend", "rrf"] = Field("blend", description="How keyword and vector scores combine.")
    rerank: bool = Field(
        False,
        description="Reorder the best hits with a cross-encoder. Slow, and often no better.",
    )
    rerank_model_path: AbsolutePath | None = Field(None, description="A copy of that model, for offline use.")
    watch: bool = Field(True, description="Keep the index current as files change. `index` needs the flag.")
    poll: bool = Field(False, description="Look for changes every few seconds instead of waiting for events.")
    rescan_seconds: float = Field(
        30, ge=0.1, description="Seconds between full comparisons of the folders with the index."
    )
    toolsets: Names = Field(["default"], description="The toolsets to offer, separated by commas.")
    read_only: bool = Field(False, description="Offer no tool that writes.")
    max_reply_tokens: int | None = Field(
        None,
        ge=MIN_REPLY_TOKENS,
        description="The most tokens that a tool's reply may have. Default: 10,000; no limit in an "
        "original's toolset.",
    )
    max_monitor_seconds: float = Field(3600, gt=0, description="The longest that a monitoring tool may run.")
    author: str = Field(
        default_factory=_user_name,
        pattern=AUTHOR_NAME,
        description="Who changes made without a token are by. Default: the user's login name.",
    )
    idle_minutes: float = Field(
        30,
        gt=0,
        le=100_000,
        description="Minutes without a change after which an author's work gets a snapshot.",
    )
    allow_secrets: bool = Field(
        False, description="Store and show records even if they hold a password, a key or a token."
    )
    host: str = Field("127.0.0.1", description="The address that `serve` listens on.")
    port: int = Field(5290, ge=0, le=65535, description="The port that `serve` listens on.")
    allowed_hosts: Names = Field(
        [], description="Names besides localhost by which clients may reach `serve`, separated by commas."
    )
    allow_anonymous: bool = Field(False, description="Let `serve` listen beyond loopback with no token.")
    rate_limit: int = Field(
        12_000,
        ge=0,
        description="Requests a minute that `serve` allows each token or address; 0 for no limit.",
    )
    url: WebAddress | None = Field(None, description="A gateway, to pass every call to.")
    token: SecretStr | None = Field(None, description="The token for that gateway.")
    ca_file: AbsolutePath | None = Field(
        None, description="A private CA's certificate, for that gateway or for git remotes."
    )
    qdrant_url: WebAddress | None = Field(None, description="A Qdrant server, instead of the embedded index.")
    qdrant_api_key: SecretStr | None = Field(None, description="That server's API key.")
    qdrant_timeout: float = Field(3, gt=0, description="Seconds that a search or write waits for Qdrant.")
    qdrant_shards: int | None = Field(None, ge=1, description="Shards of a new collection, on a cluster.")
    qdrant_replicas: int | None = Field(None, ge=1, description="Copies of each shard of a new collection.")
    azure_search_endpoint: WebAddress | None = Field(
        None, description="Such as https://NAME.search.windows.net."
    )
    azure_search_key: SecretStr | None = Field(None, description="That service's admin key.")
    azure_search_index: str = Field("lorebank", description="How the names of our indexes there begin.")
    azure_openai_endpoint: WebAddress | None = Field(
        None, description="Such as https://NAME.openai.azure.com."
    )
    azure_openai_key: SecretStr | None = Field(None, description="That service's key.")
    azure_openai_deployment: str | None = Field(
        None, description="Its embedding deployment. Default: the store's, or text-embedding-3-small."
    )
    redis_url: RedisAddress | None = Field(
        None, description="A Redis server. With it, files are left to `indexer` and `worker`."
    )
    namespace: str = Field(
        "lorebank",
        pattern=r"^[A-Za-z0-9_-]{1,60}$",
        description="The stack's key prefix in Redis, where stacks share one.",
    )
    health_file: AbsolutePath | None = Field(
        None, description="A file that `indexer`, `worker` and `mirror` touch for as long as they work."
    )
    log_format: Literal["text", "json"] = Field("text", description="The form of the log, on stderr.")
    debug: bool = Field(False, description="Log more, and offer `get_index_status`.")

    @property
    def goes_by_login(self) -> bool:
        """Whether no author's name was chosen."""
        return "author" not in self.model_fields_set or self.author == NO_NAME

    @property
    def login(self) -> str:
        return self.author if self.goes_by_login else _user_name()

    @property
    def mirror_folder(self) -> Path:
        """The folder for the mirrored clones when no DIR is given."""
        return self.data_dir / "mirrors"

    @property
    def store_label(self) -> str:
        """Where the store is, as it may be shown."""
        url = secret_of(self.database_url)
        return without_secrets(url) if url else str(self.data_dir)

    @property
    def is_transient(self) -> bool:
        """Whether what is stored ends with the container."""
        return not self.database_url and is_transient(self.data_dir)


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def variable_of(name: str) -> str:
    return ENV_PREFIX + name.upper()


def spellings_of(name: str) -> str:
    return f"{flag_of(name)} ({variable_of(name)})"


def secret_of(secret: SecretStr | None) -> str | None:
    return (secret.get_secret_value().strip() or None) if secret else None


def config_path(environment: Mapping[str, str] = os.environ) -> Path:
    """The config file that an environment names, or else ours does, or else the user's."""
    if chosen := environment.get(CONFIG_VARIABLE) or os.environ.get(CONFIG_VARIABLE):
        return _absolute(Path(chosen))
    return user_folders.config_file()


def read_config(path: Path) -> dict[str, Any]:
    try:
        values = {} if path.is_char_device() else tomllib.loads(read_text(path))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError, UnreadableFileError) as error:
        raise InvalidInputError(f"Cannot read the config file {path}: {error}") from error
    values = {key.replace("-", "_"): value for key, value in values.items() if value != ""}
    if unknown := sorted(values.keys() - Settings.model_fields.keys()):
        raise InvalidInputError(
            f"Unknown setting in {path}: {', '.join(unknown)}. Remove it with `lorebank config unset`."
        )
    return values


def variables_in(environment: Mapping[str, str]) -> dict[str, str]:
    """The settings that an environment has, by name. Case does not matter, and an empty variable is unset."""
    given = {variable.upper(): value for variable, value in environment.items() if value}
    return {name: given[variable_of(name)] for name in Settings.model_fields if variable_of(name) in given}


def merge_settings(
    flags: dict[str, Any], environment: Mapping[str, str], fallbacks: dict[str, Any] | None = None
) -> Settings:
    """The one order of precedence: a flag, a LOREBANK_ variable, a fallback, the config file.

    Fallbacks are what the variables and files of the products that Lorebank replaces say.
    """
    return checked_settings(
        read_config(config_path(environment)) | (fallbacks or {}) | variables_in(environment) | flags
    )


def load_settings(flags: dict[str, Any], fallbacks: dict[str, Any] | None = None) -> Settings:
    """This process's settings, checked against each other."""
    _unset_placeholders()
    settings = merge_settings(flags, os.environ, fallbacks)
    if settings.provider == "azure" and not (settings.azure_search_endpoint and settings.azure_search_key):
        needed = ["azure_search_endpoint", "azure_search_key"]
        if not settings.embedding_model:
            needed += ["azure_openai_endpoint", "azure_openai_key"]
        missing = ", ".join(spellings_of(name) for name in needed if not getattr(settings, name))
        raise InvalidInputError(f"--provider azure needs {missing}.")
    if settings.redis_url and not (settings.qdrant_url or settings.provider == "azure"):
        raise InvalidInputError(
            "--redis-url needs --qdrant-url (LOREBANK_QDRANT_URL): workers cannot reach the embedded index."
        )
    return _with_writable_folders(settings)


def placeholder_for(variable: str) -> str:
    """What Cline replaces with a variable's value in a server's entry."""
    return f"${{env:{variable}}}"


def _unset_placeholders() -> None:
    """Cline leaves the placeholder of a variable that it lacks, which would pass for a key or a proxy."""
    for variable in [name for name, value in os.environ.items() if value == placeholder_for(name)]:
        del os.environ[variable]


def _with_writable_folders(settings: Settings) -> Settings:
    moved: dict[str, Path] = {}
    if (data_dir := writable_data_dir(settings.data_dir)) != settings.data_dir:
        moved["data_dir"] = data_dir
    if "model_cache" not in settings.model_fields_set and not user_folders.can_be_made(settings.model_cache):
        moved["model_cache"] = data_dir / "models"
    return settings.model_copy(update=moved)


def checked_settings(values: dict[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        # The offending value is left out: it may be a key.
        problems = [
            f"{spellings_of(str(problem['loc'][0]))}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        ]
        elsewhere = f" It may be in {config_path()}." if os.path.isfile(config_path()) else ""
        raise InvalidInputError(f"Wrong setting {'; '.join(problems)}.{elsewhere}") from error
