"""A `transformers` model and its image processor, from the hub or a folder."""

import os
import re
from typing import Any

from depth_perception.errors import WeightsError, needs_extra
from depth_perception.weights.hub import discard_damaged, quieten_hub

# Published files lack these, which no prediction passes through.
_UNUSED = re.compile(r"mask_token|fusion_stage\.layers\.0\.residual_layer1")


def load_from_hub(model: str, auto_class: str, setting: str) -> tuple[Any, Any]:
    """The processor and the network. Only safetensors are read, and none of the model's own code."""
    quieten_hub()
    with needs_extra("hub"):
        import timm  # noqa: F401  (transformers finds out too late that some models need it)
        import transformers
    source = os.path.expanduser(model)
    try:
        discard_damaged(source)
        network, report = getattr(transformers, auto_class).from_pretrained(
            source, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # The hub, JSON and safetensors each raise types of their own.
        cause = (str(error) or repr(error)).splitlines()[0]
        raise WeightsError(
            f"{setting} {model}: cannot load it from the hub or a folder: {cause}"
        ) from error
    # transformers fills what a file lacks with random numbers.
    if missing := [key for key in report["missing_keys"] if not _UNUSED.search(key)]:
        raise WeightsError(f"{setting} {model} lacks trained weights, such as {min(missing)}")
    return processor, network.eval()
