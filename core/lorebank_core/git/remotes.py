"""The addresses of remotes."""

import re

_URL = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:]{2,}):)/*(.+)", re.IGNORECASE
)


def plain_remote(url: str) -> str:
    """One spelling for SSH and HTTPS addresses, without any password: `github.com/acme/shop`."""
    url = url.strip().rstrip("/").removesuffix(".git")
    match = _URL.fullmatch(url)
    return f"{match[1] or match[2]}/{match[3]}".lower() if match else url
