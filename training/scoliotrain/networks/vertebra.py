"""The network that takes a second, closer look at one vertebra."""

import torch
from torch import Tensor, nn

from scoliotrain.networks.backbones import ResNetStem
from scoliotrain.networks.layers import convolution
from scoliotrain.preset import Network

_CELL = 16


class VertebraNetwork(nn.Module):
    """Every cell votes for both endplates, and says how much its vote counts."""

    cells: Tensor

    def __init__(self, config: Network) -> None:
        super().__init__()
        rows, columns = config.size[0] // _CELL, config.size[1] // _CELL
        self.stem = ResNetStem(config.backbone)
        self.reduce = convolution(256, 128, 1)
        self.position = nn.Parameter(0.1 * torch.randn(1, 128, rows, columns))
        self.mix = convolution(128, 128)
        self.votes = nn.Conv2d(128, 2 * 6 + 1, 1)
        nn.init.normal_(self.votes.weight, std=0.01)
        y, x = torch.meshgrid(
            torch.arange(rows) - (rows - 1) / 2, torch.arange(columns) - (columns - 1) / 2, indexing="ij"
        )
        self.register_buffer("cells", torch.stack([x, y]).flatten(1), persistent=False)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        features = self.mix(self.reduce(self.stem(image)[-1]) + self.position)
        with torch.autocast(image.device.type, enabled=False):
            votes = self.votes(features.float()).flatten(2)
            plates = votes[:, :12].reshape(len(votes), 2, 6, -1)
            weight = plates[:, :, :1].softmax(dim=-1)
            return {
                "middle": ((plates[:, :, 1:3] + self.cells) * weight).sum(dim=-1),
                "angle": 10 * (plates[:, :, 3:4] * weight).sum(dim=(-2, -1)),
                "width": (plates[:, :, 4:5] * weight).sum(dim=(-2, -1)),
                "spread": (plates[:, :, 5:6] * weight).sum(dim=(-2, -1)),
                "metal": votes[:, 12].amax(dim=-1),
            }
