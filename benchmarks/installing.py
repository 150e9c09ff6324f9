"""Each peer in an environment of its own, with the same MiniLM that Lorebank uses (fp32: they need it)."""

import shutil
import subprocess
import sys
from pathlib import Path

from lorebank_core.embedding import model_files
from lorebank_core.embedding.minilm import MINILM

PACKAGES = {
    "basic-memory": ["basic-memory==0.24.1"],
    "memsearch": ["memsearch[onnx]==0.4.23", "tokenizers<1"],
    "mcp-server-qdrant": ["mcp-server-qdrant==0.8.1"],
    "mcp-memory-service": ["mcp-memory-service[sqlite]==12.4.0", "tokenizers<1"],
}


def install(work: Path, name: str, python: str) -> Path:
    """The environment's bin folder. `python` must be 3.12, and able to load SQLite extensions."""
    environment = work / "peers" / name
    if not (environment / "ready").exists():
        uv = shutil.which("uv") or str(Path(sys.executable).with_name("uv"))
        subprocess.run([uv, "venv", "-q", "--clear", "--python", python, environment], check=True)
        options = ["-q", "--compile-bytecode", "--python", environment / "bin/python"]
        subprocess.run([uv, "pip", "install", *options, *PACKAGES[name]], check=True)
        (environment / "ready").touch()
    return environment / "bin"


def full_precision_model(work: Path) -> Path:
    """A folder with model.onnx and the tokenizer, under the name by which fastembed finds it."""
    folder = work / "models" / "fast-all-MiniLM-L6-v2"
    if not (folder / "model.onnx").exists():
        model = model_files.HubModel(folder.name, MINILM.repository, MINILM.revision, "onnx/model.onnx")
        model_files.download(model, folder.parent)
        (folder / "onnx/model.onnx").rename(folder / "model.onnx")
    return folder
