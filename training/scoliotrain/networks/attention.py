"""Attention over a feature map: Swin's shifted windows, and SpineHRformer's global encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from scolio.landmarks.views import Size
from scoliotrain.preset import Attention

_MASKED = -100.0
"""Low enough to vanish in a softmax, and far from overflowing half precision."""


class _SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        """(batch, windows, tokens, width), with a bias of (windows, heads, tokens, tokens)."""
        batch, windows, count, width = map(int, tokens.shape)
        query, key, value = self.qkv(tokens).reshape(batch, windows, count, 3, self.heads, -1).permute(3, 0, 1, 4, 2, 5)
        if bias is None:
            mixed = functional.scaled_dot_product_attention(query[:, 0], key[:, 0], value[:, 0])[:, None]
        else:
            scores = (query * (width // self.heads) ** -0.5) @ key.transpose(-1, -2)
            mixed = (scores + bias.to(scores.dtype)).softmax(dim=-1) @ value
        out: Tensor = self.out(mixed.transpose(2, 3).reshape(batch, windows, count, width))
        return out


class SwinBlock(nn.Module):
    """Attention inside windows, on (batch, rows, columns, width). A window never exceeds the map."""

    offsets: Tensor
    mask: Tensor

    def __init__(self, config: Attention, size: Size, shifted: bool) -> None:
        super().__init__()
        self.size = size
        self.window = rows, columns = min(config.window, size[0]), min(config.window, size[1])
        if size[0] % rows or size[1] % columns:
            raise ValueError(f"a window of {config.window} does not divide the {size[0]} by {size[1]} feature map")
        self.shift = tuple(w // 2 if shifted and w < s else 0 for w, s in zip(self.window, size, strict=True))
        self.norm1, self.norm2 = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        self.attention = _SelfAttention(config.width, config.heads)
        self.mlp = nn.Sequential(
            nn.Linear(config.width, 4 * config.width), nn.GELU(), nn.Linear(4 * config.width, config.width)
        )
        self.position = nn.Parameter(0.02 * torch.randn(config.heads, (2 * rows - 1) * (2 * columns - 1)))
        cells = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
        self.register_buffer("offsets", cells[:, 0] * (2 * columns - 1) + cells[:, 1], persistent=False)
        # Cells that the shift wraps round the map's edge must not see their new neighbours.
        wrapped = 2 * (torch.arange(size[0]) < self.shift[0])[:, None] + (torch.arange(size[1]) < self.shift[1])
        self.register_buffer("mask", self._windows(wrapped[None, :, :, None].float())[0], persistent=False)

    def _windows(self, x: Tensor) -> Tensor:
        (rows, columns), (height, width) = self.size, self.window
        if any(self.shift):
            x = x.roll((-self.shift[0], -self.shift[1]), (1, 2))
        batch, channels = int(x.shape[0]), int(x.shape[-1])
        x = x.reshape(batch, rows // height, height, columns // width, width, channels)
        return x.transpose(2, 3).reshape(batch, -1, height * width, channels)

    def _map(self, windows: Tensor) -> Tensor:
        (rows, columns), (height, width) = self.size, self.window
        batch = int(windows.shape[0])
        x = windows.reshape(batch, rows // height, columns // width, height, width, -1)
        x = x.transpose(2, 3).reshape(batch, rows, columns, -1)
        return x.roll(self.shift, (1, 2)) if any(self.shift) else x

    def forward(self, x: Tensor) -> Tensor:
        relative = self.offsets[:, None] - self.offsets[None] + int(self.position.shape[1]) // 2
        apart = (self.mask - self.mask.transpose(1, 2)).abs().clamp(max=1)
        bias = self.position[:, relative] + _MASKED * apart[:, None]
        x = x + self._map(self.attention(self._windows(self.norm1(x)), bias))
        out: Tensor = x + self.mlp(self.norm2(x))
        return out


class _EncoderLayer(nn.Module):
    """Global attention with normalisation after each residual, on (batch, rows, columns, width)."""

    def __init__(self, config: Attention) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        self.attention = _SelfAttention(config.width, config.heads)
        self.mlp = nn.Sequential(
            nn.Linear(config.width, 2 * config.width), nn.ReLU(), nn.Linear(2 * config.width, config.width)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm1(x + self.attention(x.flatten(1, 2)[:, None]).reshape(x.shape))
        out: Tensor = self.norm2(x + self.mlp(x))
        return out


class _SinePositions(nn.Module):
    """Half of the channels encode the row, and half the column."""

    rows: Tensor
    columns: Tensor

    def __init__(self, width: int, size: Size) -> None:
        super().__init__()
        half = width // 2
        frequency = 10000 ** (-torch.arange(0, half, 2) / half)
        for name, count, padding in (("rows", size[0], (0, half)), ("columns", size[1], (half, 0))):
            phase = torch.arange(count)[:, None] * frequency
            code = torch.stack([phase.sin(), phase.cos()], dim=-1).flatten(1)
            self.register_buffer(name, functional.pad(code, padding), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.rows[:, None] + self.columns


class Transformer(nn.Module):
    """The configured attention on a (batch, channels, rows, columns) map; the result has `config.width` channels."""

    def __init__(self, config: Attention, channels: int, size: Size) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Linear(channels, config.width)]
        if config.kind == "swin":
            layers += [SwinBlock(config, size, shifted=index % 2 == 1) for index in range(config.depth)]
            layers.append(nn.LayerNorm(config.width))
        else:
            layers += [_SinePositions(config.width, size), *(_EncoderLayer(config) for _ in range(config.depth))]
        self.layers = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.layers(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return out
