"""A stand-in for a Qdrant server: the REST calls that Lorebank makes, over qdrant-client's local engine.

Usage: qdrant.py HOST PORT FOLDER. It has no payload indexes, shards or concurrency, and is slow.
"""

import os
import sys
import warnings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import uvicorn
from pydantic_core import to_jsonable_python
from qdrant_client import models
from qdrant_client.local.qdrant_local import QdrantLocal
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

NO_CLUSTER = {"peer_id": 0, "shard_count": 1, "local_shards": [], "remote_shards": [], "shard_transfers": []}
DONE = {"operation_id": 0, "status": "completed"}


def build_app(engine, api_key):
    def create(name, body):
        request = models.CreateCollection(**body)
        return engine.create_collection(name, request.vectors, sparse_vectors_config=request.sparse_vectors)

    def scroll(name, body):
        request = models.ScrollRequest(**body)
        points, following = engine.scroll(
            name,
            request.filter,
            request.limit,
            offset=request.offset,
            with_payload=request.with_payload,
            with_vectors=request.with_vector,
        )
        return {"points": points, "next_page_offset": following}

    def retrieve(name, body):
        request = models.PointRequest(**body)
        return engine.retrieve(name, request.ids, request.with_payload, request.with_vector)

    calls = {
        "GET /readyz": lambda name, body: "a stand-in, not Qdrant",
        "GET /collections": lambda name, body: engine.get_collections(),
        "GET /collections/{name}/exists": lambda name, body: {"exists": engine.collection_exists(name)},
        "GET /collections/{name}": lambda name, body: engine.get_collection(name),
        "GET /collections/{name}/cluster": lambda name, body: NO_CLUSTER,
        "PUT /collections/{name}": create,
        "PATCH /collections/{name}": lambda name, body: engine.collection_exists(name),
        "DELETE /collections/{name}": lambda name, body: engine.delete_collection(name),
        "PUT /collections/{name}/index": lambda name, body: DONE,
        "POST /collections/{name}/points": retrieve,
        "POST /collections/{name}/points/scroll": scroll,
        "POST /collections/{name}/points/count": lambda name, body: engine.count(
            name, models.CountRequest(**body).filter
        ),
        "POST /collections/{name}/points/batch": lambda name, body: engine.batch_update_points(
            name, models.UpdateOperations(**body).operations
        ),
        "POST /collections/{name}/points/query/batch": lambda name, body: engine.query_batch_points(
            name, models.QueryRequestBatch(**body).searches
        ),
    }

    def route(spec, call):
        # Async on purpose: the engine then gets one request at a time.
        async def endpoint(request):
            if api_key and request.url.path != "/readyz" and request.headers.get("api-key") != api_key:
                return JSONResponse({"status": {"error": "Invalid API key"}}, 401)
            try:
                body = await request.json() if await request.body() else {}
                result = call(request.path_params.get("name"), body)
            except ValueError as error:
                status = 404 if "not found" in str(error) else 409 if "already exists" in str(error) else 400
                return JSONResponse({"status": {"error": str(error)}}, status)
            return JSONResponse({"result": to_jsonable_python(result), "status": "ok", "time": 0})

        method, path = spec.split()
        return Route(path, endpoint, methods=[method])

    return Starlette(routes=[route(spec, call) for spec, call in calls.items()])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    host, port, folder = sys.argv[1:]
    print("This is a STAND-IN for Qdrant, for tests only.", file=sys.stderr)  # noqa: T201
    app = build_app(QdrantLocal(folder), os.environ.get("QDRANT__SERVICE__API_KEY"))
    uvicorn.run(app, host=host, port=int(port), log_level="warning", timeout_graceful_shutdown=1)
