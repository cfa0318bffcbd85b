"""Losses. Targets are made here from the labelled corners, in the input's pixels."""

import torch
from torch import Tensor
from torch.nn import functional

from scolio.landmarks.manifest import VIEWS
from scolio.landmarks.spine import C7_TO_L5
from scolio.landmarks.views import STRIDE, UNIT
from scoliotrain.preset import Network

Tensors = dict[str, Tensor]

CONSTRAINT_DEGREES = (2.09, 1.50, 1.60, 2.18, 2.33, 2.17, 2.08, 2.00, 2.01, 1.97, 2.15, 2.59, 2.66, 2.58, 2.72, 2.59)
"""How far the tilt of T1 to L4 may depart from the spine's direction before the constraint applies."""
_LEVEL_SLIP = 0.06
"""The share of a level's target given to each neighbour, since labels are sometimes one level off."""
_SMOOTHING = 0.004
"""Smooths the labels of a whole film, so that the logits stay finite."""
_NEGLIGIBLE = 30.0
"""Exponents are capped here, because a CPU is very slow on the denormal numbers beyond."""


def losses(config: Network, outputs: Tensors, batch: Tensors) -> Tensors:
    """The weighted terms of a batch's loss, by name."""
    if config.head == "points":
        return {"points": _point_loss(outputs["points"], batch, config.losses.sigma)}
    corners = batch["corners"]
    middles = (corners[..., 0::2, :] + corners[..., 1::2, :]) / 2
    halves = (corners[..., 1::2, :] - corners[..., 0::2, :]) / 2
    if config.head == "endplates":
        return _endplate_losses(config, outputs, middles, halves, batch)
    if config.head == "direct":
        size = corners.new_tensor(config.size[::-1])
        plates = outputs["plates"]
        return {
            "position": (plates[..., :2] - (middles / size - 0.5)).abs().mean(),
            "vector": (plates[..., 2:] - halves / UNIT).abs().mean(),
        }
    if config.head == "midpoints":
        return _midpoint_losses(config, outputs, middles, halves, batch)
    seen = batch["seen"]
    if config.head == "corners":
        points, counted = corners.transpose(1, 2), seen[:, None]
    elif config.head == "landmarks":
        points, counted = corners.flatten(1, 2)[:, :, None], seen.repeat_interleave(4, dim=1)[..., None]
    else:
        points, counted = corners.mean(dim=2)[:, None], (seen * batch["ends"])[:, None]
    target = heatmaps(points, counted, outputs["heat"].shape[2:], config.losses.sigma)
    return {"heatmap": config.losses.heatmap * heatmap_error(outputs["heat"], target, config.losses.tau).mean()}


def heatmaps(points: Tensor, counted: Tensor, shape: torch.Size, sigma: float) -> Tensor:
    """(batch, channels, *shape) Gaussians at (batch, channels, n, 2) points, where `counted` is 1."""
    cells = (points - (STRIDE - 1) / 2) / STRIDE
    rows, columns = (
        (
            -((torch.arange(count, device=points.device) - cells[..., axis, None]) ** 2 / (2 * sigma**2)).clamp(
                max=_NEGLIGIBLE
            )
        ).exp()
        for axis, count in ((1, shape[0]), (0, shape[1]))
    )
    return ((rows * counted[..., None]).transpose(-1, -2) @ columns).clamp(max=1)


def heatmap_error(predicted: Tensor, target: Tensor, tau: float) -> Tensor:
    """The squared error of each cell, weighted by tau to the power of its target."""
    error: Tensor = (predicted - target) ** 2 * tau**target
    return error


def _point_loss(logits: Tensor, batch: Tensors, sigma: float) -> Tensor:
    """Cross entropy over each point's cells, and over one more class, with a logit of 0, for "not on the film"."""
    target = heatmaps(batch["points"][:, :, None], batch["seen"][..., None], logits.shape[2:], sigma).flatten(2)
    target, logits = target / target.sum(dim=2, keepdim=True).clamp(min=1e-6), logits.flatten(2)
    return _mean(functional.softplus(logits.logsumexp(dim=2)) - (target * logits).sum(dim=2), batch["known"])


