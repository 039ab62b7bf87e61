"""Pretrained weights from the Hugging Face hub."""

from safetensors.torch import load_file
from torch import Tensor, nn

from depth_perception.errors import WeightsError
from depth_perception.weights.hub import discard_damaged, quieten_hub


def hub_tensors(hub_id: str) -> dict[str, Tensor]:
    quieten_hub()
    from huggingface_hub import hf_hub_download

    try:
        discard_damaged(hub_id)
        return load_file(hf_hub_download(hub_id, "model.safetensors"))
    except (OSError, ValueError) as error:
        raise WeightsError(
            f"cannot get {hub_id} from huggingface.co ({str(error).splitlines()[0]}): "
            "name another with --pretrained, or start from nothing with --pretrained none"
        ) from error


def load_matching(encoder: nn.Module, hub_id: str) -> None:
    """Take each tensor whose name and shape fit, so that a shallower sibling can serve too."""
    # timm's feature extractors flatten the dots in some names.
    theirs = {name.replace(".", "_"): tensor for name, tensor in hub_tensors(hub_id).items()}
    ours = encoder.state_dict()
    fitting = {
        name: tensor
        for name in ours
        if (tensor := theirs.get(name.replace(".", "_"))) is not None
        and tensor.shape == ours[name].shape
    }
    if len(fitting) < len(ours) / 2:
        raise WeightsError(f"{hub_id} is not a timm model of this network's encoder")
    encoder.load_state_dict(fitting, strict=False)
