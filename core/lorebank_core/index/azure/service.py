"""The REST calls for one index in Azure AI Search: creating it, searching it and writing to it."""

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
"""The most bytes in one batch: half of the service's limit."""
_MAX_ATTEMPTS = 6
_TRANSIENT_STATUSES = (409, 422, 429, 503)


class SearchService:
    """The client for one index. It creates the index on first use, and again if it is lost."""

    def __init__(self, api: WebApi, name: str, dimensions: int) -> None:
        self.api = api
        self._name = name
        self._path = f"indexes('{name}')"
        self._dimensions = dimensions
        self._checking = threading.Lock()
        self._is_checked = False

    def search(self, request: dict[str, Any]) -> dict[str, Any]:
        return self._call_on_documents("search.post.search", request, _READ_SECONDS)

    def write(self, actions: Sequence[Document]) -> None:
        """Uploads or deletes documents. They are applied in any order, so no two may have the same key."""
        for batch in _batches(actions):
            for attempt in range(_MAX_ATTEMPTS):
                time.sleep(back_off(attempt))
                answer = self._call_on_documents(
                    "search.index", {"value": list(batch.values())}, _WRITE_SECONDS
                )
                failures = [item for item in answer["value"] if not item["status"]]
                if not failures:
                    break
                permanent = [item for item in failures if item["statusCode"] not in _TRANSIENT_STATUSES]
                worst = permanent[0] if permanent else failures[0]
                detail = f"{worst['statusCode']}: {self.api.scrubbed(worst.get('errorMessage') or '')}"
                if permanent:
                    raise RefusedError(f"{self.api.label} refused a document ({detail}).")
                batch = {item["key"]: batch[item["key"]] for item in failures}
            else:
                raise IndexUnavailableError(f"{self.api.label} is too busy to take a write ({detail}).")

    def drop(self) -> None:
        if self._exists():
            self._call("DELETE", self._path)

    def _call_on_documents(self, operation: str, body: object, seconds: float) -> dict[str, Any]:
        """Calls an operation on the index's documents, and once more if the index had gone missing."""
        for _ in range(2):
            self._ensure_index()
            answer = self._call("POST", f"{self._path}/docs/{operation}", body, seconds)
            if isinstance(answer, dict) and isinstance(answer.get("value"), list):
                return answer
            self._is_checked = False
        raise self._unusable_answer()

    def _ensure_index(self) -> None:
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
                        f"The index cannot be created. {error} Check --azure-search-endpoint, and the quota."
                    ) from error
            self._is_checked = True

    def _exists(self) -> bool:
        """Whether the index exists. Raises if one of that name is not ours."""
        if (found := self._call("GET", self._path)) is None:
            return False
        if not isinstance(found, dict) or "fields" not in found:
            raise self._unusable_answer()
        fields = {field["name"]: field for field in found["fields"]}
        if PAYLOAD not in fields or fields.get(DENSE, {}).get("dimensions") != self._dimensions:
            raise IndexUnavailableError(
                f"The index {self._name} in {self.api.label} is not one that Lorebank made for "
                f"{self._dimensions} dimensions, and was left untouched. Choose another --azure-search-index."
            )
        return True

    def _call(self, method: str, path: str, body: object = None, seconds: float = _READ_SECONDS) -> Any:
        """Makes a request. Returns None for a 404."""
        try:
            return self.api.call(method, path, body, seconds=seconds)
        except RejectionError as error:
            if error.status == 404:
                return None
            raise RefusedError(str(error)) from error

    def _unusable_answer(self) -> IndexUnavailableError:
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
