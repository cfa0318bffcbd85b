"""The warnings about a finding that is reported."""

from collections.abc import Iterator

from scolio.image.radiograph import Radiograph
from scolio.landmarks.finding import Finding
from scolio.landmarks.landmarks import Endplate
from scolio.landmarks.manifest import Manifest, Thresholds
from scolio.landmarks.uprighting import Uprighted
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.buckles import brace_warnings
from scolio.measurements.curves import find_curves

SAGITTAL_ENDS: tuple[tuple[Endplate, Endplate], ...] = ((("T5", 0), ("T12", 1)), (("L1", 0), ("S1", 0)))
"""The endplates of a lateral film's two main angles."""
_FEW_FILMS = 200
_WITH_BOTH_ENDS = 0.6, 1.25
"""The factors on the least margin and on the largest cost of a chain that runs from C7 to S1."""


def model_warnings(found: Uprighted, manifest: Manifest) -> tuple[FilmWarning, ...]:
    finding, limits = found.finding, manifest.thresholds
    listed = [*_picture_warnings(found), *_header_warnings(finding, found.radiograph, limits)]
    listed += spine_warnings(finding, limits)
    if finding.view == "frontal" and "in-brace" not in found.radiograph.conditions:
        listed += brace_warnings(found.radiograph.pixels, finding.vertebrae)
    if finding.view == "lateral" and manifest.lateral_films < _FEW_FILMS:
        message = f"The model learnt the lateral view from only {manifest.lateral_films} films. Check its lines."
        listed.append(FilmWarning("few-training-films", message))
    return tuple(listed)


def spine_warnings(finding: Finding, limits: Thresholds) -> Iterator[FilmWarning]:
    spine, errors = finding.spine, finding.errors()
    if not {"T1", "S1"} & set(spine.levels):
        message = "The film shows neither the first ribs nor the sacrum to count from, so the level names may be off."
        yield FilmWarning("levels-uncertain", message)
    elif _may_be_miscounted(finding, limits):
        yield FilmWarning("levels-uncertain", "The level names may be off by one.")
    if finding.metal is not None and (finding.metal > limits.metal_probability).sum() >= 2:
        yield FilmWarning("metal", "Metal lies over the spine and may hide endplates.")
    angles, most = angle_ends(finding), limits.max_endplate_spread
    poor = [end[0] for ends in angles for end in ends if most is not None and (errors.spread_at(end) or 0) > most]
    if levels := tuple(dict.fromkeys(poor)):
        yield FilmWarning("endplate-unclear", f"The endplate is poorly seen at {', '.join(levels)}.", levels)
    for upper, lower in angles:
        if errors.disagreement(upper, lower) > limits.max_disagreement:
            message = f"Repeated measurements disagree for {upper[0]} to {lower[0]}."
            yield FilmWarning("angle-unstable", message, (upper[0], lower[0]))


def angle_ends(finding: Finding) -> list[tuple[Endplate, Endplate]]:
    """The endplates of each angle that a radiologist reads, the largest curve first."""
    if finding.view == "lateral":
        return [ends for ends in SAGITTAL_ENDS if all(level in finding.spine.levels for level, _ in ends)]
    spine = finding.vertebrae
    spans = sorted(find_curves(spine)[0], key=lambda span: -span.cobb)
    return [((spine.levels[span.upper], 0), (spine.levels[span.lower], 1)) for span in spans]


def _may_be_miscounted(finding: Finding, limits: Thresholds) -> bool:
    # A severe curve lowers the margin and raises the cost by itself. Its count mostly holds if both ends are seen.
    margin, cost = _WITH_BOTH_ENDS if {"C7", "S1"} <= set(finding.spine.levels) else (1, 1)
    # A partial chain pays for the levels that it leaves out, so its cost does not tell.
    most = limits.max_whole_chain_cost
    costly = most is not None and finding.spine.has_t1_to_l5 and finding.chain_cost > cost * most
    return costly or finding.level_margin < margin * limits.min_level_margin


def _picture_warnings(found: Uprighted) -> Iterator[FilmWarning]:
    if found.turns:
        lie = "upside down" if found.turns == 2 else "sideways"
        yield FilmWarning("turned", f"The picture was stored {lie}. It was turned head up, so the side is unknown.")
    if found.negative:
        yield FilmWarning("negative", "The picture was stored as a negative. Its greys were reversed.")


def _header_warnings(finding: Finding, radiograph: Radiograph, limits: Thresholds) -> Iterator[FilmWarning]:
    kind, stated = finding.kind, radiograph.stated_view
    if kind and stated and stated.view != kind.view:
        yield FilmWarning(
            "view-disputed", f"The header says that the view is {stated.view}, but the picture is {kind.view}."
        )
    if kind and kind.view == "frontal" and radiograph.right_side:
        on_patients_right = kind.right if radiograph.right_side == "right" else 1 - kind.right
        if on_patients_right > limits.side_probability:
            message = (
                "The heart seems to lie on the header's right side. Check the side marker: the film may be mirrored."
            )
            yield FilmWarning("side-doubtful", message)
