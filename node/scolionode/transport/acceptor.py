"""One incoming association: who may have it, what may be sent, and the answers."""

from collections.abc import Iterator

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RQ
from pynetdicom.presentation import AllStoragePresentationContexts, PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from scolio.image.syntaxes import decodable_syntaxes
from scolionode.config.schema import Config
from scolionode.transport.channel import C_ECHO, C_STORE, NO_DATA_SET, RESPONSE, Channel, ProtocolError, association
from scolionode.transport.peers import Caller as Caller
from scolionode.transport.peers import Offer as Offer
from scolionode.transport.peers import Status
from scolionode.transport.peers import Store as Store

STORAGE_CLASSES = frozenset(context.abstract_syntax for context in AllStoragePresentationContexts)
_STORAGE_ROOT = "1.2.840.10008.5.1.4.1.1."
_ACCEPTED, _UNKNOWN_CLASS, _UNKNOWN_SYNTAXES = 0, 3, 4
_LONGEST_DISCARD = 2**32


class Rejection(Exception):
    """An association that we turn down. `codes` are the result, source and reason of PS3.8 table 9-21."""

    def __init__(self, cause: str, message: str, codes: tuple[int, int, int]) -> None:
        super().__init__(message)
        self.cause, self.codes = cause, codes


def titles(request: bytes) -> tuple[str, str]:
    """The called and the calling AE title, read by hand because pynetdicom gives up on a blank one."""
    called, calling = (request[start : start + 16].decode("latin-1").strip(" \0") for start in (10, 26))
    return called, calling


def identify(config: Config, request: bytes, address: str) -> Caller:
    """Raises `Rejection`."""
    called, calling = titles(request)
    source = config.source(calling, address)
    if not calling:
        raise Rejection("calling-ae", "its calling AE title is blank", (1, 1, 3))
    if source is None and any(calling == known.ae_title for known in config.sources):
        raise Rejection("address", f"its address is not among the addresses of the source {calling!r}", (1, 1, 3))
    if source is None:
        raise Rejection("calling-ae", f"its calling AE title {calling!a} is not among the sources", (1, 1, 3))
    if called != config.listen.ae_title:
        raise Rejection("called-ae", f"it called AE title {called!a}, not {config.listen.ae_title!r}", (1, 1, 7))
    return Caller(source, address)


def is_storage(sop_class: UID) -> bool:
    """Retired and private classes count, so that a PACS can route a whole study with no error."""
    return sop_class in STORAGE_CLASSES or sop_class.startswith(_STORAGE_ROOT) or sop_class.is_private


class Acceptor:
    def __init__(self, channel: Channel, caller: Caller, request: bytes) -> None:
        """Accepts the association."""
        self._channel, self._caller = channel, caller
        called, calling = titles(request)
        pdu = A_ASSOCIATE_RQ()
        # Some senders pad their titles with zeros, which pynetdicom takes for damage.
        pdu.decode(request[:10] + f"{called:16}{calling:16}".encode() + request[42:])
        proposal = pdu.to_primitive()
        contexts = [_negotiate(context) for context in proposal.presentation_context_definition_list]
        self._accepted = {context.context_id: context for context in contexts if context.result == _ACCEPTED}
        answer = association(calling, called)
        answer.presentation_context_definition_results_list = contexts
        channel.limit_pdus(proposal.maximum_length_received)
        channel.send(A_ASSOCIATE_AC(answer).encode())

    def answer(self, context_id: int, command: Dataset, store: Store) -> None:
        """Serves one request."""
        context, operation = self._accepted.get(context_id), command.get("CommandField")
        has_data = command.get("CommandDataSetType") != NO_DATA_SET
        if context is None or (operation, has_data) not in ((C_ECHO, False), (C_STORE, True)):
            raise ProtocolError("it asked for something other than C-ECHO or C-STORE in an accepted context")
        status = Status()
        if operation == C_STORE:
            instance = str(command.get("AffectedSOPInstanceUID") or "")
            data = self._channel.read_data()
            status = store(
                self._caller, Offer(str(context.abstract_syntax), instance, context.transfer_syntax[0]), data
            )
            _discard(data)
        response = Dataset()
        for keyword in ("AffectedSOPClassUID", "AffectedSOPInstanceUID"):
            if keyword in command:
                response.add(command[keyword])
        response.CommandField = command.CommandField | RESPONSE
        response.MessageIDBeingRespondedTo = command.get("MessageID")
        response.Status = status.code
        if status.comment:
            response.ErrorComment = status.comment.encode("ascii", "replace").decode()[:64]
        self._channel.send_message(context_id, response)


def _negotiate(proposed: PresentationContext) -> PresentationContext:
    sop_class = UID(proposed.abstract_syntax or "")
    syntaxes = [syntax for syntax in decodable_syntaxes() if syntax in proposed.transfer_syntax]
    context = PresentationContext()
    context.context_id, context.abstract_syntax = proposed.context_id, proposed.abstract_syntax
    context.transfer_syntax = [(syntaxes or decodable_syntaxes())[0]]
    if sop_class != Verification and not is_storage(sop_class):
        context.result = _UNKNOWN_CLASS
    else:
        context.result = _ACCEPTED if syntaxes else _UNKNOWN_SYNTAXES
    return context


def _discard(data: Iterator[memoryview]) -> None:
    """A sender reads the status only after it has sent the whole instance."""
    size = 0
    for piece in data:
        size += len(piece)
        if size > _LONGEST_DISCARD:
            raise ProtocolError("it sent an instance of more than 4 GB")
