"""All credentials here are made up."""

import base64
import time

import pytest

from lorebank_core.credentials.detector import find_secret, redacted
from tests.support.secret_sets import SETS, altered, filled, missed, samples

HALVES = sorted(each.parent.name for each in SETS.glob("*/forms.jsonl"))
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


@pytest.mark.parametrize("half", HALVES)
def test_nine_secrets_in_ten_are_hidden(half):
    names = missed(half, redacted)
    assert len(names) <= 0.1 * len(samples(half, "forms")), set(names)


@pytest.mark.parametrize("half", HALVES)
def test_at_most_three_lookalikes_in_a_hundred_are_altered(half):
    names = altered(half, redacted)
    assert len(names) <= 0.03 * len(samples(half, "lookalikes")), set(names)


def test_no_form_that_the_rules_were_written_for_is_lost():
    assert not missed("tuning", redacted)
    assert not altered("tuning", redacted)


@pytest.mark.parametrize("half", HALVES)
def test_what_is_refused_is_what_is_redacted_and_the_result_passes_with_all_its_lines(half):
    for name, form in samples(half, "forms") + samples(half, "lookalikes"):
        text = form.replace("«", "").replace("»", "")
        result = redacted(text)
        assert (find_secret(text) is None) == (result == text), name
        assert find_secret(result) is None, name
        assert result.count("\n") == text.count("\n"), name


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_key_keeps_its_lines_and_without_its_last_one_spares_the_prose_after_it(end):
    lines = ["İİ", f"  {KEY_HEADER}", f"  {KEY_BODY}", f"  {KEY_BODY}", "", "Then restart it."]
    assert redacted(end.join(lines)).split(end) == [*lines[:2], "  [redacted]", "  ", *lines[4:]]


def test_an_embedded_image_stays():
    image = filled("![plan](data:image/jpeg;base64,{b64:100000}/EAAB{b64:100000})")
    assert redacted(image) == image


@pytest.mark.parametrize(
    "unit",
    [
        "key=", "key=!", "password ", 'password="', "password is ", "a1", "sk-", "eyJaaaaaaaaa.", "://a:",
        "mysql ", "login a/", "|key|a1b2\n", "<password>", f"{KEY_HEADER}\n", " ", "user\n", "pw=Xy1!abcd\n",
        "kind: Secret\ndata:\n", "cookie: sess=", '"A1',
    ],
)  # fmt: skip
def test_time_grows_in_step_with_a_hostile_text(unit):
    def seconds(size):
        began = time.process_time()
        redacted(unit * (size // len(unit)))
        return time.process_time() - began

    assert seconds(160_000) < 24 * seconds(20_000) + 0.2
