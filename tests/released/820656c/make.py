"""Writes the files beside it. It runs on the code of commit 820656c, from a checkout of that commit:

PYTHONPATH=inference:node:training:. python PATH/TO/make.py
"""

import shutil
import tarfile
import tempfile
from pathlib import Path

from scolio.phantom import draw_phantom
from tests.training.labelled import succeeds, write_folder, write_preset

from tests.films import dx
from tests.nodes import archive, finished, running_node, send
from tests.servers import wait_for
from tests.service.parts import receiving, scrap

HERE = Path(__file__).parent


def make_spool(folder):
    """Each film's accession number says what became of it."""
    with archive() as pacs, running_node(folder, pacs.port, limits={"drain_seconds": 0}) as node:
        film = dx(draw_phantom(rows=900).pixels, AccessionNumber="HISTORY", StudyDate="20230301")
        finished(node, film)
        pacs.results(film)["sr"].save_as(HERE / "prior.dcm", enforce_file_format=True)
        node.wait_idle()
        node.spool.delete_files(float("inf"))
        finished(node, scrap(AccessionNumber="DELIVERED", IssuerOfPatientID="TEST-SITE"))
        finished(node, scrap(AccessionNumber="SKIPPED", ViewPosition="LL"))
        node.wait_idle()
        pacs.status = 0xA700
        film = scrap(AccessionNumber="UNDELIVERED")
        finished(node, film), finished(node, film)
        film = scrap(AccessionNumber="WRONG", PatientID="TEST-WRONG")
        finished(node, film)
        film.AccessionNumber, film.PatientID = "RIGHT", "TEST-RIGHT"
        finished(node, film)
        wait_for(lambda: node.spool.next_delivery("PACS").tries)
    with receiving(folder) as door:
        send(door.port, scrap(AccessionNumber="WAITING"))
    for name in ("bell", "spool.sqlite-wal", "spool.sqlite-shm"):
        assert name != "spool.sqlite-wal" or not (folder / "spool" / name).exists()
        (folder / "spool" / name).unlink(missing_ok=True)
    pack(folder / "spool")


def make_model(folder):
    write_folder(folder / "data")
    succeeds(
        "train", "--data", folder / "data", "--preset", write_preset(folder / "tiny.yaml"), "--out", folder / "out"
    )
    (folder / "model").mkdir()
    for name in ("manifest.json", "preset.yaml", "spine.onnx", "spine.safetensors"):
        shutil.copy(folder / "out" / name, folder / "model")
    pack(folder / "model")


def make_yaml(folder):
    succeeds("init", "--config", folder / "node.yaml")
    shutil.copy(folder / "node.yaml", HERE)


def pack(folder):
    with tarfile.open(HERE / f"{folder.name}.tar.xz", "w:xz") as packed:
        packed.add(folder, folder.name)


for make in (make_spool, make_model, make_yaml):
    with tempfile.TemporaryDirectory() as temporary:
        make(Path(temporary))
