"""Optimisers and learning-rate schedules."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from scoliotrain.networks.backbones import ResNetStem
from scoliotrain.preset import Network, Optimiser

_DECAY_SHARE = 0.45


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised by Newton-Schulz steps and scaled to AdamW's step size.

    PyTorch's own Muon takes no convolution kernels.
    """

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (p for p in group["params"] if p.grad is not None):
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.07)
                update = weight.grad.lerp(momentum, 0.93)
                # A kernel is stored channels last, so this order needs no copy.
                rows = update.movedim(1, -1)
                matrix = _orthogonal(rows.reshape(len(rows), -1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(
                    matrix.reshape(rows.shape).movedim(-1, 1), alpha=-0.2 * group["lr"] * max(matrix.shape) ** 0.5
                )


def _orthogonal(matrix: Tensor) -> Tensor:
    """The steps run on the Gram matrix, which is far smaller than a kernel."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    gram, product = x @ x.T, None
    for left in reversed(range(4)):
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal().add_(3.4445)
        product = factor if product is None else factor @ product
        if left:
            gram = factor @ gram @ factor
    assert product is not None
    return (product @ x).T if tall else product @ x


def build_optimisers(network: nn.Module, config: Network) -> list[torch.optim.Optimizer]:
    """The optimisers that between them hold every trained parameter. A group's `share` scales the rate."""
    settings = config.optimiser
    stems = [m for m in network.modules() if isinstance(m, ResNetStem) and config.backbone.pretrained]
    pretrained = {p for stem in stems for p in stem.parameters()}
    layers = [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear)]
    matrices: set[Tensor] = {layer.weight for layer in layers if min(layer.weight.shape[:2]) >= 24}
    trained = [p for p in network.parameters() if p.requires_grad]

    def groups(hidden: bool, **options: float) -> list[dict[str, Any]]:
        chosen = [p for p in trained if (p in matrices) == hidden]
        return [
            {"params": [p for p in chosen if (p in pretrained) == old], "share": share, **options}
            for old, share in ((False, 1.0), (True, settings.pretrained_share))
        ]

    decay = settings.weight_decay
    if settings.kind == "adam":
        return [torch.optim.Adam(groups(True) + groups(False), weight_decay=decay, fused=True)]
    if settings.kind == "adamw":
        return [torch.optim.AdamW(groups(True) + groups(False, weight_decay=0), weight_decay=decay, fused=True)]
    return [Muon(groups(True), decay), torch.optim.AdamW(groups(False), weight_decay=0, fused=True)]


def learning_rate(settings: Optimiser, step: int, steps: int) -> float:
    """Warm-up, then a cosine; or a trapezoid, whose flat part lets a run be lengthened while it goes on."""
    start = max((restart for restart in settings.restarts if restart <= step), default=0)
    end = min([steps, *(restart for restart in settings.restarts if restart > step)])
    step, steps = step - start, end - start
    done = step / steps
    shape = (1 + math.cos(math.pi * done)) / 2 if settings.schedule == "cosine" else min(1, (1 - done) / _DECAY_SHARE)
    warm = min(1.0, (step + 1) / max(1, min(settings.warmup, steps // 5)))
    return warm * (settings.final_rate + (settings.rate - settings.final_rate) * shape)
