"""One call of `measure`, from its paths to its exit status."""

import sys
import warnings
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
from tqdm import tqdm

from scolio.errors import ModelError, UnreadableError
from scolio.image.header import is_dicom
from scolio.measurements.assessment import Assessment
from scolio.model import Model
from scolionode.cli.batch.decoder import Decoder
from scolionode.cli.batch.inputs import Input, gather
from scolionode.cli.batch.outcome import Outcome
from scolionode.cli.batch.outputs import Outputs, tell
from scolionode.cli.batch.request import Request
from scolionode.dicom.identity import is_own_result
from scolionode.outputs.wording import DISCLAIMER, NOTICE

if TYPE_CHECKING:
    from scolionode.cli.batch.decoder import Decoded


def measure_all(request: Request) -> int:
    """The exit status."""
    inputs = gather(request.paths, [folder for folder in (request.out, request.coco) if folder])
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        # pydicom warns about every malformed value, and quotes it.
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        decoder = stack.enter_context(Decoder([each.path for each in inputs], request.trust_orientation))
        outputs = Outputs(request, stack)
        try:
            model = Model(request.model, request.runtime)
        except ModelError as error:
            # Status 1 would say that a film is at fault.
            raise click.UsageError(str(error)) from None
        progress = tqdm(inputs, unit="file", disable=len(inputs) < 2, mininterval=0.1 if sys.stderr.isatty() else 10)
        for each, decoded in zip(stack.enter_context(progress), decoder, strict=True):
            if each.found and _is_no_film(each, decoded):
                counts["passed over"] += 1
                tell(f"{each.shown}: passed over, since it is not a film")
                continue
            outcome = _measure(each, decoded, model)
            counts[outcome.assessment.status] += 1
            outputs.add(outcome)
    if counts.total() == counts["passed over"]:
        raise click.UsageError("Found no DICOM, PNG or JPEG film to measure.")
    if counts.total() > 1:
        tell(", ".join(f"{count} {status}" for status, count in counts.most_common()) + ".")
    if outputs.table_path:
        tell(f"Wrote {outputs.table_path}.")
    if not request.as_json:
        tell(f"{NOTICE}. {DISCLAIMER}.")
    return 2 if outputs.wrong_prior else int(counts["failed"] > 0)


def _is_no_film(each: Input, decoded: "Decoded") -> bool:
    """Folders also hold notes, DICOMDIRs, reports and our own captures. A damaged film must not pass for one."""
    if not isinstance(decoded, UnreadableError):
        return decoded[0] is not None and is_own_result(decoded[0])
    if decoded.code != "not-an-image":
        return False
    with Path(each.path).open("rb") as file:
        return not each.named_like_film or is_dicom(file)


def _measure(each: Input, decoded: "Decoded", model: Model) -> Outcome:
    blank = Assessment(model_version=model.version, source=each.source, status="failed")
    if isinstance(decoded, UnreadableError):
        return Outcome(each, replace(blank, reason=str(decoded), reason_code=decoded.code))
    header, radiograph = decoded
    if header is not None and is_own_result(header):
        reason = "This is one of scolionode's own results, not a film."
        return Outcome(each, replace(blank, status="refused", reason=reason, reason_code="own-result"))
    try:
        return Outcome(each, replace(model.assess(radiograph), source=each.source), header, radiograph)
    except Exception as error:  # one film must not end a run over an archive
        reason = f"Measuring failed ({type(error).__name__})."
        return Outcome(each, replace(blank, reason=reason, reason_code="internal-error"))
