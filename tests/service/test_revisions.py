"""What a real archive ends up with when films come again, come late, or are reviewed."""

import json
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from io import BytesIO
from threading import current_thread

import pytest
from pydicom import dcmread
from pydicom.uid import generate_uid
from scolionode.engine.records import dated_film

from scolio.report.study import Author, Review
from scolio.synthetic.phantom import draw_phantom
from scolionode.cli.job_list import as_dict, as_text
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.dicom.private_block import predecessors_of, read_study
from scolionode.priors.search import Pending
from scolionode.store import Conflict
from tests.films import dx
from tests.nodes import archive, destination, running_node, send
from tests.servers import orthanc, wait_for
from tests.service.parts import scrap
from tests.transport.ris import reporting_system

KINDS = {sop_class: kind for kind, sop_class in RESULT_CLASSES.items()}
NODE = ["SCOLIO", "127.0.0.1", 104]


@cache
def spine():
    return draw_phantom(rows=900, heart="right").pixels


@dataclass
class Site:
    node: object
    pacs: object

    def send(self, *films):
        """Returns the last film's job, once all is done."""
        for film in films:
            assert send(self.node.port, film).Status == 0
        return self.settled(self.node.spool.jobs(limit=1)[0].id)

    def settled(self, job):
        assert self.node.wait_idle(120)
        return self.node.spool.job(job)

    def held(self, film):
        """The results in the film's study, in the order in which they came."""
        query = {"Level": "Instance", "Expand": True, "Query": {"StudyInstanceUID": film.StudyInstanceUID}}
        found = {each["ID"] for each in json.loads(self.pacs.request("/tools/find", json.dumps(query).encode()))}
        changes = json.loads(self.pacs.request("/changes?limit=10000"))["Changes"]
        names = [each["ID"] for each in changes if each["ChangeType"] == "NewInstance" and each["ID"] in found]
        return [dcmread(BytesIO(self.pacs.request(f"/instances/{name}/file"))) for name in names]

    def reports(self, film):
        return [read_study(each) for each in self.held(film) if KINDS[each.SOPClassUID] == "sr"]

    @contextmanager
    def pacs_away(self):
        """Orthanc turns away a caller that it does not know."""
        self.pacs.request("/modalities/node", method="DELETE")
        yield
        self.pacs.request("/modalities/node", json.dumps(NODE).encode(), "PUT")
        self.node.spool.retry()

    def queued(self, film):
        assert send(self.node.port, film).Status == 0
        number = self.node.spool.jobs(limit=1)[0].id
        return wait_for(lambda: (job := self.node.spool.job(number)).deliveries and job)

    def approve(self, job, based_on=None):
        report = self.node.spool.report(job.study)
        films = [replace(film, reviewed=True) for film in report.films]
        signature = Author("person", "Test Reviewer"), Review("approved", datetime.now(UTC).replace(microsecond=0))
        self.node.revise(job.study, based_on or report.revision, films, *signature)
        return self.settled(job.id)


@pytest.fixture(scope="module")
def archive_server(tmp_path_factory):
    keys = {"DicomModalities": {"node": NODE}, "DicomAlwaysAllowStore": False, "DicomAlwaysAllowEcho": False}
    with orthanc(tmp_path_factory.mktemp("orthanc"), **keys) as pacs:
        yield pacs


@pytest.fixture(scope="module")
def lone(tmp_path_factory, archive_server):
    """Each film is a study of its own."""
    with running_node(tmp_path_factory.mktemp("lone"), archive_server.dicom_port) as node:
        yield Site(node, archive_server)


