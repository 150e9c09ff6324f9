"""Looking a model up by name in fastembed's catalogue."""

import difflib
from pathlib import Path

from lorebank_core.embedding import model_files
from lorebank_core.embedding.local import LocalEmbedder
from lorebank_core.errors import InvalidInputError


def fastembed_model(name: str, cache: Path, path: Path | None) -> LocalEmbedder:
    model_files.switch_off_telemetry()
    from fastembed import TextEmbedding

    known = {each["model"].lower(): each for each in TextEmbedding.list_supported_models()}
    key = name.lower()
    found = known.get(key)
    if not found:
        similar = [each for each in known if key in each] or difflib.get_close_matches(key, known)
        suggestions = " or ".join(known[each]["model"] for each in similar[:3])
        guess = f" Did you mean {suggestions}?" if similar else ""
        raise InvalidInputError(
            f"fastembed has no model {name[:100]!r}.{guess} For a model on a server, add --embedding-url."
        )
    hub = model_files.HubModel(
        name=found["model"].replace("/", "--"),
        repository=found["sources"]["hf"],
        revision="main",
        weights=found["model_file"],
        more_weights=tuple(found["additional_files"]),
    )
    return LocalEmbedder(found["model"], found["dim"], hub, cache, path)