def constraint_error(angles: Tensor, middles: Tensor) -> Tensor:
    """The biomechanical term: how far each inner vertebra's tilt departs from the direction of the spine.

    `angles` is (batch, levels, 2) radians and `middles` (batch, levels, 2, 2); the result is (batch, levels - 2)
    radians, and 0 where the departure is within the level's threshold.
    """
    steps = middles.mean(dim=2).diff(dim=1)
    heading = torch.atan2(-steps[..., 0], steps[..., 1])
    departure = (angles.mean(dim=2)[:, 1:-1] - (heading[:, :-1] + heading[:, 1:]) / 2).abs()
    thresholds = departure.new_tensor(CONSTRAINT_DEGREES[-departure.shape[1] :]).deg2rad()
    return departure * (departure > thresholds)


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    """The mean of (batch, levels, ...) values over the (batch, levels) that count."""
    return (values.reshape(*weight.shape, -1).mean(dim=-1) * weight).sum() / weight.sum().clamp(min=1)


def _read(maps: Tensor, points: Tensor, size: Tensor) -> Tensor:
    """(batch, levels, 2, channels) values of the maps at (batch, levels, 2, 2) points."""
    grid = (points + 0.5) / size * 2 - 1
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)


def _own(values: Tensor, channels: int) -> Tensor:
    """Of values read at both endplates, the upper's from the first channels and the lower's from the last."""
    return torch.stack([values[:, :, 0, :channels], values[:, :, 1, -channels:]], dim=2)


def _midpoint_losses(config: Network, outputs: Tensors, middles: Tensor, halves: Tensor, batch: Tensors) -> Tensors:
    weights, seen = config.losses, batch["seen"]
    size = middles.new_tensor(config.size[::-1])
    heat = outputs["heat"]
    target = heatmaps(middles.transpose(1, 2), seen[:, None], heat.shape[2:], weights.sigma)
    error = heatmap_error(heat, target, weights.tau) * seen.amax(dim=1)[:, None, None, None]
    if weights.level:
        error = error * ~_beyond(middles, halves, batch["known"], heat.shape[2:])
    terms = {"heatmap": weights.heatmap * error.mean()}

    # A peak is found a little off the label, so the maps must hold around it too.
    near = middles + batch["jitter"] * halves.norm(dim=-1, keepdim=True)
    vectors = _own(_read(outputs["vector"], near, size), 2)
    lengths = halves.norm(dim=-1, keepdim=True).clamp(min=1e-3)
    terms["vector"] = weights.vector * _mean((vectors - halves / lengths).abs(), batch["sure"])
    widths = _own(_read(outputs["width"], near, size), 1)
    terms["width"] = weights.width * _mean((widths - (lengths / UNIT).log()).abs(), seen)
    if weights.constraint:
        angles = torch.atan2(vectors[..., 1], vectors[..., 0].clamp(min=0.1))
        # The thresholds are those of a frontal film, and S1 has none.
        inner = (seen * (batch["view"] == 0)[:, None])[:, 1 : min(seen.shape[1], len(C7_TO_L5)) - 1]
        error = constraint_error(angles[:, : len(C7_TO_L5)], middles[:, : len(C7_TO_L5)])
        terms["constraint"] = weights.constraint * _mean(error, inner)
    if weights.link:
        links = _read(outputs["link"], near, size)
        across = (middles.flip(2) - near) / UNIT
        onward = (middles[:, 1:, 0] - near[:, :-1, 0]) / UNIT
        terms["link"] = weights.link * (
            _mean((_own(links, 2) - across).abs(), seen)
            + _mean((links[:, :-1, 0, 2:4] - onward).abs(), seen[:, :-1] * batch["known"][:, 1:])
        )
    if weights.level:
        terms["level"] = weights.level * _level_loss(outputs["level"], near.mean(dim=2), batch["named"], size)
    if weights.film:
        terms["film"] = weights.film * functional.cross_entropy(outputs["film"], batch["film"])
    if weights.view:
        terms |= {name: weights.view * term for name, term in _view_losses(outputs, batch).items()}
    return terms


