"""A study's revisions. The newest, by number, is current; its results take the place of all that still wait."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scolio.report.study import StudyReport
from scolionode.config.schema import Gathering
from scolionode.store.catalogue import Catalogue
from scolionode.store.gathering import RESULTS_OF_STUDY, schedule, want_report, want_report_later
from scolionode.store.records import Encoded, Job, ResultKind, Study

_REPEAT = "This film came before with the same results, so no new ones were made. Re-run it to send them again."
_FOOTNOTE = "few-training-films"
"""Every lateral film has this warning, so it sets no study apart."""
_FETCHED_PAUSE_SECONDS = 3
"""So that the earlier films of one patient, which come one after the other, lead to one revision."""


class Conflict(Exception):
    """The study has changed since the revision that a change was based on. The message is a sentence."""


@dataclass(frozen=True, kw_only=True)
class Publication:
    """A revision on its way into the spool, or the current one made again."""

    report: StudyReport
    jobs: Sequence[Job]
    """In the order of the report's films."""
    fingerprint: str
    results: Sequence[Encoded]
    routes: Mapping[str, Sequence[ResultKind]]
    """The kinds that each destination gets."""
    spared: Sequence[str] = ()
    """Destinations that do not get it, and for which older results go on waiting."""
    listed: bool = True
    """Whether it goes on the worklist."""


@dataclass(frozen=True)
class Closing:
    """How a study's turn ended."""

    note: str | None = None
    times: Mapping[str, float] = field(default_factory=dict)
    again: float | None = None
    """Seconds after which its priors are to be searched for again."""
    gathering: Gathering | None = None


class Revisions(Catalogue):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._claiming = threading.Lock()
        self._claimed: set[int] = set()

    @contextmanager
    def due_study(self, *, background: bool = True) -> Iterator[Study | None]:
        """A study whose report is due, which no other thread gets meanwhile. It stays due until it is closed."""
        with self._claiming:
            now = time.time()
            # An `updated` in the future shows that the clock has been set back.
            due = self._studies(
                """INDEXED BY studies_ready WHERE ready AND background <= ? AND (report_at <= ? OR updated > ?)
                   ORDER BY background, report_at LIMIT ?""",
                [background, now, now + 60, len(self._claimed) + 1],
            )
            study = next((each for each in due if each.id not in self._claimed), None)
            claim = {study.id} if study else set()
            self._claimed |= claim
        try:
            yield study
        finally:
            with self._claiming:
                self._claimed -= claim

    def next_due(self) -> float | None:
        """When the next report is due, of those that no thread is making."""
        with self._claiming, self.database.reading() as db:
            return db.execute(
                """SELECT min(report_at) FROM studies INDEXED BY studies_ready
                   WHERE ready AND id NOT IN (SELECT value FROM json_each(?))""",
                [json.dumps(list(self._claimed))],
            ).fetchone()[0]

    def revise(self, study_id: int, after: float = 0) -> None:
        """Has a study reported again in that many seconds. It gets a new revision only if something has changed."""
        with self.database.writing() as db:
            if db.execute("SELECT 1 FROM studies WHERE id = ? AND NOT withdrawn", [study_id]).fetchone():
                want_report_later(db, study_id, after)
        self.ring()

    def publish(self, study: Study, publication: Publication, closing: Closing | None = None) -> None:
        """Stores a revision with its results, and queues them. Raises `Conflict`.

        A report with the current number is that revision made again: only files that are gone or damaged are stored.
        `closing` ends the turn of a due study, and is None for a person's revision.
        """
        number = publication.report.revision
        stored = self.revision(study.id, number) if number == study.revision else None
        intact = {each.sop_instance_uid for each in stored.results if each.intact()} if stored else set()
        fresh = [each for each in publication.results if each.sop_instance_uid not in intact]
        with ExitStack() as stack:
            drafts = [stack.enter_context(self.files.draft()) for _ in fresh]
            for result, draft in zip(fresh, drafts, strict=True):
                draft.write(result.content)
                draft.sync()
            digests = [hashlib.sha256(result.content).hexdigest() for result in fresh]
            with self.database.writing() as db:
                _check(db, study, publication.jobs, current=closing is not None)
                revision = _keep_revision(db, study, publication, new=stored is None)
                paths = [
                    self.files.result(_keep_result(db, revision, result, digest), result.kind)
                    for result, digest in zip(fresh, digests, strict=True)
                ]
                _queue(db, study, revision, publication.routes, resend=closing is not None and study.resend)
                if closing:
                    repeated = [job.id for job in publication.jobs if stored and job.revision is None]
                    _close(db, study, closing, publication.jobs, repeated)
                schedule(db, study.id)
                self.files.keep(dict(zip(paths, drafts, strict=True)))

    def pass_over(self, study: Study, closing: Closing) -> None:
        """Ends the turn of a due study without a revision."""
        jobs = self.films(study.id)
        with self.database.writing() as db:
            _close(db, study, closing, [job for job in jobs if job.model_film], ())
            schedule(db, study.id)

    def dismiss(self, study_id: int) -> bool:
        """Ends a study's alert."""
        with self.database.writing() as db:
            return bool(db.execute("UPDATE studies SET alert = 0 WHERE id = ? AND alert", [study_id]).rowcount)


