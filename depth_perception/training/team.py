"""The processes that `torchrun` started, each with its own samples; or this one alone."""

import os

import torch
from torch import distributed, nn

from depth_perception.inference.devices import uses_cuda


class Team:
    def __init__(self, device: str) -> None:
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        self.device = torch.device("cpu")
        if uses_cuda(device, torch.cuda.is_available):
            self.device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(self.device)
        if self.size > 1:
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")

    def average_gradients(self, network: nn.Module) -> None:
        """In one message, at half width: the rounding is far below the gradients' own noise."""
        if self.size == 1:
            return
        gradients = [part.grad for part in network.parameters() if part.grad is not None]
        packed = torch.cat([gradient.flatten().bfloat16() for gradient in gradients])
        distributed.all_reduce(packed)
        parts = (packed / self.size).split([gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view(gradient.shape))

    def disband(self) -> None:
        if self.size > 1:
            # A process that ends just after its last message can abort, and torchrun then ends all.
            distributed.barrier()
            distributed.destroy_process_group()
