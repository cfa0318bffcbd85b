"""Networks, losses, data, training, export and evaluation. Used through the `scolionode` command."""

__all__: list[str] = []
