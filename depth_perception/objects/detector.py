"""Any object detector that transformers can load."""

import functools
from typing import Any

from depth_perception.frame import Detection
from depth_perception.inference.hub_files import load_from_hub
from depth_perception.utils.arrays import Bytes


def detect(model: str, rgb: Bytes, min_score: float) -> list[Detection]:
    """`model` is a hub id or a folder; it is loaded once."""
    processor, network = load_detector(model)
    import torch

    with torch.inference_mode():
        outputs = network(
            **processor(images=rgb.copy(), return_tensors="pt", input_data_format="channels_last")
        )
    (found,) = processor.post_process_object_detection(
        outputs, threshold=min_score, target_sizes=[rgb.shape[:2]]
    )
    rows = zip(*(found[name].tolist() for name in ("labels", "boxes", "scores")), strict=True)
    return [
        Detection(network.config.id2label[label], tuple(box), score) for label, box, score in rows
    ]


@functools.lru_cache(maxsize=1)
def load_detector(model: str) -> tuple[Any, Any]:
    return load_from_hub(model, "AutoModelForObjectDetection", "objects.detector")
