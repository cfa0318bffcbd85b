"""The PyTorch networks. Each maps (batch, 1, rows, columns) to named outputs; `manifest.Head` lists them."""

from torch import Tensor, nn

from scoliotrain.errors import TrainingError
from scoliotrain.networks.spine import SpineNetwork
from scoliotrain.networks.vertebra import VertebraNetwork
from scoliotrain.preset import Network


def build_network(config: Network, levels: int) -> nn.Module:
    """A network with random weights."""
    try:
        return VertebraNetwork(config) if config.head == "endplates" else SpineNetwork(config, levels)
    except ValueError as error:
        raise TrainingError(f"the preset's network cannot be built: {error}") from None


def load_weights(network: nn.Module, weights: dict[str, Tensor], misfit: str) -> None:
    """Raises `TrainingError` with the message `misfit` if they are another network's."""
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise TrainingError(misfit) from None
