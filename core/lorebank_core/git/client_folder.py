"""Describing the folder that a client works in."""

import os

from lorebank_core.git.checkout import holds_home, project_checkout_around
from lorebank_core.system.container import is_container
from lorebank_core.system.real_paths import real_path
from lorebank_core.values.client_folder import ClientFolder


def describe_folder(path: str) -> ClientFolder:
    """What git says of a folder on this machine. Of one that is not here, only the path is known."""
    real = real_path(path)
    checkout = project_checkout_around(real) if os.path.isabs(path) and os.path.exists(path) else None
    if checkout is None:
        return ClientFolder(path, is_home=holds_home(real))
    return ClientFolder(
        path=str(real),
        root=str(checkout.root),
        repository_name=checkout.repository_name,
        remote=checkout.remote(),
        branch=checkout.branch(),
        commit=checkout.commit(),
        clone=checkout.repository_id(),
    )


def working_directory() -> str | None:
    """The folder of the client that started this process, as far as the environment tells."""
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return named
    try:
        here = os.getcwd()
    except OSError:
        return None
    # A container starts in its root, and `docker run -e PWD` passes the client's folder on.
    return os.environ.get("PWD", here) if is_container() and here == "/" else here