@pytest.fixture(scope="module")
def whole(tmp_path_factory, archive_server):
    with ExitStack() as stack:
        signed, ris = stack.enter_context(archive()), stack.enter_context(reporting_system())
        destinations = [
            destination(archive_server.dicom_port, name="pacs", results=["sr", "capture", "gsps", "rejection-note"]),
            destination(signed.port, name="signed", results="sr", reviewed_only=True),
            {"protocol": "hl7", "host": "127.0.0.1", "port": ris.port},
        ]
        keys = {"destinations": destinations, "studies": {"quiet_seconds": 0}}
        site = Site(stack.enter_context(running_node(tmp_path_factory.mktemp("whole"), **keys)), archive_server)
        site.signed, site.ris = signed, ris
        yield site


def test_a_film_that_returns_to_its_first_patient_ends_with_that_patients_results(lone):
    film, jobs = scrap(), []
    for film.PatientID in ("TEST-A", "TEST-B", "TEST-A"):
        jobs.append(lone.send(film))
    assert [each.PatientID for each in lone.held(film)] == ["TEST-A"] * 2 + ["TEST-B"] * 2 + ["TEST-A"] * 2
    (alert,) = lone.node.spool.alerts()
    assert alert.job == jobs[1].id
    wait_for(lambda: lone.node.audit.latest.get("misfiled", {}).get("job") == alert.job)
    assert lone.node.dismiss(alert.study, "admin")


def test_pixels_that_return_end_with_their_own_report_and_picture(lone):
    film = scrap()
    first = film.PixelData
    for film.PixelData in (first, first[::-1][1:] + b"\0", first):
        job = lone.send(film)
    held = lone.held(film)
    assert [each.SOPInstanceUID for each in held[4:]] == [each.sop_instance_uid for each in job.results]
    assert (len(held), job.revision) == (6, 3)


def test_measuring_an_old_copy_again_does_not_undo_a_corrected_side(lone):
    film = dx(spine(), PatientOrientation=["R", "F"])
    wrong = lone.send(film)
    film.PatientOrientation = ["L", "F"]
    right = lone.send(film)
    assert lone.node.spool.job(wrong.id).replaced_by == lone.node.spool.rerun(wrong.id) == right.id
    assert lone.settled(right.id).revision == 2
    sides = [[curve.convexity for curve in report.films[0].curves] for report in lone.reports(film)]
    assert sides[0] != sides[-1] == [curve.convexity for curve in right.assessment.curves]


def test_results_for_the_wrong_patient_that_still_wait_are_never_sent(lone):
    film = scrap(PatientID="TEST-WRONG")
    with lone.pacs_away():
        lone.queued(film)
        film.PatientID = "TEST-RIGHT"
        job = lone.queued(film)
    lone.settled(job.id)
    assert [each.PatientID for each in lone.held(film)] == ["TEST-RIGHT"] * 2
    assert lone.node.spool.alerts() == []


@pytest.mark.parametrize("size", [4096, 140])
def test_a_waiting_result_that_is_cut_short_is_made_again(lone, size):
    film = scrap()
    with lone.pacs_away():
        job = lone.queued(film)
        for result in job.results:
            result.path.write_bytes(result.path.read_bytes()[:size])
    wait_for(lambda: {each.state for each in lone.node.spool.job(job.id).deliveries} == {"delivered"})
    held = {KINDS[each.SOPClassUID]: each for each in lone.held(film)}
    assert read_study(held["sr"]).revision == 1
    assert held["capture"].pixel_array.any()


def test_no_results_are_made_while_the_disk_is_nearly_full(lone, monkeypatch, caplog):
    film, free_bytes = scrap(), lone.node.spool.free_bytes
    with monkeypatch.context() as full:
        full.setattr(lone.node.spool, "free_bytes", lambda: 0 if current_thread().name == "measurer" else free_bytes())
        assert send(lone.node.port, film).Status == 0
        wait_for(lambda: "No results are made" in caplog.text)
        (job,) = lone.node.spool.jobs(limit=1)
        assert job.results == ()
    lone.settled(job.id)
    assert len(lone.held(film)) == 2


