"""Checks of the destinations. Nothing is stored in them, and no patient is looked up."""

from collections.abc import Iterator

from pydicom.uid import Comprehensive3DSRStorage, ImplicitVRLittleEndian, generate_uid

from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.priors.search import searched
from scolionode.setup.check_line import Line
from scolionode.setup.local_checks import check_tls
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
    except PeerError as error:
        # Most causes come with their cure. Those of the network do not.
        cure = "" if ";" in str(error) else "; check its address and port, that it is running, and any firewall"
        yield Line("FAIL", subject, f"{error}{cure}")
        return
    if destination in searched(config):
        yield _follow_up(config, destination, subject)


def _classes(config: Config, destination: Destination, subject: str) -> Iterator[Line]:
    wanted = {kind: sop_class for kind, sop_class in RESULT_CLASSES.items() if kind in destination.results}
    accepted = accepted_classes(config, destination, wanted.values())
    for kind, sop_class in wanted.items():
        name = sop_class.name
        if sop_class in accepted:
            yield Line("ok", subject, f"accepts {kind} ({name})")
        else:
            yield Line(
                "FAIL", subject, f"does not accept {kind}; allow {name} there, or leave {kind} out of its results"
            )


def _follow_up(config: Config, pacs: Destination, subject: str) -> Line:
    by_get = config.follow_up.retrieve == "get"
    getting = Getting([Comprehensive3DSRStorage], [ImplicitVRLittleEndian], lambda _: 0) if by_get else None
    try:
        with open_session(config, pacs, getting) as session:
            # No study has a UID that was made just now.
            session.find("STUDY", StudyInstanceUID=generate_uid(None))
            session.require_retrieval()
    except PeerError as error:
        cure = "let the node query and retrieve there, or change follow_up.retrieve or follow_up.search"
        return Line("FAIL", subject, f"follow-up: {error}; {cure}")
    if not by_get and all(source.ae_title != pacs.ae_title for source in config.sources):
        text = f"follow-up: by C-MOVE the PACS calls the node, and {pacs.ae_title} is not among the sources"
        return Line("warn", subject, f"{text}; add it, unless the PACS calls under another AE title")
    return Line("ok", subject, f"answers C-FIND and offers {'C-GET' if by_get else 'C-MOVE'}, for follow-up")
