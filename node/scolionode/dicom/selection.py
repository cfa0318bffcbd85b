"""Which instances are measured."""

import re
from collections.abc import Sequence

from pydicom import Dataset
from pydicom.uid import UID

from scolio.image.descriptions import descriptions
from scolio.image.own_results import is_own_result
from scolio.image.values import items, text, values
from scolionode.config.selection import Selection, term
from scolionode.dicom.verdict import Verdict

NEVER_MEASURED = ("own-result", "sop-class")
"""Reasons for which an instance's file is not kept: no re-run could make a film of it."""


def passed_over(header: Dataset, rules: Selection) -> Verdict | None:
    """Why an instance is not to be measured, or None for a film that is. A reason quotes no free text.

    Words in a description never rule a view out.
    """
    sop_class = UID(text(header, "SOPClassUID"))
    if is_own_result(header):
        return _skip("own-result", "It is one of the node's own results.")
    if rules.sop_classes and sop_class not in rules.sop_classes:
        name = sop_class.name if sop_class.keyword else "a private or unknown one"
        return _skip("sop-class", f"Its SOP class, {name}, is not in selection.sop_classes.")
    if modality := _unlisted([text(header, "Modality")], rules.modalities):
        return _skip("modality", f"Its modality, {modality}, is not in selection.modalities.")
    if "LOCALIZER" in values(header, "ImageType"):
        return _skip("localiser", "Its Image Type says that it is a localiser.")
    if _mentions([text(header, "SeriesDescription")], rules.skip_descriptions):
        return _skip("description", "Its series description matches selection.skip_descriptions.")
    if view := _unlisted([text(header, "ViewPosition")], rules.views):
        return _skip("view", f"Its view, {view}, is not in selection.views.")
    texts = [*descriptions(header), text(header, "PerformedProcedureStepDescription")]
    if rules.only_descriptions and not _mentions(texts, rules.only_descriptions):
        return _skip("description", "None of its descriptions matches selection.only_descriptions.")
    part = _unlisted(_body_parts(header), rules.body_parts)
    if part and not _mentions(texts, rules.spine_descriptions):
        reason = f"Its body part is {part}, and no description says scoliosis or whole spine."
        return _skip("body-part", reason)
    return None


def _skip(code: str, reason: str) -> Verdict:
    return Verdict("skipped", code, reason)


def _body_parts(header: Dataset) -> list[str]:
    coded = [text(item, "CodeMeaning") for item in items(header, "AnatomicRegionSequence")]
    return [stated] if (stated := text(header, "BodyPartExamined")) else coded


def _unlisted(stated: Sequence[str], allowed: Sequence[str]) -> str | None:
    """The first stated term, if there is one and none is allowed."""
    terms = [found for found in map(term, stated) if found and found != "UNKNOWN"]
    return terms[0][:32] if terms and allowed and not set(terms) & set(allowed) else None


def _mentions(texts: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(re.search(pattern, found[:1024], re.IGNORECASE) for pattern in patterns for found in texts)
