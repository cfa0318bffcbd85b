"""Getting hold of a study's films again."""

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph
from scolio.measurements.film import Frame
from scolionode.config.schema import Config
from scolionode.priors.fetch import fetch_again
from scolionode.store import Job, Spool
from scolionode.transport.peers import PeerError


def kept_copy(config: Config, spool: Spool, job: Job) -> Job:
    """The job that holds the film's file, which the PACS sends again if retention has deleted it.

    Raises `PeerError`.
    """
    if job.has_film:
        return job
    if copy := _current(spool, job):
        return copy
    if not (source := config.source(job.source, job.address)):
        raise PeerError(f"its source {job.source} is no longer in the configuration")
    fetch_again(config, spool, source, job.study_uid, job.sop_instance_uid)
    if not (copy := _current(spool, job)):
        raise PeerError("the PACS now has it under another patient or study")
    return copy


def in_frame(decoded: Radiograph, frame: Frame) -> Radiograph | None:
    """The film as its landmarks see it, at any size. None when it has since been turned, mirrored or cut."""
    radiograph = decoded.corrected(frame.turns, frame.negative)

    def outline(shape: tuple[int, ...]) -> Floats:
        return np.array([[0, 0], [shape[1], 0], [0, shape[0]]]) - 0.5

    same = np.allclose(
        radiograph.stored(outline(radiograph.pixels.shape)), frame.stored(outline(frame.shape)), atol=0.01
    )
    return radiograph if same else None


def _current(spool: Spool, job: Job) -> Job | None:
    copies = spool.films(job.study) if job.study else []
    return next((each for each in copies if each.sop_instance_uid == job.sop_instance_uid and each.has_film), None)
