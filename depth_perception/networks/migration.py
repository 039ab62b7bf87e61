"""The tensors of a model or checkpoint in format 1, as format 2 has them."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from depth_perception.networks.out_of_distribution import NO_NOVELTY, SIGMA_TERMS


def upgrade_tensors(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Format 1 called the out-of-distribution head `doubt`, and calibrated neither sizes nor outdoors.

    Tensors of format 2 pass unchanged.
    """
    upgraded = {}
    for old_name, tensor in tensors.items():
        name = old_name.replace("doubt.", "ood_head.")
        if old_name.endswith("doubt.sigma_terms"):
            tensor = functional.pad(tensor, (0, SIGMA_TERMS - len(tensor)))
            upgraded[name.replace("sigma_terms", "outdoor_novelty")] = torch.tensor([NO_NOVELTY])
        upgraded[name] = tensor
    return upgraded