def _check(db: sqlite3.Connection, study: Study, jobs: Sequence[Job], *, current: bool) -> None:
    """With `current`, no film may have a newer copy; without, that copy must be in the study too."""
    if not db.execute("SELECT 1 FROM studies WHERE id = ? AND revision = ?", [study.id, study.revision]).fetchone():
        raise Conflict("The study has a newer revision.")
    for job in jobs:
        copy = db.execute(
            "SELECT id FROM jobs WHERE sop_instance_uid = ? AND +study = ? AND replaced_by IS NULL",
            [job.sop_instance_uid, study.id],
        ).fetchone()
        if copy is None or (current and copy["id"] != job.id):
            raise Conflict("One of the study's films has been sent again under another patient or study.")


def _keep_revision(db: sqlite3.Connection, study: Study, publication: Publication, *, new: bool) -> int:
    report, jobs = publication.report, publication.jobs
    heading = next((each.heading for each in publication.results if each.heading), None)
    values = {
        "study": study.id,
        "number": report.revision,
        "now": time.time(),
        "jobs": json.dumps([job.id for job in jobs]),
        "digests": json.dumps([job.image_digest for job in jobs]),
        "spared": json.dumps(list(publication.spared)),
        "review": report.review.verdict if report.review else "open" if publication.listed else None,
        "urgent": _is_urgent(report),
    }
    revision: int = db.execute(
        """INSERT INTO revisions (study, number, made, author, jobs, image_digests, fingerprint, heading, report)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET jobs = excluded.jobs RETURNING id""",
        [
            *(study.id, report.revision, values["now"], report.author.kind, values["jobs"], values["digests"]),
            *(publication.fingerprint, heading, json.dumps(report.to_dict())),
        ],
    ).fetchone()[0]
    db.execute(
        "UPDATE jobs SET revision = :number, has_files = 1 WHERE id IN (SELECT value FROM json_each(:jobs))", values
    )
    if new or study.review is None:
        db.execute("UPDATE studies SET review = :review, urgent = :urgent WHERE id = :study", values)
    if new:
        db.execute("UPDATE studies SET revision = :number, withdrawn = 0, updated = :now WHERE id = :study", values)
        db.execute(
            f"""DELETE FROM deliveries WHERE result IN ({RESULTS_OF_STUDY}) AND +state != 'delivered'
                AND destination NOT IN (SELECT value FROM json_each(:spared))""",
            values,
        )
        db.execute("UPDATE jobs SET settled = NULL WHERE study = :study AND replaced_by IS NULL", values)
    return revision


def _is_urgent(report: StudyReport) -> bool:
    doubts = {warning.code for film in report.films for warning in film.warnings} - {_FOOTNOTE}
    doubted = bool(doubts) or any(film.status in ("refused", "failed") for film in report.films)
    return doubted or bool(report.comparison and report.comparison.possible_progression)


