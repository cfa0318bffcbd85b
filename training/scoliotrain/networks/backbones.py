"""Backbones. Each maps an image to features at strides 4, 8, 16 and, with four widths, 32."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from scoliotrain.errors import TrainingError
from scoliotrain.networks.layers import Bottleneck, Residual, convolution, enlarge
from scoliotrain.preset import Backbone


class ResNetStem(nn.Module):
    """ResNet-18 or ResNet-34 down to stride 16, for one grey channel."""

    widths = (64, 128, 256)

    def __init__(self, config: Backbone) -> None:
        super().__init__()
        depths = {"resnet34": (3, 4, 6), "resnet18-short": (2, 2, 1)}.get(config.stem, (2, 2, 2))
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Residual(a, b, b // a), *(Residual(b, b) for _ in range(depth - 1)))
            for (a, b), depth in zip(pairwise((64, *self.widths)), depths, strict=True)
        )
        for early in (self.conv1, self.bn1, self.layer1):
            early.requires_grad_(not (config.pretrained and config.frozen))

    def load_pretrained(self, source: str) -> None:
        try:
            weights = load_file(source if Path(source).is_file() else hf_hub_download(source, "model.safetensors"))
        except Exception as error:  # the hub's client, its HTTP library and safetensors share no other base
            raise TrainingError(
                f"the pretrained weights {source} cannot be loaded ({type(error).__name__}); "
                "without a network, give the preset's `pretrained` a local file, or use --from shipped"
            ) from None
        weights["conv1.weight"] = weights["conv1.weight"].sum(dim=1, keepdim=True)
        unused = ("layer4.", "fc.", *(["layer3.1."] if len(self.layer3) == 1 else []))
        own = {name: value for name, value in weights.items() if not name.startswith(unused)}
        if own.keys() != self.state_dict().keys():
            raise TrainingError(f"the pretrained weights {source} are not of the preset's `stem`")
        self.load_state_dict(own)

    def forward(self, image: Tensor) -> list[Tensor]:
        fine = self.layer1(nn.functional.max_pool2d(self.bn1(self.conv1(image)), 3, 2, 1).relu_())
        middle = self.layer2(fine)
        return [fine, middle, self.layer3(middle)]


class _Stem(nn.Module):
    def __init__(self, width: int, bottlenecks: bool) -> None:
        super().__init__()
        if bottlenecks:
            blocks = [Bottleneck(256 if index else 64, 256) for index in range(4)]
            self.layers = nn.Sequential(convolution(1, 64, stride=2), convolution(64, 64, stride=2), *blocks)
        else:
            self.layers = nn.Sequential(convolution(1, 16, stride=2), convolution(16, width, stride=2))
        self.widths = (256 if bottlenecks else width,)

    def forward(self, image: Tensor) -> list[Tensor]:
        return [self.layers(image)]


class _Exchange(nn.Module):
    """One HRNet module: blocks on every branch, then each branch receives all the others."""

    def __init__(self, widths: Sequence[int], blocks: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(nn.Sequential(*(Residual(w, w) for _ in range(blocks))) for w in widths)
        count = range(len(widths))
        self.paths = nn.ModuleDict(
            {f"{a}_{b}": self._path(widths[a], widths[b], b - a) for a in count for b in count if a != b}
        )

    @staticmethod
    def _path(inputs: int, outputs: int, halvings: int) -> nn.Module:
        if halvings < 0:
            return nn.Sequential(convolution(inputs, outputs, 1, relu=False), nn.Upsample(scale_factor=2**-halvings))
        steps = [convolution(inputs, inputs, stride=2) for _ in range(halvings - 1)]
        return nn.Sequential(*steps, convolution(inputs, outputs, stride=2, relu=False))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        features = [branch(x) for branch, x in zip(self.branches, features, strict=True)]
        return [
            sum((self.paths[f"{a}_{b}"](x) for a, x in enumerate(features) if a != b), own).relu_()
            for b, own in enumerate(features)
        ]


class _Transition(nn.Module):
    """Brings branches to their widths, and opens a coarser one if one more is wanted."""

    def __init__(self, before: Sequence[int], after: Sequence[int]) -> None:
        super().__init__()
        kernel = 3 if len(before) == 1 else 1
        self.kept = nn.ModuleList(
            nn.Identity() if a == b else convolution(a, b, kernel) for a, b in zip(before, after, strict=False)
        )
        self.new = convolution(before[-1], after[-1], stride=2) if len(after) > len(before) else None

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        kept = [layer(x) for layer, x in zip(self.kept, features, strict=True)]
        return kept if self.new is None else [*kept, self.new(features[-1])]


class HRNet(nn.Module):
    def __init__(self, config: Backbone) -> None:
        super().__init__()
        self.stem: ResNetStem | _Stem
        if config.resnet_stem:
            self.stem = ResNetStem(config)
        else:
            self.stem = _Stem(config.widths[0], bottlenecks=config.stem == "bottleneck")
        layers: list[nn.Module] = []
        before: Sequence[int] = self.stem.widths
        for branches, modules in enumerate(config.stages, len(config.widths) - len(config.stages) + 1):
            widths = config.widths[:branches]
            layers += [_Transition(before, widths), *(_Exchange(widths, config.blocks) for _ in range(modules))]
            before = widths
        self.stages = nn.Sequential(*layers)

    def forward(self, image: Tensor) -> list[Tensor]:
        features: list[Tensor] = self.stages(self.stem(image))
        return features


class ResNet(nn.Module):
    """Residual stages in series, with no exchange between resolutions."""

    def __init__(self, config: Backbone) -> None:
        super().__init__()
        self.stem = _Stem(config.widths[0], bottlenecks=False)
        self.stages = nn.ModuleList(
            nn.Sequential(Residual(a, b, 2 if index else 1), *(Residual(b, b) for _ in range(config.blocks - 1)))
            for index, (a, b) in enumerate(pairwise((config.widths[0], *config.widths)))
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.stem(image)
        for stage in self.stages:
            features.append(stage(features[-1]))
        return list(features[1:])


class UNet(nn.Module):
    """Double convolutions down and up, joined by skip connections."""

    def __init__(self, config: Backbone) -> None:
        super().__init__()
        self.stem = _Stem(config.widths[0], bottlenecks=False)
        self.down = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2) if index else nn.Identity(), convolution(a, b), convolution(b, b))
            for index, (a, b) in enumerate(pairwise((config.widths[0], *config.widths)))
        )
        self.up = nn.ModuleList(
            nn.Sequential(convolution(a + b, a), convolution(a, a)) for a, b in pairwise(config.widths)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.stem(image)
        for stage in self.down:
            features.append(stage(features[-1]))
        features = features[1:]
        for index in reversed(range(len(self.up))):
            features[index] = self.up[index](torch.cat([features[index], enlarge(features[index + 1], 2)], dim=1))
        return list(features)


BACKBONES = {"hrnet": HRNet, "resnet": ResNet, "unet": UNet}
