"""Which instances are measured."""

import re
from collections.abc import Sequence

from pydicom import Dataset
from pydicom.uid import UID

from scolio.image.derivation import is_screen_capture
from scolio.image.descriptions import descriptions
from scolio.image.own_results import is_own_result
from scolio.image.values import items, text, values
from scolio.measurements.film import FilmReport
from scolionode.config.selection import Selection, term
from scolionode.dicom.verdict import Verdict

_NO_SPINE = ("no-spine", "blank", "too-small", "lateral")
NEVER_MEASURED = ("own-result", "sop-class")
"""Reasons for which an instance's file is not kept: no re-run could make a film of it."""


def why_skipped(header: Dataset, rules: Selection) -> Verdict | None:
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
    texts = descriptions(header)
    if rules.only_descriptions and not _mentions(texts, rules.only_descriptions):
        return _skip("description", "None of its descriptions matches selection.only_descriptions.")
    parts = _body_parts(header)
    if parts and not any(_is_taken(part, rules) for part in parts) and not _says_whole_spine(texts, rules):
        reason = f"Its body part is {term(parts[0])[:32]}, and no description says scoliosis or whole spine."
        return _skip("body-part", reason)
    return None


def why_unwanted(header: Dataset, film: FilmReport, rules: Selection) -> Verdict | None:
    """Why nobody is told that a film could not be measured. None when it shows a spine, or one was expected.

    A radiograph that could not be decoded may well show one.
    """
    no_spine = film.reason_code in _NO_SPINE or (film.status != "measured" and is_screen_capture(header))
    if no_spine and not marks_spine(header, rules):
        return _skip("not-a-spine-study", "It shows no spine to measure, and nothing in its header names the spine.")
    return None


def marks_spine(header: Dataset, rules: Selection) -> bool:
    """Whether anything in the header says that its study is of the spine, so that somebody expects a result."""
    parts, texts = _body_parts(header), descriptions(header)
    return (
        any(rules.vocabulary.read(each).says("spine", "whole_spine") for each in (*parts, *texts))
        or any(term(part).endswith("SPINE") or term(part) in (rules.body_parts or ()) for part in parts)
        or _mentions(texts, (*(rules.spine_descriptions or ()), *rules.only_descriptions))
    )


def _is_taken(part: str, rules: Selection) -> bool:
    if rules.body_parts is not None:
        return not _unlisted([part], rules.body_parts)
    # A further word, as in "lumbar spine", names a part of it.
    words = rules.vocabulary.read(part)
    return words.says("whole_spine", "whole_body") or (words.says("spine") and not words.has_unknown_words)


def _says_whole_spine(texts: Sequence[str], rules: Selection) -> bool:
    if rules.spine_descriptions is not None:
        return _mentions(texts, rules.spine_descriptions)
    return any(rules.vocabulary.read(each).says("whole_spine", "whole_body") for each in texts)


def _skip(code: str, reason: str) -> Verdict:
    return Verdict("skipped", code, reason)


def _body_parts(header: Dataset) -> list[str]:
    coded = [text(item, "CodeMeaning") for item in items(header, "AnatomicRegionSequence")]
    stated = [text(header, "BodyPartExamined")]
    return [*filter(_is_stated, stated)] or [*filter(_is_stated, coded)]


def _is_stated(value: str) -> bool:
    return term(value) not in ("", "UNKNOWN")


def _unlisted(stated: Sequence[str], allowed: Sequence[str]) -> str | None:
    """The first stated term, if there is one and none is allowed."""
    terms = [term(each) for each in stated if _is_stated(each)]
    return terms[0][:32] if terms and allowed and not set(terms) & set(allowed) else None


def _mentions(texts: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(re.search(pattern, found[:1024], re.IGNORECASE) for pattern in patterns for found in texts)
