"""The last stage of `mono`'s decoder: depth at the image's own size, with sharp edges."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.networks.layers import SubPixelUpsampling

_WINDOW = 5
_CLOSED_GATE = -3.0


class EdgeRefiner(nn.Module):
    """Doubles a depth map's size, and moves each pixel towards the near or the far side of an edge.

    The sides' depths are the extremes around the pixel. So the layers only have to say which side
    it is on, which they learn far sooner than the height of each step.
    """

    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 4, stride=2, padding=1)
        self.from_image = nn.Conv2d(width, width, 3, padding=1)
        self.from_features = nn.Conv2d(feature_width, 4 * width, 1)
        self.from_depth = nn.Conv2d(2, width, 1)
        self.mix = nn.Conv2d(width, width, 3, padding=1)
        self.gates = nn.Conv2d(width, 3 * 4, 3, padding=1)
        self.doubling = SubPixelUpsampling(4, 2)
        for parameter in self.gates.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, image: Tensor, features: Tensor, log_depth: Tensor, boundaries: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Log depth and boundary logits, each Bx1xHxW.

        `image` is Bx3xHxW and `features` BxCx(H/4)x(W/4). `log_depth` and `boundaries` are Bx1x(H/2)x(W/2).
        """
        to_far = functional.max_pool2d(log_depth, _WINDOW, 1, _WINDOW // 2) - log_depth
        to_near = functional.max_pool2d(-log_depth, _WINDOW, 1, _WINDOW // 2) + log_depth
        step = to_far + to_near
        # Where on the blurred step a cell lies, and how high the step is.
        ramp = torch.cat([(to_near - to_far) / (step + 0.05), step / (step + 0.2)], 1).detach()
        hidden = self.from_image(functional.relu(self.stem(image))) + self.from_depth(ramp)
        hidden = hidden + functional.pixel_shuffle(self.from_features(features), 2)
        hidden = functional.relu(self.mix(functional.relu(hidden)))
        logits = 4 * self.gates(hidden).float()
        # Each map is still four channels, one for each pixel of a cell.
        maps = self.doubling(torch.cat([log_depth, to_far, to_near, boundaries], 1))
        moves = (logits[:, :8] + _CLOSED_GATE).sigmoid() * maps[:, 4:12]
        return (
            functional.pixel_shuffle(maps[:, :4] + moves[:, :4] - moves[:, 4:], 2),
            functional.pixel_shuffle(maps[:, 12:] + logits[:, 8:], 2),
        )
