"""A sender that does what no library would: odd titles, half an instance, any bytes as a data set."""

import socket
import struct
from contextlib import contextmanager
from io import BytesIO

from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian
from pynetdicom.dsutils import decode, encode
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE, ImplementationClassUIDNotification, MaximumLengthNotification
from pynetdicom.presentation import build_context

ACCEPT, REJECT, DATA, ABORT = 2, 3, 4, 7
COMMAND, LAST = 1, 2


def fragment(data, flags):
    return struct.pack(">LBB", len(data) + 2, 1, flags) + data


def data_pdu(*fragments):
    return struct.pack(">BxL", DATA, sum(map(len, fragments))) + b"".join(fragments)


class Channel:
    def __init__(self, connection):
        self.send, self._connection = connection.sendall, connection

    def read_pdu(self):
        """Empty when the node has hung up."""
        if header := self._connection.recv(6, socket.MSG_WAITALL):
            body, length = b"", struct.unpack(">2xL", header)[0]
            while len(body) < length:
                body += self._connection.recv(length - len(body))
            return header + body
        return b""

    def read_command(self):
        pdu = self.read_pdu()
        assert pdu[0] == DATA
        return pdu[10], decode(BytesIO(pdu[12:]), True, True)

    def send_message(self, _context, command, data):
        """An empty stream leaves the data set to come."""
        self.send(data_pdu(fragment(encode(command, True, True), COMMAND | LAST)))
        piece = data.read(2**18 - 6)
        while piece:
            following = data.read(2**18 - 6)
            self.send(data_pdu(fragment(piece, 0 if following else LAST)))
            piece = following


def request(calling="PACS", sop_class="1.2.840.10008.1.1", syntax=ExplicitVRLittleEndian):
    primitive, context = A_ASSOCIATE(), build_context(sop_class, syntax)
    primitive.application_context_name = "1.2.840.10008.3.1.1.1"
    primitive.calling_ae_title, primitive.called_ae_title = "PACS", "SCOLIO"
    context.context_id, implementation = 1, ImplementationClassUIDNotification()
    implementation.implementation_class_uid = "2.25.1"
    primitive.presentation_context_definition_list = [context]
    primitive.user_information = [MaximumLengthNotification(), implementation]
    encoded = A_ASSOCIATE_RQ(primitive).encode()
    return encoded[:26] + calling.ljust(16).encode() + encoded[42:]


@contextmanager
def calling(port, *args, **keys):
    """A channel on which an association has been asked for, and the answer."""
    with socket.create_connection(("127.0.0.1", port), 120) as connection:
        channel = Channel(connection)
        channel.send(request(*args, **keys))
        yield channel, channel.read_pdu()


def store_command(film):
    command = Dataset()
    command.CommandGroupLength = 0
    command.AffectedSOPClassUID, command.AffectedSOPInstanceUID = film.SOPClassUID, film.SOPInstanceUID
    command.CommandField, command.MessageID, command.Priority, command.CommandDataSetType = 1, 1, 0, 1
    return command


def send_bytes(port, film, data=None, syntax=ExplicitVRLittleEndian):
    """The response to a C-STORE of the film, with the stream `data` in place of its data set."""
    with calling(port, "PACS", film.SOPClassUID, syntax) as (channel, _):
        channel.send_message(1, store_command(film), data or BytesIO(encode(film, False, True)))
        return channel.read_command()[1]
