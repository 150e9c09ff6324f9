"""One index of ours in a search service: making it, and the two calls on its documents."""

import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from lorebank_core.errors import IndexUnavailableError, RefusedError
from lorebank_core.index.azure.documents import PAYLOAD, Document, definition
from lorebank_core.index.protocol import DENSE
from lorebank_core.web_api import RejectionError, WebApi, back_off

API_VERSION = "2024-07-01"

_READ_SECONDS = 10.0
_WRITE_SECONDS = 25.0
_BATCH_DOCUMENTS = 1000
_BATCH_BYTES = 8 << 20
"""Half of the service's limit."""
_MOST_TRIES = 6
_PASSING_ITEM_FAILURES = (409, 422, 429, 503)


class SearchService:
    def __init__(self, api: WebApi, name: str, dimensions: int) -> None:
        self.api = api
        self._name = name
        self._path = f"indexes('{name}')"
        self._dimensions = dimensions
        self._checking = threading.Lock()
        self._is_checked = False

    def search(self, request: dict[str, Any]) -> dict[str, Any]:
        return self._on_documents("search.post.search", request, _READ_SECONDS)

    def write(self, actions: Sequence[Document]) -> None:
        """In any order, so no two may have the same key."""
        for batch in _batches(actions):
            for attempt in range(_MOST_TRIES):
                time.sleep(back_off(attempt))
                answer = self._on_documents("search.index", {"value": list(batch.values())}, _WRITE_SECONDS)
                if not (failures := [item for item in answer["value"] if not item["status"]]):
                    break
                worst = min(failures, key=lambda item: item["statusCode"] in _PASSING_ITEM_FAILURES)
                said = f"{worst['statusCode']}: {self.api.scrubbed(worst.get('errorMessage') or '')}"
                if worst["statusCode"] not in _PASSING_ITEM_FAILURES:
                    raise RefusedError(f"{self.api.label} refused a document ({said}).")
                batch = {item["key"]: batch[item["key"]] for item in failures}
            else:
                raise IndexUnavailableError(f"{self.api.label} is too busy to take a write ({said}).")

    def drop(self) -> None:
        if self._exists():
            self._call("DELETE", self._path)

    def _on_documents(self, operation: str, body: object, seconds: float) -> dict[str, Any]:
        for _ in range(2):
            self._check()
            answer = self._call("POST", f"{self._path}/docs/{operation}", body, seconds)
            if isinstance(answer, dict) and isinstance(answer.get("value"), list):
                return answer
            self._is_checked = False
        raise self._no_search_service()

    def _check(self) -> None:
        if self._is_checked:
            return
        with self._checking:
            if self._is_checked or self._exists():
                self._is_checked = True
                return
            try:
                # POST can only create; PUT would alter an index of the same name.
                self.api.call(
                    "POST", "indexes", definition(self._name, self._dimensions), seconds=_WRITE_SECONDS
                )
            except RejectionError as error:
                if not self._exists():  # Else another process was first.
                    raise IndexUnavailableError(
                        f"The index cannot be made. {error} Check --azure-search-endpoint, and the quota."
                    ) from error
            self._is_checked = True

    def _exists(self) -> bool:
        if (found := self._call("GET", self._path)) is None:
            return False
        if not isinstance(found, dict) or "fields" not in found:
            raise self._no_search_service()
        fields = {field["name"]: field for field in found["fields"]}
        if PAYLOAD not in fields or fields.get(DENSE, {}).get("dimensions") != self._dimensions:
            raise IndexUnavailableError(
                f"The index {self._name} in {self.api.label} is not one that Lorebank made for "
                f"{self._dimensions} dimensions, and was left untouched. Choose another --azure-search-index."
            )
        return True

    def _call(self, method: str, path: str, body: object = None, seconds: float = _READ_SECONDS) -> Any:
        """None for what is not there."""
        try:
            return self.api.call(method, path, body, seconds=seconds)
        except RejectionError as error:
            if error.status == 404:
                return None
            raise RefusedError(str(error)) from error

    def _no_search_service(self) -> IndexUnavailableError:
        return IndexUnavailableError(
            f"{self.api.label} gave no usable answer. Check --azure-search-endpoint."
        )


def _batches(actions: Sequence[Document]) -> Iterator[dict[str, msgspec.Raw]]:
    batch: dict[str, msgspec.Raw] = {}
    size = 0
    for action in actions:
        encoded = msgspec.json.encode(action)
        if batch and (len(batch) == _BATCH_DOCUMENTS or size + len(encoded) > _BATCH_BYTES):
            yield batch
            batch, size = {}, 0
        batch[action["id"]] = msgspec.Raw(encoded)
        size += len(encoded)
    if batch:
        yield batch
