"""What deploy/orthanc/route.lua does with rejection notes, in a real Orthanc."""

import json
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest
from dicomweb_client import DICOMwebClient
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid

from scolionode.outputs.results import build_rejection_note, build_results
from tests.nodes import send
from tests.outputs.cases import case, reread
from tests.servers import free_port, orthanc, wait_for

SCRIPT = Path(__file__).parents[2] / "deploy/orthanc/route.lua"


@pytest.fixture(scope="module")
def pacs(tmp_path_factory):
    settings = {"DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", free_port()]}, "LuaScripts": [str(SCRIPT)]}
    with orthanc(tmp_path_factory.mktemp("orthanc"), dicomweb=True, **settings) as running:
        yield running


def from_node(pacs, *datasets, calling="SCOLIO"):
    assert all(send(pacs.dicom_port, reread(each), calling=calling, called="PACS").Status == 0 for each in datasets)


def stored(pacs, kinds=("sr",), revisions=1, **attributes):
    """A film in the PACS, and the results of each revision."""
    study = case(**attributes)
    pacs.store(study.source)
    sets = [build_results(replace(study.report(), revision=n + 1), study.sources, kinds) for n in range(revisions)]
    from_node(pacs, *(result.dataset for results in sets for result in results))
    return study.source, *sets


def note(film, results, number=0):
    return reread(build_rejection_note(film, [result.reference for result in results], number=number).dataset)


def also_listing(rejection, dataset):
    """As no node would write it."""
    rejection.ContentSequence.append(item := deepcopy(rejection.ContentSequence[-1]))
    item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID = dataset.SOPInstanceUID
    return rejection


def held(pacs, film):
    query = {"Level": "Instance", "Query": {"StudyInstanceUID": film.StudyInstanceUID}, "Expand": True}
    found = json.loads(pacs.request("/tools/find", json.dumps(query).encode()))
    return {each["MainDicomTags"]["SOPInstanceUID"] for each in found}


def uids(film, results):
    return {film.SOPInstanceUID, *(result.dataset.SOPInstanceUID for result in results)}


def test_one_set_of_results_is_left_although_a_second_note_lists_the_first_again(pacs):
    film, first, second, third = stored(pacs, ("sr", "capture", "gsps", "pdf"), revisions=3)
    from_node(pacs, note(film, first), note(film, first), note(film, first + second, 1))
    wait_for(lambda: held(pacs, film) == uids(film, third))


def test_a_note_by_stow_rs_counts_too(pacs):
    film, results = stored(pacs)
    DICOMwebClient(f"{pacs.url}/dicom-web").store_instances([note(film, results)])
    wait_for(lambda: held(pacs, film) == {film.SOPInstanceUID})


def test_no_film_and_no_other_studys_result_is_deleted_whatever_a_note_lists(pacs):
    film, results = stored(pacs, SOPClassUID=SecondaryCaptureImageStorage, Modality="OT")
    radiograph = case(StudyInstanceUID=film.StudyInstanceUID, ManufacturerModelName="scolionode").source
    pacs.store(radiograph)
    other_film, others = stored(pacs)
    rejection = note(film, results)
    for dataset in (film, radiograph, others[0].dataset):
        also_listing(rejection, dataset)
    from_node(pacs, rejection)
    wait_for(lambda: held(pacs, film) == {film.SOPInstanceUID, radiograph.SOPInstanceUID})
    assert held(pacs, other_film) == uids(other_film, others)


def test_only_the_nodes_own_rejection_note_deletes(pacs):
    film, kept, withdrawn = stored(pacs, revisions=2)
    relayed, uploaded, foreign, key_images = notes = [note(film, kept) for _ in range(4)]
    for each in notes:
        each.SOPInstanceUID = generate_uid()
    foreign.ManufacturerModelName = "Another viewer"
    key_images.ConceptNameCodeSequence[0].CodeValue = "113000"
    from_node(pacs, relayed, calling="VIEWER")
    pacs.store(uploaded)
    # The script takes objects in order, so the last one shows that it has seen the rest.
    from_node(pacs, foreign, key_images, note(film, withdrawn))
    wait_for(lambda: held(pacs, film) == uids(film, kept) | {each.SOPInstanceUID for each in notes})
