"""Connections for results, in the destination's own protocol. Everything raises `PeerError`."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.transport.association import storing
from scolionode.transport.peers import Answer


class Sender(Protocol):
    def echo(self) -> None: ...

    def store(self, path: Path) -> Answer: ...


def sender(config: Config, destination: Destination) -> AbstractContextManager[Sender]:
    # Most nodes never need the HTTP or the HL7 libraries.
    if destination.protocol == "stow":
        from scolionode.transport.stow import stowing

        return stowing(destination)
    if destination.protocol == "hl7":
        from scolionode.transport.mllp import messaging

        return messaging(destination)
    return storing(config.listen.ae_title, destination, RESULT_CLASSES.values())


def echo(config: Config, destination: Destination) -> None:
    """A C-ECHO; for STOW-RS a request that stores nothing; for HL7 a connection alone."""
    with sender(config, destination) as peer:
        peer.echo()


def accepted_classes(config: Config, destination: Destination, sop_classes: Iterable[str]) -> set[str]:
    """Those that a DICOM destination agrees to store."""
    wanted = list(sop_classes)
    with storing(config.listen.ae_title, destination, wanted) as peer:
        return peer.accepted.intersection(wanted)
