"""What `train` may do with the folder that it is given. It never replaces a model."""

import os
from pathlib import Path

from depth_perception.errors import OutputError
from depth_perception.networks.files import load_header
from depth_perception.training.trainer import CHECKPOINT_FILE, MODEL_FILE


def holds_finished_run(folder: Path) -> bool:
    """False if there is training to do. Raises if that would replace a model."""
    model, checkpoint = folder / MODEL_FILE, folder / CHECKPOINT_FILE
    models = [path for path in (model, model.with_suffix(".onnx")) if os.path.lexists(path)]
    if not models:
        return False
    saved = load_header(checkpoint) if checkpoint.exists() else {"recipe": {}, "step": None}
    # Without a fingerprint of its data, a finished run cannot be told from another.
    if model.exists() and "data" in saved["recipe"] and saved["step"] == saved["recipe"]["steps"]:
        return True
    raise OutputError(f"{models[0]} exists, and train replaces no model: choose another --out")
