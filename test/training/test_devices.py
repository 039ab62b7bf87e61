import contextlib

import numpy as np
import pytest
import torch

from depth_perception.reconstruction.config import METHODS
from depth_perception.training.config import NETWORKS, TrainConfig
from depth_perception.training.tasks.registry import create_task


@pytest.mark.parametrize("network", NETWORKS)
def test_no_loss_mixes_in_a_tensor_from_the_cpu(network, rooms, triplets, monkeypatch):
    """torch's `meta` device refuses that as a GPU would. It has no autocast."""
    monkeypatch.setattr(torch, "autocast", lambda *given, **options: contextlib.nullcontext())
    data = [] if network in ("ddrnet", "lapden") else [triplets if network in METHODS else rooms]
    task = create_task(data, TrainConfig(network, size="tiny", batch_size=2, rendered_share=0.0))
    batch = {name: part.to("meta") for name, part in task.batch(np.random.default_rng(0)).items()}
    task.network.to("meta")
    task.helpers.to("meta")
    task.progress = 0.5
    assert all(term.is_meta for term in task.losses(batch).values())
