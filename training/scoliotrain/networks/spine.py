"""The network that sees a whole spine, or around one end: backbone, attention, a top-down merge and a head."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from scolio.landmarks.manifest import FILM_KINDS, VIEWS
from scolio.landmarks.points import names_on
from scolio.landmarks.views import STRIDE
from scoliotrain.networks.attention import Transformer
from scoliotrain.networks.backbones import BACKBONES
from scoliotrain.networks.layers import convolution, enlarge
from scoliotrain.preset import Network


def _map_channels(config: Network, levels: int) -> dict[str, int]:
    if config.head == "points":
        return {"points": len(names_on(config.view))}
    if config.head != "midpoints":
        return {"heat": {"corners": 4, "landmarks": 4 * levels, "ends": 1}[config.head]}
    plates = 1 if config.shared_vectors else 2
    return {"heat": 2, "vector": 2 * plates, "width": plates} | ({"link": 6} if config.losses.link else {})


class SpineNetwork(nn.Module):
    def __init__(self, config: Network, levels: int) -> None:
        super().__init__()
        widths = list(config.backbone.widths)
        self.backbone = BACKBONES[config.backbone.kind](config.backbone)
        self.attended = -1
        merged = list(widths)
        if attention := config.attention:
            self.attended = (attention.stride // STRIDE).bit_length() - 1
            size = config.size[0] // attention.stride, config.size[1] // attention.stride
            self.attention = Transformer(attention, widths[self.attended], size)
            merged[self.attended] = attention.width
        self.reduce = nn.ModuleList(convolution(b, a, 1) for a, b in zip(widths, merged[1:], strict=False))
        self.smooth = nn.ModuleList(convolution(a, a) for a, _ in pairwise(widths))
        self.direct = self.maps = self.level = self.film = self.view = None
        if config.head == "direct":
            self.pool = nn.Sequential(convolution(merged[0], 32, stride=2), nn.AvgPool2d(2), convolution(32, 8, 1))
            self.direct = nn.Linear(8 * (config.size[0] // 16) * (config.size[1] // 16), levels * 8)
            nn.init.zeros_(self.direct.weight)
            return
        self.channels = _map_channels(config, levels)
        self.maps = nn.Conv2d(merged[0], sum(self.channels.values()), 1)
        nn.init.normal_(self.maps.weight, std=0.01)
        # All of a point's cells together start about as likely as its absence.
        cells = config.size[0] * config.size[1] / STRIDE**2
        nn.init.constant_(self.maps.get_parameter("bias"), -math.log(cells) if config.head == "points" else 0)
        if config.losses.level:
            self.level = nn.Conv2d(merged[1], levels + 2, 1)
        if config.losses.film:
            self.film = nn.Sequential(nn.Linear(2 * merged[2], 64), nn.ReLU(), nn.Linear(64, len(FILM_KINDS)))
        if config.losses.view:
            self.view = nn.Sequential(nn.Linear(2 * merged[2], 96), nn.ReLU(), nn.Linear(96, len(VIEWS) + 3))

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        features = self.backbone(image)
        for index in reversed(range(len(features))):
            if index < len(self.reduce):
                coarser = enlarge(self.reduce[index](features[index + 1]), 2)
                features[index] = self.smooth[index](features[index] + coarser)
            if index == self.attended:
                features[index] = self.attention(features[index])
        # Half precision would round an angle to a quarter of a degree.
        with torch.autocast(image.device.type, enabled=False):
            return self._heads([x.float() for x in features[:3]])

    def _heads(self, features: list[Tensor]) -> dict[str, Tensor]:
        if self.direct is not None:
            return {"plates": self.direct(self.pool(features[0]).flatten(1)).reshape(len(features[0]), -1, 2, 4)}
        assert self.maps is not None
        maps = self.maps(features[0]).split(list(self.channels.values()), dim=1)
        outputs = dict(zip(self.channels, maps, strict=True))
        if self.level is not None:
            outputs["level"] = self.level(features[1])
        pooled = torch.cat([features[2].mean(dim=(2, 3)), features[2].amax(dim=(2, 3))], dim=1)
        if self.film is not None:
            outputs["film"] = self.film(pooled)
        if self.view is not None:
            outputs["view"], outputs["lie"], outputs["side"] = self.view(pooled).split([len(VIEWS), 2, 1], dim=1)
        return outputs
