"""Connections for results, in the destination's own protocol. Everything raises `PeerError`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from scolio.image.own_results import REPORT_CLASSES
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.transport.association import storing
from scolionode.transport.peers import Answer

SENT_CLASSES = tuple(dict.fromkeys((*REPORT_CLASSES, *RESULT_CLASSES.values())))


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
    return storing(config.listen.ae_title, destination, SENT_CLASSES)


def echo(config: Config, destination: Destination) -> None:
    """A C-ECHO; for STOW-RS a request that stores nothing; for HL7 a connection alone."""
    with sender(config, destination) as peer:
        peer.echo()


def accepted_classes(config: Config, destination: Destination) -> set[str]:
    """The classes of results that a DICOM destination agrees to store."""
    with storing(config.listen.ae_title, destination, SENT_CLASSES) as peer:
        return peer.accepted.intersection(SENT_CLASSES)
