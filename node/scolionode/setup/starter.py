"""A first configuration file."""

import json
import os
import secrets
import socket
from collections.abc import Sequence
from pathlib import Path

from scolionode.config.peers import Destination
from scolionode.config.schema import Listen

PASSWORD_FILE = "admin-password"

_TEMPLATE = """\
# scolionode. Paths are relative to this file. After a change, run: scolionode check --config {name}

# Register this AE title and port in the PACS, and route spine radiographs to it.
listen:
  ae_title: {ae_title}
  host: {host}  # 127.0.0.1 takes senders on this machine alone; 0.0.0.0 takes them on every network
  port: {port}

# Only these AE titles may send films.
sources:
  - ae_title: {pacs_ae_title}
    {addresses}  # and only from these addresses

# Every result goes to each of these.
destinations:
  - ae_title: {pacs_ae_title}
    host: {pacs_host}
    port: {pacs_port}
    # results: [sr, capture, gsps, rejection-note, pdf]

# The films of a study get one set of results, once none has come for this long.
studies:
  quiet_seconds: 20

# The node keeps its record, films and results in this folder. It holds patient data.
spool: {spool}

# Also looks for a patient's earlier studies in the PACS. Enable it once the PACS lets the node query and retrieve.
follow_up:
  enabled: false
  retrieve: move  # or get
  measure_earlier: true  # fetch and measure earlier films that have no report
  send_earlier: false  # send their results too

# The status page: http://127.0.0.1:8080
web:
  port: 8080
  users:
    - name: admin
      role: admin  # or reviewer, or viewer
      {full_name}  # signing a report needs a person's name
      password: {{file: {password_file}}}
"""


def addresses_of(host: str) -> list[str]:
    """Empty for a name that this machine cannot look up."""
    try:
        return sorted({str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)})
    except (OSError, UnicodeError):
        return []


def write_starter(
    path: Path, listen: Listen, pacs: Destination, spool: Path, *, senders: Sequence[str], full_name: str = ""
) -> None:
    """Writes the file, and beside it a random password unless one is there. Raises `FileExistsError`.

    `senders` are the addresses that the PACS sends from. With none, the node listens on this machine alone.
    """
    every_network = "0.0.0.0" if any(":" not in each for each in senders) else '"::"'
    # JSON strings are YAML too, and no AE title then reads as a comment or a list.
    text = _TEMPLATE.format(
        name=path.name,
        ae_title=json.dumps(listen.ae_title),
        host=every_network if senders else "127.0.0.1",
        addresses=f"addresses: {json.dumps([*senders])}" if senders else "# addresses: [10.0.0.5]",
        full_name=f"full_name: {json.dumps(full_name, ensure_ascii=False)}" if full_name else "# full_name: Your Name",
        port=listen.port,
        pacs_ae_title=json.dumps(pacs.ae_title),
        pacs_host=json.dumps(pacs.host),
        pacs_port=pacs.port,
        spool=json.dumps(str(spool), ensure_ascii=False),
        password_file=PASSWORD_FILE,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    if not (password := path.with_name(PASSWORD_FILE)).exists():
        with os.fdopen(os.open(password, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secrets.token_urlsafe(18) + "\n")
