"""`scolionode serve`."""

import signal
import time
import warnings
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
def command(path: Path) -> None:
    """Run the node: take films, measure them, and send the results.

    SIGTERM or Ctrl-C stops it after it has finished what it can; a second one stops it at once. Nothing is lost
    either way.
    """
    from scolionode.config.loading import load
    from scolionode.config.logs import configure_logging

    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    with suppress(KeyboardInterrupt):
        config = load(path)
        configure_logging(config.logging)
        # Python remembers every warning that it has shown, and pydicom's differ with each untidy header.
        warnings.filterwarnings("ignore", module="pydicom")
        from scolionode.service.node import Node

        pages = None
        if config.web or config.monitoring:
            from scolionode.web.servers import serving

            pages = serving
        with Node(config, pages):
            # A signal that reaches another thread does not wake this one, which alone can run the handler.
            while True:
                time.sleep(0.2)


def _interrupt(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt
