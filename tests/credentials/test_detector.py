"""All credentials here are made up."""

import base64

import pytest

from lorebank_core.credentials.detector import find_secret

KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
KEY_BODY = base64.b64encode(bytes(range(48))).decode()
PREFIXES = {
    "AKIA": 8,
    "ghp_": 18,
    "github_pat_": 30,
    "glpat-": 10,
    "xoxb-12345678-": 5,
    "sk_live_": 10,
    "sk-": 24,
    "sk-ant-": 20,
    "AIza": 18,
    "npm_": 18,
    "pypi-AgE": 25,
    "hf_": 17,
}


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


JWT = ".".join(map(encoded, [b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"ann"}', bytes(range(32))]))


@pytest.mark.parametrize(
    "text",
    [
        "DATABASE_URL=postgres://app:tr0ub4dor@db.internal.acme.io:5432/shop",
        "postgres://app:tr0ub4dor@host",
        "postgres://app:tr0ub4dor@localhost/shop",
        "postgres://postgres:postgres@db.acme.io/shop",
        "smtp://ann@acme.io:Xk92mQpLr7@smtp.acme.io:587",
        "postgres://app:$uperS3cret9@db.acme.io/shop",
        "redis://:p%40ss-w0rd@cache.acme.io",
        "`https://ann:a@b9Qz@git.acme.io/shop.git`",
        "jdbc:postgresql://db.acme.io:5432/shop?user=app&password=tr0ub4dor",
        "sqlserver://db.acme.io;user=app;Password=tr0ub4dor;encrypt=true",
        f"Authorization: Bearer {JWT}",
        *(f"key={prefix}{'A1' * length}" for prefix, length in PREFIXES.items()),
        f"{KEY_HEADER}\n{KEY_BODY}",
        f'"{KEY_HEADER}\\n{KEY_BODY}\\n"',
        f"> {KEY_HEADER}\n> Proc-Type: 4,ENCRYPTED\n> DEK-Info: AES-128-CBC,00FF\n>\n> {KEY_BODY}",
    ],
)
def test_a_credential_is_found(text):
    assert find_secret(text)


@pytest.mark.parametrize(
    "text",
    [
        f"The file must begin with {KEY_HEADER} followed by base64 lines.",
        f"{KEY_HEADER}\n...\n-----END RSA PRIVATE KEY-----",
        f"{KEY_HEADER}\nYOUR_KEY_GOES_HERE",
        "postgres://user:password@host:5432/db",
        "postgres://app:<password>@db.acme.io, or postgres://app:${DB_PASSWORD}@db.acme.io",
        "postgres://app:$PGPASSWORD@db.acme.io and mysql://app:****@db.acme.io",
        "https://oauth2:YOUR_GITLAB_TOKEN@git.acme.io, amqp://app:{{password}}@mq.acme.io",
        "postgres://postgres:postgres@localhost:5432/shop",
        "amqp://guest:guest@127.0.0.1 and mysql://root:root@db/shop and postgres://shop:shop@localhost",
        "git@github.com:acme/shop.git, ssh://git@github.com:22/acme and https://acme.io:8443/a@b",
        "Open http://localhost:3000, then mail ann@acme.io",
        "https://acme.io/reset?password=${NEW}",
        f"The task-{'A1' * 24} and the disk_live_{'A1' * 10}",
        "uses: docker://alpine:3.19@sha256:c5b1261d6d3e43071626931fc004f70149baeba2",
        "http://localhost:3000?email=ann@example.com",
        "Use jdbc:postgresql://localhost/app?user=postgres&password=postgres.",
        "jdbc:mysql://db.acme.io/app?password=${DB_PASSWORD}, from the vault",
        "<postgres://postgres:postgres@127.0.0.1> or postgres://test:testpass@localhost/db",
        "postgres://app:PGPASSWORD@host/db",
        "A JWT starts with eyJhbGciOiJIUzI1NiJ9 and has three parts.",
        JWT.rpartition(".")[0] + ".SIGNATURE",
    ],
)
def test_a_mention_a_placeholder_or_a_local_default_is_none(text):
    assert find_secret(text) is None
