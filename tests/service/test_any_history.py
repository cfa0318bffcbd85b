"""Random histories of a small practice. Whenever the node is at rest, all that it has said is true."""

import os
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from scolio.followup.facts import FilmFacts, StudyFacts, reference_of
from scolio.image.patient import filing_of
from scolio.image.reading import read
from scolio.report.assembly import derive
from scolio.report.signature import signed_content
from scolionode.store import reading
from scolionode.store.errors import Conflict
from tests.service.drawn import DrawnModel, film
from tests.service.rig import rigs

YEARS, PATIENTS = (2021, 2022, 2023), ("TEST-1", "TEST-2")
SLOTS = st.tuples(st.sampled_from(YEARS), st.sampled_from(["frontal", "frontal", "lateral"]))
FAULTS = st.lists(st.sampled_from([None, "down", "refused", "cut before", "cut after"]), max_size=4)
EXAMPLES = int(os.environ.get("SCOLIO_HISTORIES", 12))


class Practice(RuleBasedStateMachine):
    """It keeps its own account of the facts, so that the record is judged by something other than itself."""

    keys = staticmethod(lambda folder: {})

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        folder = Path(self.stack.enter_context(TemporaryDirectory()))
        self.rig = self.stack.enter_context(rigs())(folder, **self.keys(folder))
        self.films, self.reviews, self.signed, self.opened = {}, {}, [], None

    def teardown(self):
        with self.stack:
            self.come_to_rest()

    @initialize(angles=st.tuples(*[st.integers(15, 45)] * 2))
    def begin(self, angles):
        for year, angle in zip(YEARS[1:], angles, strict=True):
            self.send((year, "frontal"), angle, 9)

    @rule(slot=SLOTS, angle=st.integers(15, 45), steps=st.integers(0, 9))
    def send(self, slot, angle, steps):
        """A new film, a late one, or one that has come before."""
        year, view = slot
        header = {
            "study": str(year),
            "StudyDate": f"{year}0101",
            "AccessionNumber": str(year),
            "PatientID": PATIENTS[0],
        }
        self.resend(self.films.setdefault(slot, film(angle, view=view, **header)), steps)

    @rule(
        slot=SLOTS,
        change=st.sampled_from(["WindowCenter", "PatientName", "PatientID"]),
        which=st.integers(0, 1),
        steps=st.integers(0, 9),
    )
    def change_and_resend(self, slot, change, which, steps):
        if slot in self.films:
            value = {
                "WindowCenter": (2048, 900),
                "PatientName": ("TEST^PHANTOM", "MARRIED^PHANTOM"),
                "PatientID": PATIENTS,
            }
            self.resend(self.films[slot], steps, **{change: value[change][which]})

    def resend(self, dataset, steps, **changes):
        self.rig.receive(dataset, **changes)
        for _ in range(steps):
            self.rig.step()
        if steps % 2:
            self.rig.deliver()

    @rule(slot=SLOTS)
    def open_editor(self, slot):
        study = slot in self.films and self.rig.study(self.films[slot])
        if study and reading.snapshot(self.rig.store, study.id).standing:
            self.opened = self.rig.case(self.films[slot]), self.films[slot]

    @rule(
        slot=st.none() | SLOTS,
        verdict=st.sampled_from(["approve", "reject"]) | st.integers(15, 45),
        risser=st.none() | st.integers(0, 5),
    )
    def sign(self, slot, verdict, risser):
        """What the editor shows now, or what it showed some steps ago."""
        self.open_editor(slot)
        if not self.opened:
            return
        (shown, dataset), self.opened = self.opened, None
        angle = verdict if isinstance(verdict, int) and dataset.Columns == 200 else None
        draft = self.rig.draft(shown, dataset, angle, risser=risser, comment="A comment.")
        seen = reading.snapshot(self.rig.store, shown.study.id)
        if not (seen and seen.standing):
            return
        case = replace(shown, seen=seen)
        try:
            signing = (case.rejection if verdict == "reject" else case.approval)(draft, "reviewer")
        except Conflict:
            return
        report = self.rig.sign(case, signing)
        assert verdict == "reject" or signed_content(report) == signed_content(shown.preview(draft))
        self.signed.append(report)
        self.reviews |= {each.model.uid: (each.person, each.rejection) for each in signing.films}

    @rule(pacs=FAULTS, ris=FAULTS)
    def deliver(self, pacs, ris):
        self.rig.pacs.faults, self.rig.ris.faults = pacs, ris
        self.rig.deliver()

    @rule()
    def restart(self):
        self.rig.restart()

    @rule()
    def come_to_rest(self):
        rig = self.rig
        rig.rest()
        standing = {
            (study.patient.id, study.accession): (study, report)
            for study, report in reading.standing_reports(rig.store)
        }
        facts = self.facts()
        assert standing.keys() == facts.keys()
        for key, (study, report) in standing.items():
            afresh = derive(replace(facts[key], risser=study.risser, comment=study.comment), facts.values())
            if report.review:
                assert report in self.signed
                assert study.outdated == (signed_content(afresh) != signed_content(report)) == (study.review == "open")
            else:
                assert replace(report, revision=1).to_dict() == afresh.to_dict()
        wanted = Counter((patient, repr(report.to_dict())) for (patient, _), (_, report) in standing.items())
        assert Counter((patient, repr(report.to_dict())) for patient, report in rig.pacs.reports()) == wanted
        assert len(rig.pacs.held) == 2 * len(standing)
        for order in {*rig.ris.statuses, *standing}:
            self.check_ris(order, standing.get(order, (None, None))[1])

    def check_ris(self, order, report):
        statuses = "".join(self.rig.ris.statuses.get(order, ()))
        held = sorted(map(float, self.rig.ris.numbers.get(order, {}).values()))
        films = report.films if report and not report.rejected else ()
        values = [each.value for part in (*films, report) for each in part.measurements] if films else []
        # After a final result, the RIS hears of an unsigned one only that the old numbers are withdrawn.
        waits = report and not report.review and self.signed and held == []
        assert waits or held == pytest.approx(sorted(values), abs=0.006)
        assert not re.search("F.*P", statuses)

    def facts(self):
        found = {}
        for _, dataset in sorted(self.films.items()):
            model = replace(DrawnModel().report_film(read(dataset)), uid=dataset.SOPInstanceUID)
            facts = FilmFacts(model, reference_of(dataset), *self.reviews.get(model.uid, ()))
            study = found.get(key := (dataset.PatientID, dataset.AccessionNumber), StudyFacts(filing_of(dataset), ()))
            found[key] = replace(study, films=(*study.films, facts))
        return found


def test_any_history_ends_true(either_store, request):
    class OnThisStore(Practice):
        if either_store:
            keys = staticmethod(request.getfixturevalue("postgres").settings)

    examples = EXAMPLES // 3 if either_store else EXAMPLES
    chosen = settings(
        max_examples=examples,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(OnThisStore, settings=chosen)
