"""The index on a Qdrant server or cluster.

A server's IDF is per shard, covers every project and counts deleted points, so it only picks the keyword
candidates. The counts for ranking come from a copy of each point's terms in an indexed payload field.
"""

from lorebank_core.embedding.model_files import switch_off_telemetry

# qdrant-client imports onnxruntime.
switch_off_telemetry()
