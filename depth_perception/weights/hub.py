"""The Hugging Face hub, as a source of weights."""

import hashlib
import os
from pathlib import Path


def quieten_hub() -> None:
    """Call before the hub's client is imported: no usage data, and no line for each retry."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # For a model with pickled weights, transformers would ask a service to convert and publish them.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"


def discard_damaged(hub_id: str) -> None:
    """Remove cached files that differ from their checksum, so that the client fetches them again."""
    from huggingface_hub import constants

    cached = Path(constants.HF_HUB_CACHE, f"models--{hub_id.replace('/', '--')}")
    for link in cached.glob("snapshots/*/**/*"):
        if link.is_symlink() and link.is_file() and _is_damaged(blob := link.resolve()):
            blob.unlink()
            link.unlink()


def _is_damaged(blob: Path) -> bool:
    """A large file is named by its SHA-256, and a small one as git names it."""
    git_header = f"blob {blob.stat().st_size}\0".encode()
    digest = {64: hashlib.sha256(), 40: hashlib.sha1(git_header)}.get(len(blob.name))
    if digest is None:
        return False
    with blob.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest() != blob.name
