"""The index on a Qdrant server or cluster."""

from lorebank_core.embedding.model_files import switch_off_telemetry

# qdrant-client imports onnxruntime.
switch_off_telemetry()
