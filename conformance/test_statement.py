"""Holds the conformance statement's tables against the code."""

import re
from pathlib import Path

from pydicom.sr.coding import Code
from pydicom.uid import UID
from pynetdicom.sop_class import Verification

from scolio.image.syntaxes import decodable_syntaxes
from scolio.measurements.catalogue import all_codes
from scolio.measurements.measurement import PRIVATE_SCHEME
from scolionode.config.selection import Selection
from scolionode.dicom import identity
from scolionode.outputs.objects import codes
from scolionode.transport import query as session
from scolionode.transport.access import is_storage
from scolionode.transport.association import SYNTAXES
from scolionode.transport.outgoing import SENT_CLASSES
from scolionode.transport.peers import IMPLEMENTATION_UID

STATEMENT = Path(__file__).with_name("statement.md").read_text(encoding="utf-8")


def rows(heading):
    table = re.search(r"(^\|.*\n)+", STATEMENT.partition(f" {heading}\n")[2], re.MULTILINE)[0]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]


def test_sop_classes():
    table = rows("Network services")
    assert [name for name, *_ in table] == [UID(uid).name for _, uid, *_ in table]
    used = dict.fromkeys([Verification, session.Find, session.Move, session.Get], "Yes")
    used |= dict.fromkeys(SENT_CLASSES, "Result")
    assert {uid: user for _, uid, user, _ in table if user != "No"} == used
    assert {uid for _, uid, _, provider in table if provider == "Measured"} == set(Selection().sop_classes)
    for _, uid, _, provider in table:
        assert (provider != "No") == (uid == Verification or is_storage(UID(uid)))


def test_transfer_syntaxes():
    assert rows("Transfer syntaxes received") == [[uid.name, uid] for uid in decodable_syntaxes()]
    assert rows("Transfer syntaxes sent") == [[uid.name, uid] for uid in SYNTAXES]


def test_identity():
    assert dict(rows("Association policies"))["Implementation Class UID"] == IMPLEMENTATION_UID
    series = {(int(number), description) for _, number, description, _ in rows("Created objects")}
    assert series == {(identity.SERIES_NUMBERS[kind], identity.SERIES_NAMES[kind]) for kind in identity.ALL_KINDS}


def test_private_codes():
    groups = [value.values() if isinstance(value, dict) else [value] for value in vars(codes).values()]
    known = [code for group in groups for code in group if isinstance(code, Code)]
    known += map(codes.of, all_codes().values())
    private = {code.value: code.meaning for code in known if code.scheme_designator == PRIVATE_SCHEME}
    assert dict(rows("Private codes")) == private
