"""What a model for any film says of a picture as a whole."""

from dataclasses import dataclass

from scipy.special import expit, softmax

from scolio.image.radiograph import View
from scolio.landmarks.maps import Maps


@dataclass(frozen=True)
class FilmKind:
    """Probabilities. What `frontal` and `lateral` leave is that of no upright or upside-down spine."""

    frontal: float
    lateral: float
    upside_down: float = 0.0
    negative: float = 0.0
    right: float = 0.5
    """That the heart, or on a lateral film the patient's front, is on the image's right."""

    @classmethod
    def of(cls, maps: Maps) -> "FilmKind":
        frontal, lateral, _ = softmax(maps["view"]).tolist()
        upside_down, negative = expit(maps["lie"]).tolist()
        return cls(frontal, lateral, upside_down, negative, float(expit(maps["side"][0])))

    @property
    def spine(self) -> float:
        return self.frontal + self.lateral

    @property
    def view(self) -> View:
        return "frontal" if self.frontal >= self.lateral else "lateral"

    @property
    def stored_wrongly(self) -> bool:
        return max(self.upside_down, self.negative) > 0.5
