"""The built-in model: all-MiniLM-L6-v2, quantised to int8, run by fastembed."""

from pathlib import Path

from lorebank_core.embedding.local import LocalEmbedder
from lorebank_core.embedding.model_files import HubModel

MINILM = HubModel(
    name="all-MiniLM-L6-v2-int8",
    repository="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    weights="onnx/model_quantized.onnx",
)
DIMENSIONS = 384


class MiniLM(LocalEmbedder):
    """The default Embedder. It registers the int8 weights with fastembed as a custom model."""

    # The length that the model was tuned for; its own files say 128 in one place and 512 in another.
    window_tokens = 256

    def __init__(self, cache: Path, path: Path | None = None) -> None:
        super().__init__(MINILM.name, DIMENSIONS, MINILM, cache, path)

    def fastembed_name(self) -> str:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        name = f"lorebank/{MINILM.name}"
        if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                name, PoolingType.MEAN, True, ModelSource(hf=MINILM.repository), DIMENSIONS, MINILM.weights
            )
        return name