def test_measure_anyway_measures_a_frontal_film_marked_lateral_and_files_no_refusal(lone):
    frontal, unmeasurable = dx(spine(), ViewPosition="LL"), scrap(ViewPosition="LL")
    for film, state in ((frontal, "measured"), (unmeasurable, "refused")):
        job = lone.send(film)
        assert lone.node.rerun(job.id, "admin")
        assert (job.state, lone.settled(job.id).state) == ("skipped", state)
    assert [report.films[0].view for report in lone.reports(frontal)] == ["frontal"]
    assert lone.held(unmeasurable) == []


def test_a_failed_search_keeps_the_comparison_and_is_tried_again(lone, monkeypatch):
    earlier, film = (dx(spine(), PatientID="TEST-FOLLOWED", StudyDate=day) for day in ("20230301", "20240301"))
    prior = dated_film(lone.send(earlier).report, earlier)

    def search_gives(**found):
        priors = replace(Pending().wait(), **found)
        monkeypatch.setattr(lone.node._reporter, "search", lambda *_: type("Search", (), {"wait": lambda: priors}))

    search_gives(reports=(prior,))
    job = lone.send(film)
    search_gives(problem="the PACS took too long", retry=True)
    lone.node.rerun(job.id, "admin")
    assert lone.settled(job.id).report.comparison == job.report.comparison is not None
    assert as_dict(job)["comparison"] == job.report.comparison.to_dict()
    assert job.report.comparison.summary in as_text([job], {})[1]
    assert (len(lone.reports(film)), lone.node.spool.study(job.study).searches) == (1, 1)


def test_a_late_film_and_a_review_each_make_a_revision_and_nothing_undoes_the_review(whole):
    film = dx(spine(), PatientID="TEST-WHOLE")
    late = scrap(StudyInstanceUID=film.StudyInstanceUID, PatientID=film.PatientID)
    job, spool = whole.send(film), whole.node.spool
    assert (spool.study(job.study).review, whole.signed.of(film)) == ("open", [])

    whole.approve(job)
    with pytest.raises(Conflict):
        whole.approve(job, based_on=1)
    whole.node.rerun(job.id, "admin")
    whole.settled(job.id)
    assert whole.send(film).revision == 2
    assert (spool.study(job.study).review, spool.report(job.study, 1).author.kind) == ("approved", "model")

    while spool.delete_files(float("inf"), held=False):
        pass
    whole.send(late)
    reports = whole.reports(film)
    assert [(each.revision, each.author.kind, len(each.films)) for each in reports] == [
        (1, "model", 1),
        (2, "person", 1),
        (3, "model", 2),
    ]
    assert (reports[-1].films[0].reviewed, spool.study(job.study).review) == (True, "open")
    assert {read_study(each).revision for each in whole.signed.of(film)} == {2}
    held = whole.held(film)
    srs, notes = ([each for each in held if KINDS[each.SOPClassUID] == kind] for kind in ("sr", "rejection-note"))
    assert [predecessors_of(each)[0].SOPInstanceUID for each in srs[1:]] == [each.SOPInstanceUID for each in srs[:2]]
    withdrawn = {each.value for each in notes[0].iterall() if each.keyword == "ReferencedSOPInstanceUID"}
    assert withdrawn == {each.sop_instance_uid for each in spool.revision(job.study, 1).results if each.kind != "hl7"}
    assert {each.value for each in notes[-1].iterall() if each.keyword == "ReferencedSOPInstanceUID"} == withdrawn
    assert len({message.to_er7() for message in whole.ris.received}) >= 3


def test_a_fetched_study_that_is_not_to_be_sent_is_kept_for_comparison_alone(whole):
    film = scrap(PatientID=generate_uid()[-16:])
    whole.node.spool.expect(film.StudyInstanceUID, send=False)
    job = whole.send(film)
    (kept,) = whole.node.spool.earlier(film.PatientID)
    assert (kept.heading.StudyInstanceUID, kept.jobs) == (film.StudyInstanceUID, (job.id,))
    assert (whole.held(film), whole.node.spool.study(job.study).review) == ([], None)
