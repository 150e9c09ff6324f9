"""A Qdrant server or cluster behind the Index seam."""

from lorebank_core.embedding.model_files import switch_off_telemetry

# qdrant-client imports onnxruntime.
switch_off_telemetry()
