"""Made-up secrets and look-alikes, model-labelled. A generator fills them in, so no file holds a key.

In a form, the secret stands between « and ». `{hex:32}` stands for so many random characters of an alphabet.
"""

import json
import random
import re
import string
import uuid
from pathlib import Path

SETS = Path(__file__).parents[1] / "credentials"
SEEDS = range(20)

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "alnum": _ALNUM,
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase + string.digits,
    "digits": string.digits,
    "b64": f"{_ALNUM}+/",
    "b64url": f"{_ALNUM}-_",
}
_PLACEHOLDER = re.compile(rf"\{{(?:({'|'.join(_ALPHABETS)}):(\d+)|uuid)\}}")
_TELLING_LENGTH = 6


def filled(template, seed=0):
    chance = random.Random(f"{seed} {template}")

    def fill(match):
        if match[1]:
            return "".join(chance.choices(_ALPHABETS[match[1]], k=int(match[2])))
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))

    return _PLACEHOLDER.sub(fill, template)


def samples(half, kind):
    """Each snippet's name and text, once for each seed."""
    rows = map(json.loads, (SETS / half / f"{kind}.jsonl").read_text(encoding="utf-8").splitlines())
    return [(row["name"], filled(row["text"], seed)) for row in rows for seed in SEEDS]


def is_hidden(form, redact):
    """Whether no six characters in a row are left of the secret, other than those that stand around it."""
    before, secret, after = re.split("[«»]", form)
    result, length = redact(before + secret + after), min(_TELLING_LENGTH, len(secret))
    runs = (secret[at : at + length] for at in range(len(secret) - length + 1))
    return not any(run in result and run not in before + after for run in runs)


def missed(half, redact):
    return [name for name, form in samples(half, "forms") if not is_hidden(form, redact)]


def altered(half, redact):
    return [name for name, text in samples(half, "lookalikes") if redact(text) != text]
