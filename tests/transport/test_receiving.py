"""What a sender is told, and what is on disk by then."""

import errno
import os
import struct
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread, uid
from pynetdicom import AE
from pynetdicom.dsutils import encode

from scolionode.store import jobs
from tests.films import dx
from tests.nodes import send
from tests.servers import wait_for
from tests.service.parts import dcmtk, receiving, saved, scrap, stored, stored_files
from tests.transport.raw import ABORT, COMMAND, DATA, LAST, calling, data_pdu, fragment, send_bytes, store_command

OUT_OF_RESOURCES = 0xA700


def test_dcmtk_echoes_and_stores_40_megapixels_in_small_pdus(door, tmp_path):
    film = dx(np.resize(np.arange(251, dtype=np.uint8), (10_000, 4_000)))
    path = saved(film, tmp_path / "film.dcm")
    assert dcmtk("echoscu", "127.0.0.1", door.port)[0]
    assert dcmtk("storescu", "--max-send-pdu", 16384, "127.0.0.1", door.port, path)[0]
    (job,) = jobs.listed(door.store)
    assert (job.state, job.source, job.address, job.accession) == ("queued", "PACS", "127.0.0.1", "TEST-A1")
    assert stored(door.store, job) == film


def test_a_whole_study_comes_on_one_association(door, tmp_path):
    study = [
        scrap(),
        scrap(ViewPosition="LL"),
        scrap(BodyPartExamined="KNEE"),
        scrap(SOPClassUID=uid.XRayRadiationDoseSRStorage),
        scrap(),
    ]
    paths = [saved(each, tmp_path / f"{number}.dcm") for number, each in enumerate(study)]
    _, said = dcmtk("storescu", "127.0.0.1", door.port, *paths)
    assert said.count("Response (Success)") == 5
    assert [(job.state, job.reason_code, bool(job.file)) for job in reversed(jobs.listed(door.store))] == [
        ("queued", None, True),
        ("queued", None, True),
        ("skipped", "body-part", True),
        ("skipped", "sop-class", False),
        ("queued", None, True),
    ]


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless]
)
def test_a_film_is_stored_as_it_came(door, syntax):
    film = scrap()
    if syntax.is_compressed:
        film.compress(syntax)
    film.file_meta.TransferSyntaxUID = syntax
    assert send(door.port, film).Status == 0
    stored = dcmread(door.store.path(jobs.job(door.store, 1).file))
    assert (stored.file_meta.TransferSyntaxUID, stored.PixelData) == (syntax, film.PixelData)


def test_only_what_can_be_decoded_is_accepted_and_lossless_first(door):
    sender = AE("PACS")
    for syntaxes in ([uid.MPEG2MPML], [uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1]):
        sender.add_requested_context(uid.DigitalXRayImageStorageForPresentation, syntaxes)
    sender.add_requested_context("1.2.840.10008.5.1.4.1.2.2.1")
    association = sender.associate("127.0.0.1", door.port, ae_title="SCOLIO")
    association.release()
    assert [each.transfer_syntax for each in association.accepted_contexts] == [[uid.JPEGLosslessSV1]]


def test_success_comes_after_the_film_and_its_name_are_synced(door, monkeypatch):
    synced, fsync = [], os.fsync

    def noting(descriptor):
        fsync(descriptor)
        synced.append(os.fstat(descriptor))

    monkeypatch.setattr(os, "fsync", noting)
    assert send_bytes(door.port, scrap()).Status == 0
    film = door.store.path(jobs.job(door.store, 1).file)
    assert [each.st_ino for each in synced] == [film.stat().st_ino, film.parent.stat().st_ino]
    assert synced[0].st_size == film.stat().st_size


