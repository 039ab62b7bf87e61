"""The DINOv2 vision transformer, laid out for CPU training and for an INT8 export.

transformers has the same network. This one fuses the query, key and value products, keeps its
parameter names from release to release, and lets an installed model load with torch alone.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

HUB_IDS = {384: "facebook/dinov2-small", 768: "facebook/dinov2-base", 1024: "facebook/dinov2-large"}
"""By width."""
_HUB_GRID = 37
_POSITION_GRID = 19


class Block(nn.Module):
    """Pre-norm attention and MLP, each with a layer scale."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.drop_rate = 0.0
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)
        self.scale2 = nn.Parameter(torch.ones(width))
        self.head_width = width // heads

    def forward(self, tokens: Tensor) -> Tensor:
        if self.training and self.drop_rate and len(tokens) > 1:
            # Stochastic depth that really skips the work: some samples bypass the block.
            chosen = torch.nonzero(torch.rand(len(tokens)) >= self.drop_rate)[:, 0].to(
                tokens.device
            )
            return tokens.index_copy(0, chosen, self._transform(tokens[chosen]))
        return self._transform(tokens)

    def _transform(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(tokens)).unflatten(-1, (3 * self.heads, self.head_width))
        # Plain slices: `chunk` is exported as sequence operators, which TensorRT lacks.
        qkv, heads = qkv.transpose(1, 2), self.heads
        query, key, value = qkv[:, :heads], qkv[:, heads : 2 * heads], qkv[:, 2 * heads :]
        # On a CPU at this length, plain products train three times faster than fused attention.
        weights = (query @ key.transpose(-1, -2) * self.head_width**-0.5).softmax(-1)
        tokens = tokens + self.scale1 * self.project((weights @ value).transpose(1, 2).flatten(2))
        hidden = functional.gelu(self.fc1(self.norm2(tokens)))
        result: Tensor = tokens + self.scale2 * self.fc2(hidden)
        return result


class Dinov2(nn.Module):
    """Patch embedding and blocks. The caller runs the blocks, to tap and condition them."""

    def __init__(self, width: int, layers: int, heads: int, patch: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, patch, stride=patch)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(0.02 * torch.randn(1, width, _POSITION_GRID, _POSITION_GRID))
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))

    def embed(self, image: Tensor) -> Tensor:
        """Bx3xHxW, normalised, to Bx(1+patches)xC with the class token first."""
        patches = self.patches(image)
        positions = functional.interpolate(self.positions, patches.shape[2:], mode="bilinear")
        tokens = (patches + positions).flatten(2).transpose(1, 2)
        return torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], dim=1)

    def load_pretrained(self, hub: Mapping[str, Tensor]) -> None:
        """Take the weights from the tensors of transformers' layout."""
        positions = hub["embeddings.position_embeddings"]
        grid = positions[:, 1:].transpose(1, 2).unflatten(2, (_HUB_GRID, _HUB_GRID))
        state = {
            "class_token": hub["embeddings.cls_token"] + positions[:, :1],
            "positions": functional.interpolate(
                grid, (_POSITION_GRID, _POSITION_GRID), mode="bicubic", align_corners=False
            ),
        }
        sources = {
            "norm1": ["norm1"],
            "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
            "project": ["attention.output.dense"],
            "norm2": ["norm2"],
            "fc1": ["mlp.fc1"],
            "fc2": ["mlp.fc2"],
        }
        for kind in ("weight", "bias"):
            state[f"patches.{kind}"] = hub[f"embeddings.patch_embeddings.projection.{kind}"]
        for index in range(len(self.blocks)):
            ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
            for number in (1, 2):
                state[f"{ours}.scale{number}"] = hub[f"{theirs}.layer_scale{number}.lambda1"]
            for name, parts in sources.items():
                for kind in ("weight", "bias"):
                    tensors = [hub[f"{theirs}.{part}.{kind}"] for part in parts]
                    state[f"{ours}.{name}.{kind}"] = torch.cat(tensors)
        state["patches.weight"] = resized_patches(state["patches.weight"], self.patches.stride[0])
        self.load_state_dict(state)


def resized_patches(weight: Tensor, patch: int) -> Tensor:
    """A Cx3xPxP embedding, as the one for `patch` pixels that first scales its patch to P."""
    scaling = functional.interpolate(torch.eye(patch)[None], weight.shape[-1], mode="linear")[0]
    return scaling @ weight @ scaling.T
