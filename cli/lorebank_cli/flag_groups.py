"""The settings in groups, by what they act on. A command takes the flags of the groups that it names."""

LOG = ("debug", "log_format")
"""The logging flags, which every command with settings takes."""
STORE = ("data_dir", "database_url")
FOLDERS = ("source_path", "exclude", "git_remote")
SOURCES = (*FOLDERS, "commits", "conversations", "conversation_path", "host_root")
WATCHING = ("watch", "poll", "rescan_seconds")
MIRRORING = ("git_token_file", "git_ssh_key_file", "git_known_hosts_file", "mirror_seconds")
INDEX = (
    *("provider", "qdrant_url", "qdrant_api_key", "qdrant_timeout", "qdrant_shards", "qdrant_replicas"),
    *("azure_search_endpoint", "azure_search_key", "azure_search_index"),
    *("azure_openai_endpoint", "azure_openai_key"),
)
EMBEDDER = ("model_cache", "model_path", "embedding_url", "embedding_api_key")
"""The flags that say where the model is. A worker learns which model to use from the gateway."""
MODEL = (*EMBEDDER, "embedding_model", "embedding_dimensions", "azure_openai_deployment", "language")
RANKING = ("fusion", "rerank", "rerank_model_path")
QUEUE = ("redis_url", "namespace")
WRITING = ("author", "idle_minutes", "allow_secrets")
TOOLS = ("project", "toolsets", "read_only", "max_reply_tokens")
LISTENING = ("host", "port", "allowed_hosts", "allow_anonymous", "rate_limit")
SERVER = ("url", "token", "ca_file")

ENGINE = (*STORE, *INDEX, *MODEL, *QUEUE)
"""The flags needed to open a store with its index."""
_SERVING = (*ENGINE, *SOURCES, *WATCHING, *RANKING, *WRITING, *TOOLS)
# A hook reads `hooks` in its client's entry.
_BESIDE_A_CLIENT = ("max_monitor_seconds", "hooks")
STDIO = (*_SERVING, *_BESIDE_A_CLIENT)
BRIDGE = (*SERVER, *TOOLS, *_BESIDE_A_CLIENT, "conversations", "conversation_path", "rescan_seconds")
GATEWAY = (*_SERVING, *LISTENING, *MIRRORING, "ca_file")

OF_THIS_MACHINE = ("directory", "source_path", *STORE)
"""The settings that, given as a flag, override a server's address from anywhere else."""
