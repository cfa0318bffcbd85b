"""Checks of the destinations. Nothing is stored in them, and no patient is looked up."""

from collections.abc import Iterator

from pydicom.uid import ImplicitVRLittleEndian, generate_uid

from scolio.image.own_results import REPORT_CLASSES
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.priors.search import searched
from scolionode.setup.check_line import Line
from scolionode.setup.local_checks import check_tls
from scolionode.setup.starter import addresses_of
from scolionode.transport.outgoing import accepted_classes, echo
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Getting, open_session

_ANSWERS = {"dicom": "answers C-ECHO", "stow": "answers HTTP", "hl7": "takes a connection; no HL7 message was sent"}


def check_destination(config: Config, destination: Destination) -> Iterator[Line]:
    subject = f"destination {destination.name}"
    if destination.tls:
        lines = list(check_tls(subject, destination.tls))
        yield from lines
        if any(line.verdict == "FAIL" for line in lines):
            return
    try:
        echo(config, destination)
        yield Line("ok", subject, f"{destination.address} {_ANSWERS[destination.protocol]}")
        if destination.protocol == "dicom":
            yield from _classes(config, destination, subject)
            yield from _as_source(config, destination, subject)
    except PeerError as error:
        # Most causes come with their cure. Those of the network do not.
        cure = "" if ";" in str(error) else "; check its address and port, that it is running, and any firewall"
        yield Line("FAIL", subject, f"{error.in_full}{cure}")
        return
    if destination in searched(config):
        yield _follow_up(config, destination, subject)


def _classes(config: Config, destination: Destination, subject: str) -> Iterator[Line]:
    accepted = accepted_classes(config, destination)
    for kind in filter(destination.results.__contains__, RESULT_CLASSES):
        offered = REPORT_CLASSES if kind == "sr" else (RESULT_CLASSES[kind],)
        name = " or ".join(each.name for each in offered)
        if taken := next(filter(accepted.__contains__, offered), None):
            yield Line("ok", subject, f"accepts {kind} ({taken.name})")
        elif kind == "rejection-note":
            yield Line("ok", subject, f"takes no rejection notes ({name}), so superseded results stay in sight there")
        else:
            cure = f"allow {name} there, or leave {kind} out of its results"
            yield Line("FAIL", subject, f"does not accept {kind}; {cure}")


def _as_source(config: Config, pacs: Destination, subject: str) -> Iterator[Line]:
    if any(source.ae_title == pacs.ae_title for source in config.sources):
        addresses = addresses_of(pacs.host)
        if addresses and not any(config.source(pacs.ae_title, address) for address in addresses):
            text = f"its address, {addresses[0]}, is not among the addresses of the source {pacs.ae_title}"
            yield Line("warn", subject, f"{text}; add it, unless the PACS sends from another")


def _follow_up(config: Config, pacs: Destination, subject: str) -> Line:
    by_get = config.follow_up.retrieve == "get"
    getting = Getting(REPORT_CLASSES, [ImplicitVRLittleEndian], lambda _: 0) if by_get else None
    try:
        with open_session(config, pacs, getting) as session:
            # No study has a UID that was made just now.
            session.find("STUDY", StudyInstanceUID=generate_uid(None))
            session.require_retrieval()
    except PeerError as error:
        cure = "let the node query and retrieve there, or change follow_up.retrieve or follow_up.search"
        return Line("FAIL", subject, f"follow-up: {error.in_full}; {cure}")
    if not by_get and all(source.ae_title != pacs.ae_title for source in config.sources):
        text = f"follow-up: by C-MOVE the PACS calls the node, and {pacs.ae_title} is not among the sources"
        return Line("warn", subject, f"{text}; add it, unless the PACS calls under another AE title")
    return Line("ok", subject, f"answers C-FIND and offers {'C-GET' if by_get else 'C-MOVE'}, for follow-up")
