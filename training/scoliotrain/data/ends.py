"""End vertebrae for labels that name none."""

import numpy as np

from scolio.landmarks.spine import Spine
from scolio.measurements.curves import angle_matrix, find_curves


def derive_ends(spine: Spine) -> tuple[int, ...]:
    """The ends of the curves that the SVD finds; on a straight spine, the pair with the largest angle."""
    spans = find_curves(spine)[0]
    if not spans:
        angles = np.triu(np.abs(angle_matrix(spine)[:-1, :-1]) + 1, 2)
        return divmod(int(angles.argmax()), len(angles))
    ends: list[int] = []
    # Two neighbours would merge into one spot on the heatmap, so the larger curve's end stands for both.
    for span in sorted(spans, key=lambda span: -span.cobb):
        ends += [end for end in (span.upper, span.lower) if all(abs(end - other) > 1 for other in ends)]
    return tuple(sorted(ends))