def test_a_failing_disk_gives_out_of_resources_until_it_works_again(door, monkeypatch):
    def failing(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", failing)
        assert send_bytes(door.port, scrap()).Status == OUT_OF_RESOURCES
    assert jobs.listed(door.store) == stored_files(door.store.spool) == []
    assert send_bytes(door.port, scrap()).Status == 0


def test_a_nearly_full_disk_gives_out_of_resources(tmp_path):
    with receiving(tmp_path, limits={"free_megabytes": 10**12}) as door:
        response = send(door.port, dx())
        assert (response.Status, response.ErrorComment) == (OUT_OF_RESOURCES, "The spool's disk is nearly full.")
        assert jobs.listed(door.store) == stored_files(door.store.spool) == []


def test_a_film_streams_into_the_spool_and_a_sender_that_dies_leaves_nothing(door, tmp_path, monkeypatch, caplog):
    (elsewhere := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere))
    film = scrap()
    with calling(door.port, "PACS", film.SOPClassUID) as (channel, _):
        channel.send_message(1, store_command(film), BytesIO())
        channel.send(data_pdu(fragment(bytes(2**17), 0)) * 16)
        wait_for(lambda: sum(path.stat().st_size for path in stored_files(door.store.spool)) > 2**20)
    wait_for(lambda: "broke off in the middle of an instance" in caplog.text)
    assert jobs.listed(door.store) == stored_files(door.store.spool) == list(elsewhere.iterdir()) == []


@pytest.mark.parametrize(
    ("sent", "logged"),
    [
        (struct.pack(">BxL", DATA, 2**31), "a PDU of 2,147,483,648 bytes"),
        (data_pdu(fragment(bytes(2**17), COMMAND)) * 9, "its command is too long"),
        (data_pdu(fragment(b"data", 0)), "comes after its data"),
        (data_pdu(fragment(b"nonsense", COMMAND | LAST)), "its message could not be read"),
        (data_pdu(fragment(encode(store_command(scrap()), True, True), COMMAND | LAST)), "something other than"),
    ],
    ids=["a huge PDU", "an endless command", "data first", "no command", "a film as a C-ECHO"],
)
def test_what_would_fill_memory_is_aborted_and_the_next_film_is_taken(door, caplog, sent, logged):
    with calling(door.port) as (channel, _):
        channel.send(sent)
        assert channel.read_pdu()[0] == ABORT
    wait_for(lambda: logged in caplog.text)
    assert send_bytes(door.port, scrap()).Status == 0


def test_a_command_and_its_data_in_one_pdu_with_no_priority(door):
    film = scrap()
    command = store_command(film)
    del command.Priority
    with calling(door.port, "PACS", film.SOPClassUID) as (channel, _):
        parts = fragment(encode(command, True, True), COMMAND | LAST), fragment(encode(film, False, True), LAST)
        channel.send(data_pdu(*parts))
        assert channel.read_command()[1].Status == 0
    assert dcmread(door.store.path(jobs.job(door.store, 1).file)) == film


@pytest.mark.parametrize(
    "sop_class", ["1.3.12.2.1107.5.9.1", "1.2.840.10008.5.1.4.1.1.12.3"], ids=["private", "retired"]
)
def test_any_storage_class_is_answered(door, sop_class):
    assert send_bytes(door.port, scrap(SOPClassUID=sop_class)).Status == 0


@pytest.mark.parametrize(
    ("film", "syntax", "status", "comment"),
    [
        (scrap(), uid.DeflatedExplicitVRLittleEndian, 0xC000, "labelled as deflated"),
        (scrap(StudyInstanceUID=None), uid.ExplicitVRLittleEndian, 0xA900, "no StudyInstanceUID"),
    ],
    ids=["not deflated", "no study"],
)
def test_an_instance_that_cannot_be_used_gets_a_failure_with_its_reason(door, film, syntax, status, comment):
    response = send_bytes(door.port, film, syntax=syntax)
    assert response.Status == status
    assert comment in response.ErrorComment
    (job,) = jobs.listed(door.store)
    assert (job.state, bool(job.file)) == ("failed", False)
    assert comment in job.reason


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("name", ["2.25.0123.007", "../../film"])
def test_no_path_is_built_from_a_uid(door, tmp_path, name):
    assert send_bytes(door.port, scrap(SOPInstanceUID=name)).Status == 0
    assert jobs.job(door.store, 1).sop_instance_uid == name
    assert [path.relative_to(tmp_path) for path in tmp_path.rglob("*.dcm")] == [
        Path("spool", jobs.job(door.store, 1).file)
    ]
