"""deploy/orthanc/route.lua in a real Orthanc."""

import json
from pathlib import Path

import numpy as np
import pytest
from pydicom.uid import DigitalXRayImageStorageForPresentation, EnhancedSRStorage, XRayRadiationDoseSRStorage
from pynetdicom import AE, evt

from tests.films import dx
from tests.nodes import send
from tests.servers import free_port, orthanc, wait_for

SCRIPT = Path(__file__).parents[2] / "deploy/orthanc/route.lua"


class Listener:
    """Stands where the node would, and notes the accession number of each film."""

    def __init__(self):
        self.port, self.got, self.entity = free_port(), [], AE("SCOLIO")
        self.entity.add_supported_context(DigitalXRayImageStorageForPresentation)
        self.entity.add_supported_context(EnhancedSRStorage)

    def start(self, **statuses):
        """`statuses` are its answers, by accession number."""

        def store(event):
            self.got.append(event.dataset.AccessionNumber)
            return statuses.get(event.dataset.AccessionNumber, 0)

        handler = (evt.EVT_C_STORE, store)
        self.entity.start_server(("127.0.0.1", self.port), block=False, evt_handlers=[handler])


@pytest.fixture
def node():
    listener = Listener()
    yield listener
    listener.entity.shutdown()


@pytest.fixture
def pacs(tmp_path, node):
    modalities = {"scolio": ["SCOLIO", "127.0.0.1", node.port]}
    with orthanc(tmp_path, DicomModalities=modalities, LuaScripts=[str(SCRIPT)], ExecuteLuaEnabled=True) as pacs:
        yield pacs


def film(accession, **attributes):
    return dx(np.zeros((8, 8), np.uint8), AccessionNumber=accession, **attributes)


def transfers(pacs):
    return sorted(job["State"] for job in json.loads(pacs.request("/jobs?expand")))


def test_radiographs_go_to_the_node_and_nothing_else_does(pacs, node):
    node.start()
    assert send(pacs.dicom_port, film("RETURNED"), calling="SCOLIO", called="PACS").Status == 0
    assert send(pacs.dicom_port, film("CT", Modality="CT"), calling="SCANNER", called="PACS").Status == 0
    pacs.store(film("UNSTATED", Modality=None))
    assert send(pacs.dicom_port, film("DX"), calling="XRAY", called="PACS").Status == 0
    pacs.store(film("UPLOADED", Modality="CR"))
    pacs.store(film("OWN PICTURE", Modality="OT", ManufacturerModelName="scolionode"))
    for modality in ("OT", "SC"):
        pacs.store(film(modality, Modality=modality))
    pacs.store(film("DOSE", Modality="SR", SOPClassUID=XRayRadiationDoseSRStorage))
    pacs.store(film("MOVED LINE", Modality="SR", SOPClassUID=EnhancedSRStorage))
    wait_for(lambda: {"DX", "UPLOADED", "OT", "SC", "MOVED LINE"} <= set(node.got))
    assert len(transfers(pacs)) == 5


def test_a_film_that_is_refused_for_good_is_sent_once_and_a_full_disk_is_waited_out(pacs, node):
    node.start(DAMAGED=0xC000, UNFIT=0xA900, UNLUCKY=0x0110, FULL=0xA700)
    for name in ("DAMAGED", "UNFIT", "UNLUCKY", "FULL"):
        pacs.store(film(name))
    wait_for(lambda: pacs.request("/tools/execute-script", b"OnHeartBeat()") or node.got.count("FULL") > 7)
    assert [node.got.count(name) for name in ("DAMAGED", "UNFIT", "UNLUCKY")] == [1, 1, 5]


def test_films_of_an_outage_follow_the_next_one_and_are_not_tried_meanwhile(pacs, node):
    *_, deleted = (pacs.store(film(name)) for name in ("FIRST", "SECOND", "DELETED"))
    wait_for(lambda: transfers(pacs) == ["Failure"] * 3)
    pacs.request(deleted["Path"], method="DELETE")
    node.start()
    pacs.store(film("NEXT"))
    wait_for(lambda: transfers(pacs).count("Success") == 3)
    assert sorted(node.got) == ["FIRST", "NEXT", "SECOND"]


def test_a_heartbeat_ends_an_outage(pacs, node):
    for name in ("FIRST", "SECOND"):
        pacs.store(film(name))
    wait_for(lambda: transfers(pacs) == ["Failure"] * 2)
    node.start()

    def beat():
        """Debian's Orthanc is too old to do it by itself."""
        pacs.request("/tools/execute-script", b"OnHeartBeat()")
        return sorted(node.got) == ["FIRST", "SECOND"]

    wait_for(beat)
