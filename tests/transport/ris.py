"""A reporting system on loopback: hl7apy's MLLP server."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from hl7apy.mllp import AbstractHandler, MLLPServer
from hl7apy.parser import parse_message


def acknowledgement(code, control_id):
    return f"\x0bMSH|^~\\&|RIS||||20240301||ACK^R01|1|P|2.5.1\rMSA|{code}|{control_id}|TEST^SECRET\r\x1c\r"


@dataclass
class Ris:
    port: int = 0
    received: list = field(default_factory=list)
    """Each message, parsed without groups."""
    answer: object = "AA"
    """An acknowledgement code, or a function from the control ID to the whole reply."""


@contextmanager
def reporting_system(answer="AA", tls=None):
    ris = Ris(answer=answer)

    class Handler(AbstractHandler):
        def reply(self):
            ris.received.append(message := parse_message(self.incoming_message, find_groups=False))
            control_id = message.msh.msh_10.value
            return ris.answer(control_id) if callable(ris.answer) else acknowledgement(ris.answer, control_id)

    with MLLPServer("127.0.0.1", 0, {"ORU^R01^ORU_R01": (Handler,)}) as server:
        if tls:
            server.socket = tls.context().wrap_socket(server.socket, server_side=True)
        ris.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield ris
        finally:
            server.shutdown()
