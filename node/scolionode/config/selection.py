"""The rules that choose what is measured."""

import re
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, Field
from pydicom import uid

from scolio.image.vocabulary import SHIPPED, Meaning, Vocabulary, plain
from scolionode.config.fields import AnyCase, Listed, Section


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


def _word(text: str) -> str:
    if not plain(text).strip("* "):
        raise ValueError(f"{text!r} has no letters; digits and punctuation are ignored")
    if len(text) > 64 or any(word.strip("*").count("*") for word in plain(text).split()):
        raise ValueError("write at most 64 characters, with a * only at the start or the end of a word")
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
    """View Position."""
    body_parts: Terms | None = None
    """None takes the vocabulary's words for the spine and the whole body."""
    spine_descriptions: Patterns | None = None
    """A film so described is taken whatever its body part. None takes the words for the whole spine or body."""
    skip_descriptions: Patterns = (r"(?<![a-z])dose[ _-]*(report|info|summary|record|sheet)", "locali[sz]er|scout")
    """A series so described is skipped."""
    only_descriptions: Patterns = ()
    """When given, a study, series or protocol must be so described."""
    words: dict[AnyCase[Meaning], Listed[Annotated[str, AfterValidator(_word)]]] = Field(default_factory=dict)
    """The site's own, beside those of `scolio/image/vocabulary.toml`."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words) if self.words else SHIPPED