def _view_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            logits, target.lerp(1 - target, _SMOOTHING), reduction="none"
        )

    side, counted = batch["side"].unbind(dim=1)
    is_spine = batch["view"] != VIEWS.index("other")
    return {
        "view": functional.cross_entropy(outputs["view"], batch["view"], label_smoothing=_SMOOTHING),
        "lie": (cross_entropy(outputs["lie"], batch["lie"]).sum(dim=1) * is_spine).mean(),
        "side": (cross_entropy(outputs["side"][:, 0], side) * counted).mean(),
    }


def _beyond(middles: Tensor, halves: Tensor, known: Tensor, shape: torch.Size) -> Tensor:
    """The (batch, 2, *shape) cells past the first and last label. Real vertebrae lie there: they are no background."""
    y, x = (torch.arange(count, device=middles.device) * STRIDE + (STRIDE - 1) / 2 for count in shape)
    beyond = []
    each, first = torch.arange(len(known), device=known.device), known.argmax(dim=1)
    last = first + known.sum(dim=1).long() - 1
    for end, inner in ((first, first + 1), (last, last - 1)):
        outer = middles[each, end]
        step = (outer - middles[each, inner]).mean(dim=1)[:, None, :, None, None]
        dx, dy = x - outer[:, :, 0, None, None], y[:, None] - outer[:, :, 1, None, None]
        pitch = step.norm(dim=2).clamp(min=1e-3)
        along = (dx * step[:, :, 0] + dy * step[:, :, 1]) / pitch**2
        aside = (dx * step[:, :, 1] - dy * step[:, :, 0]).abs() / pitch
        beyond.append((along > 0.5) & (aside < halves[each, end].norm(dim=-1)[..., None, None] * (1 + 0.4 * along)))
    return beyond[0] | beyond[1]


def _level_loss(maps: Tensor, centres: Tensor, seen: Tensor, size: Tensor) -> Tensor:
    """Cross entropy at each vertebra, and at two places past each end, which have the first and the last class."""
    count = centres.shape[1]
    past = centres.new_tensor([1.0, 2.0])[:, None]
    above = centres[:, :1] + 0.95 * past * (centres[:, :1] - centres[:, 1:2])
    below = centres[:, -1:] + 0.9 * past * (centres[:, -1:] - centres[:, -2:-1])
    points = torch.cat([above, centres, below], dim=1)
    weight = torch.cat([seen[:, :1].expand(-1, 2), seen, seen[:, -1:].expand(-1, 2)], dim=1)
    weight = weight * ((points >= 0) & (points < size)).all(dim=-1)
    place = torch.tensor([0, -1, *range(1, count + 1), count + 1, count + 2], device=maps.device)
    target = sum(
        share * functional.one_hot((place + slip).clamp(0, count + 1), count + 2)
        for slip, share in ((-1, _LEVEL_SLIP), (0, 1 - 2 * _LEVEL_SLIP), (1, _LEVEL_SLIP))
    )
    logits = _read(maps, points[:, :, None], size)[:, :, 0]
    return _mean(-(logits.log_softmax(dim=-1) * target).sum(dim=-1), weight)


def _endplate_losses(config: Network, outputs: Tensors, middles: Tensor, halves: Tensor, batch: Tensors) -> Tensors:
    centre = (middles.new_tensor(config.size[::-1]) - 1) / 2
    error = outputs["angle"] - torch.atan2(halves[..., 1], halves[..., 0]).rad2deg()
    spread, forgive, sure = outputs["spread"], config.losses.forgive, batch["sure"]

    def size(degrees: Tensor) -> Tensor:
        return degrees.abs() if forgive is None else forgive * (degrees.abs() / forgive).log1p()

    return {
        "angle": 0.2 * _mean(size(error), sure),
        "tilt": 0.1 * _mean(size(error.mean(dim=1)), sure),
        "middle": (outputs["middle"] - (middles - centre) / UNIT).abs().mean(),
        "width": (outputs["width"] - (halves.norm(dim=-1) / (2 * UNIT)).log()).abs().mean(),
        # Laplace likelihood: `spread` learns the logarithm of the expected error.
        "spread": 0.1 * _mean(error.detach().abs() * (-spread).exp() + spread, sure),
        "metal": 0.1 * functional.binary_cross_entropy_with_logits(outputs["metal"], batch["metal"]),
    }
