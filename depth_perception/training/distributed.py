"""The processes that `torchrun` started, each with its own samples; or this one alone."""

import os

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from depth_perception.inference.devices import uses_cuda


def process_rank() -> int:
    return int(os.environ.get("RANK", 0))


class DistributedContext:
    def __init__(self, device: str) -> None:
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", 1)), process_rank()
        self.device = torch.device("cpu")
        if uses_cuda(device, torch.cuda.is_available):
            self.device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(self.device)
        if self.size > 1:
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")

    def wrap(self, module: nn.Module) -> nn.Module:
        """The module with its gradients averaged over the processes. Freeze parameters first."""
        if self.size == 1:
            return module
        # Some tasks train one part of a network at a time.
        return DistributedDataParallel(module, find_unused_parameters=True)

    def close(self) -> None:
        if self.size > 1:
            # A process that ends just after its last message can abort, and torchrun then ends all.
            distributed.barrier()
            distributed.destroy_process_group()
