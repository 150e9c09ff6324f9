"""An index is named by all that its contents depend on, so that two makes of it never mix."""

import re

from lorebank_core.search.analyser import ANALYSER_VERSION


def index_name(store_id: str, model: str) -> str:
    return f"lorebank-{store_id}-{index_make(model)}"


def index_make(model: str) -> str:
    return f"{re.sub('[^a-z0-9]+', '-', model.lower())}-a{ANALYSER_VERSION}"
