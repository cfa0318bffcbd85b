"""The rules that choose what is measured."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydicom import uid

from scolionode.config.fields import Listed, Section


def term(text: str) -> str:
    """A coded term without its case and punctuation, so that `T-L spine` is `TLSPINE`."""
    return "".join(filter(str.isalnum, text)).upper()


def _sop_class(text: str) -> str:
    value = getattr(uid, text, text)
    if not isinstance(value, str) or not re.fullmatch(r"\d+(\.\d+)+", value):
        raise ValueError(f"{text!r} is no SOP class; write its UID, or a keyword such as SecondaryCaptureImageStorage")
    return str(value)


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is no regular expression ({error}); to match a word, write it alone") from None
    return text


Terms = Listed[Annotated[str, AfterValidator(term)]]
Patterns = Listed[Annotated[str, AfterValidator(_pattern)]]
"""Regular expressions, searched for with case ignored."""


class Selection(Section):
    """An empty list of terms allows any, and a film that leaves an attribute empty passes its rule."""

    sop_classes: Listed[Annotated[str, AfterValidator(_sop_class)]] = (
        uid.ComputedRadiographyImageStorage,
        uid.DigitalXRayImageStorageForPresentation,
        uid.SecondaryCaptureImageStorage,
        uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
        uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
        uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    )
    modalities: Terms = ("CR", "DX", "DR", "RG", "OT", "SC")
    views: Terms = ()
    """View Position. Without `studies`, a lateral or oblique view is passed over whatever this says."""
    body_parts: Terms = (
        "SPINE",
        "WHOLESPINE",
        "ENTIRESPINE",
        "FULLSPINE",
        "TOTALSPINE",
        "VERTEBRALCOLUMN",
        "TLSPINE",
        "CTLSPINE",
        "THORACOLUMBAR",
        "THORACOLUMBARSPINE",
        "SCOLIOSIS",
    )
    spine_descriptions: Patterns = (
        "s[ck]olio",
        "(whole|full|entire|total|long)[ _-]*(length[ _-]*)?spine",
        "spine[ _,-]*(whole|full|entire|total)",
    )
    """A study, series or protocol so described is taken whatever its body part."""
    skip_descriptions: Patterns = (r"(?<![a-z])dose[ _-]*(report|info|summary|record|sheet)", "locali[sz]er|scout")
    """A series so described is passed over."""
    only_descriptions: Patterns = ()
    """When given, a study, series or protocol must be so described."""
