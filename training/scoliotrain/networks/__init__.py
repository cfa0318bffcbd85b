"""The PyTorch networks. Each maps (batch, 1, rows, columns) to named outputs; docs/architecture.md lists them."""

from torch import nn

from scoliotrain.errors import TrainingError
from scoliotrain.networks.spine import SpineNetwork
from scoliotrain.networks.vertebra import VertebraNetwork
from scoliotrain.preset import Network


def build_network(config: Network, levels: int) -> nn.Module:
    """A network with random weights."""
    if config.size[0] % 32 or config.size[1] % 32:
        raise TrainingError(f"the preset's size {list(config.size)} must be multiples of 32")
    try:
        return VertebraNetwork(config) if config.head == "endplates" else SpineNetwork(config, levels)
    except ValueError as error:
        raise TrainingError(f"the preset's network cannot be built: {error}") from None
