"""Where the top of the spine lies over its base, in each plane."""

from scolio.measurements.definition import DIGITS, Definition, Reading, sideways
from scolio.measurements.lines import plumb_lines
from scolio.measurements.marked_film import SACRUM, MarkedFilm, MissingError
from scolio.measurements.measurement import private_code
from scolio.measurements.words import length_text, rounded


def coronal_balance(film: MarkedFilm) -> Reading:
    """From the central sacral vertical line to the centre of C7."""
    c7, sacrum = film.centre("C7"), film.sacrum
    return sideways(film, float(c7[0] - sacrum[0]), plumb_lines(sacrum, c7, film.frame.shape))


def offset(film: MarkedFilm) -> Reading:
    """From L5's centre to T1's. It stands in for coronal balance on a film without C7 or S1."""
    top, bottom = film.centre("T1"), film.centre("L5")
    if not film.frame.spacing:
        raise MissingError(f"The film has no pixel spacing{' at the detector' * bool(film.frame.patient_spacing)}.")
    lines = plumb_lines(top, bottom, film.frame.shape)
    return sideways(film, float(top[0] - bottom[0]), lines, scale=(film.frame.spacing, "detector"))


def sva(film: MarkedFilm) -> Reading:
    """From S1's back upper corner to the C7 plumb line, positive when C7 is in front."""
    c7, corner = film.centre("C7"), film.endplate(SACRUM)[0 if film.forward > 0 else 1]
    spacing, plane = film.scale
    value = round(float(c7[0] - corner[0]) * film.forward * spacing, DIGITS)
    text = length_text(rounded(abs(value)), "in front" if value > 0 else "behind", plane)
    return Reading(value, text, plumb_lines(c7, corner, film.frame.shape), plane=plane)


CORONAL_BALANCE = Definition(
    name="coronal-balance",
    view="frontal",
    code=private_code("CORONAL-BALANCE", "Coronal balance, positive to the right"),
    label="Coronal balance",
    unit="mm",
    rank=10,
    of_film=coronal_balance,
)
OFFSET = Definition(
    name="offset-t1-l5",
    view="frontal",
    code=private_code("OFFSET-T1-L5", "T1-to-L5 sideways offset at the detector plane"),
    label="T1-to-L5 offset",
    unit="mm",
    brief=False,
    rank=20,
    of_film=offset,
)
SVA = Definition(
    name="sva",
    view="lateral",
    code=private_code("SVA", "Sagittal vertical axis, positive to the front"),
    label="Sagittal vertical axis",
    unit="mm",
    rank=32,
    of_film=sva,
)
