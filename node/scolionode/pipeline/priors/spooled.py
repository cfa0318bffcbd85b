"""What the spool knows of a patient's earlier studies that the PACS does not."""

from collections.abc import Iterator
from datetime import datetime
from io import BytesIO

from pydicom import dcmread

from scolio.followup.prior import DatedFilm
from scolionode.pipeline.priors.records import dated_film
from scolionode.spool import Spool


def unsent_reports(spool: Spool, patient_id: str, site: str | None, pacs: str, asked: float) -> Iterator[DatedFilm]:
    """Those whose SR that PACS had not had when it was asked.

    For the others the PACS has the last word, since an admin may have deleted or corrected one there.
    """
    for revision in spool.earlier(patient_id):
        sent = [each for each in revision.deliveries if (each.kind, each.destination) == ("sr", pacs)]
        # A revision from before the spool kept reports has no fingerprint, and no landmarks to compare.
        if any(each.delivered and each.delivered < asked for each in sent) or not revision.fingerprint:
            continue
        job = spool.job(revision.jobs[revision.report.main_film or 0])
        coming = any(each.state != "rejected" for each in sent)
        if job and job.site == site and (heading := revision.stored_heading if coming else job.heading):
            yield dated_film(revision.report, dcmread(BytesIO(heading)), datetime.fromtimestamp(revision.made))


def is_reported(spool: Spool, study_uid: str) -> bool | None:
    """Whether the spool has a report of a study. None when it does not have the study at all."""
    with spool.database.reading() as db:
        row = db.execute("SELECT min(revision) FROM studies WHERE study_uid = ? AND NOT withdrawn", [study_uid])
        lowest = row.fetchone()[0]
    return None if lowest is None else lowest > 0