def _keep_result(db: sqlite3.Connection, revision: int, result: Encoded, digest: str) -> int:
    row = db.execute(
        "UPDATE results SET has_file = 1, digest = ? WHERE revision = ? AND sop_instance_uid = ? RETURNING id",
        [digest, revision, result.sop_instance_uid],
    ).fetchone()
    row = (
        row
        or db.execute(
            "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, 1, ?) RETURNING id",
            [revision, result.kind, result.sop_class_uid, result.sop_instance_uid, result.series_uid, digest],
        ).fetchone()
    )
    number: int = row["id"]
    return number


def _queue(
    db: sqlite3.Connection, study: Study, revision: int, routes: Mapping[str, Sequence[ResultKind]], *, resend: bool
) -> None:
    """A repeat sends nothing: a PACS that routes a study whenever it grows would otherwise never come to rest."""
    for destination, kinds in routes.items():
        db.execute(
            """INSERT INTO deliveries (result, destination, queued, background)
               SELECT id, :destination, :now, :background FROM results mine
               WHERE revision = :revision AND has_file AND kind IN (SELECT value FROM json_each(:kinds))
               AND (:resend OR NOT EXISTS (
                   SELECT 1 FROM results r JOIN deliveries d ON d.result = r.id
                   WHERE r.sop_instance_uid = mine.sop_instance_uid AND +destination = :destination
                   AND +state != 'rejected'
               )) ORDER BY id
               ON CONFLICT DO UPDATE SET state = 'pending', queued = :now, background = :background,
               tries = iif(:resend, 0, tries), error = NULL, delivered = NULL""",
            {"revision": revision, "destination": destination, "kinds": json.dumps(list(kinds))}
            | {"now": time.time(), "resend": resend, "background": study.background},
        )


def _close(
    db: sqlite3.Connection, study: Study, closing: Closing, jobs: Sequence[Job], repeated: Sequence[int]
) -> None:
    now = time.time()
    for job in jobs:
        note = _REPEAT if job.id in repeated and not study.resend else closing.note
        db.execute(
            """UPDATE jobs SET state = json_extract(film, '$.status'), finished = coalesce(finished, ?), note = ?,
               times = json_patch(times, ?) WHERE id = ? AND film IS NOT NULL""",
            [now, note, json.dumps(closing.times), job.id],
        )
    # Films that came too late for this report start a wait of their own.
    late = (
        not study.instance_uid
        and db.execute(
            """UPDATE studies SET deadline = NULL WHERE id = :study AND EXISTS (
               SELECT 1 FROM jobs WHERE study = :study AND replaced_by IS NULL AND received > deadline
               AND id NOT IN (SELECT value FROM json_each(:reported)) AND (finished IS NULL OR film IS NOT NULL)
           )""",
            {"study": study.id, "reported": json.dumps([job.id for job in jobs])},
        ).rowcount
    )
    if late:
        want_report(db, study.id, closing.gathering)
    # Whatever has come meanwhile leaves the study due.
    db.execute(
        """UPDATE studies SET report_at = ?, deadline = NULL, resend = 0, searches = iif(?, searches + 1, 0)
           WHERE id = ? AND changes = ?""",
        [closing.again and now + closing.again, closing.again, study.id, study.changes],
    )
    waiting = db.execute(
        """SELECT then_study FROM expected e WHERE study_uid = ? AND then_study != ? AND NOT EXISTS (
               SELECT 1 FROM expected other JOIN studies s USING (study_uid)
               WHERE other.then_study = e.then_study AND s.deadline IS NOT NULL
           ) AND then_study IN (SELECT id FROM studies WHERE id = e.then_study AND NOT withdrawn)""",
        [study.study_uid, study.id],
    ).fetchone()
    if waiting and study.background:
        want_report_later(db, waiting["then_study"], _FETCHED_PAUSE_SECONDS)
