"""The owner's secret, by which a gateway tells whoever runs it from anybody else who can reach its port.

It is a file in the data folder that only they can read, and it is in no backup. Deleting the file ends it.
"""

import hashlib
import os
import secrets
from pathlib import Path

from lorebank_core.errors import StoreUnavailableError
from lorebank_core.system.file_lock import held

PREFIX = "lorebank_owner_"
FINGERPRINT_HEADER = "Lorebank-Owner-Fingerprint"
"""The header that a gateway sends with /health, so that no secret goes to a gateway of another store."""


def read_owner_secret(data_dir: Path) -> str | None:
    try:
        return _file_in(data_dir).read_text(encoding="ascii").strip() or None
    except (OSError, UnicodeError):
        return None


def ensure_owner_secret(data_dir: Path) -> str:
    if secret := read_owner_secret(data_dir):
        return secret
    from lorebank_core.system.atomic_write import atomic_write

    path = _file_in(data_dir)
    try:
        # Replicas that start together must agree on one.
        with held(Path(f"{path}.lock"), mode=0o600):
            if secret := read_owner_secret(data_dir):
                return secret
            with atomic_write(path) as draft:
                draft.write_text(secret := PREFIX + secrets.token_hex(24), encoding="ascii")
    except OSError as error:
        raise StoreUnavailableError(
            f"Cannot write the owner's secret to {path}: {error.strerror}."
        ) from error
    return secret


def fingerprint_of(secret: str) -> str:
    return hashlib.sha256(f"fingerprint {secret}".encode(errors="replace")).hexdigest()[:16]


def _file_in(data_dir: Path) -> Path:
    """Returns this user's secret file. Users who share a volume cannot read each other's, so each has one."""
    return data_dir / (f"owner-secret-{os.getuid()}" if hasattr(os, "getuid") else "owner-secret")
