"""Chooses a convolution's integers. Rounding each weight to the nearest would cause most of INT8's error."""

import numpy as np
from scipy.linalg import cholesky

from scolio.arrays import Floats
from scolio.runtime.int8 import TOP, Bytes, Layer, in_steps
from scoliotrain.export.int8_ranges import Observed

PAIR_LIMIT = 128
"""Without VNNI, x86 adds the products of input channels 2n and 2n + 1 in 16 bits, which saturate over 255 * 128."""
_SLACK = 4
"""Of that limit, left for the weights to move in."""
_LEAST_RANGE = 0.25
"""Of the widest channel's: a channel that these films hardly stirred must not clip on another film."""
_DAMPING = 0.003
_BLOCK = 64


def suits(observed: Observed) -> bool:
    """An input that can be negative, such as the image, would have only half the steps, and so stays float32."""
    return not observed.signed and len(observed.tops) % 2 == 0 and bool(0 < observed.tops.max() < np.inf)


def rounded(observed: Observed) -> Layer:
    weights, tops = observed.weights, observed.tops
    steps = np.maximum(tops, _LEAST_RANGE * tops.max()) / TOP
    stepped = weights * steps[:, None, None]
    reach = np.abs(np.concatenate([stepped, stepped[:, ::2] + stepped[:, 1::2]], axis=1)).max(axis=(1, 2, 3))
    scales = np.where(reach > 0, reach / (PAIR_LIMIT - _SLACK), 1)
    exact = in_steps(weights, steps, scales)
    places = np.arange(weights[0].size).reshape(weights.shape[1:])
    partners = places[np.arange(len(places)) ^ 1].ravel()
    units = np.repeat(steps, places[0].size).astype(np.float64)
    integers = _compensated(exact.reshape(len(exact), -1).T, observed.products / np.outer(units, units), partners)
    return Layer(steps, scales, integers.T.reshape(exact.shape) - np.rint(exact).astype(np.int8))


def _compensated(exact: Floats, products: Floats, partners: np.ndarray) -> Bytes:
    """Rounds (weights of a filter, outputs) row by row; later rows make up for the error so far, as in GPTQ."""
    order = np.argsort(-products.diagonal(), kind="stable")
    exact, partners, position = exact[order], partners[order], np.argsort(order)
    damped = products[np.ix_(order, order)] + (_DAMPING * products.diagonal().mean() + 1) * np.eye(len(order))
    factor = cholesky(damped[::-1, ::-1], lower=True)[::-1, ::-1]
    shares = (factor / factor.diagonal()).T.astype(np.float32)
    integers, errors = np.zeros_like(exact), np.zeros_like(exact)
    for first in range(0, len(exact), _BLOCK):
        block = slice(first, first + _BLOCK)
        for row, wanted in enumerate(exact[block] + shares[block, :first] @ errors[:first], first):
            partner = integers[position[partners[row]]]
            low, high = -PAIR_LIMIT - np.minimum(partner, -1), PAIR_LIMIT - np.maximum(partner, 1)
            integers[row] = np.rint(wanted + shares[row, first:row] @ errors[first:row]).clip(low, high)
            errors[row] = exact[row] - integers[row]
    return integers[position].astype(np.int8)
