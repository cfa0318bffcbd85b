"""The films that the benchmark sends: phantoms, as large as real whole-spine films."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, ExplicitVRLittleEndian

from scolio.arrays import Image
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom

ROWS, COLUMNS = 6000, 1840
SOP_CLASS = DigitalXRayImageStorageForPresentation
PATIENT, FETCHED_PATIENT = "BENCHMARK", "BENCHMARK-FETCHED"

_HEADER_BYTES = 2048
_HEIGHT_MILLIMETRES = 720
_LEAN = 14
"""Degrees by which a bending film's top is tilted."""


@dataclass
class Film:
    path: Path
    root: str
    """What all its UIDs start with."""

    @classmethod
    def write(cls, path: Path, times_the_pixels: float = 1, patient: str = PATIENT) -> "Film":
        """A frontal film."""
        pixels = draw_phantom(heart="right").pixels
        margin = (pixels.shape[1] - len(pixels) * COLUMNS // ROWS) // 2
        return cls._saved(path, pixels[:, margin:-margin], times_the_pixels, PatientID=patient)

    @classmethod
    def write_study(cls, folder: Path) -> list["Film"]:
        """A standing, a lateral and two bending films. `renewed_study` puts them into one study."""
        standing = draw_phantom(heart="right")
        tilts = standing.spine.angles.mean(axis=1)
        lean = np.linspace(_LEAN, 0, len(tilts))
        views: list[tuple[str, Image, list[str]]] = [
            ("PA standing", standing.pixels, ["L", "F"]),
            ("Lateral standing", draw_lateral_phantom(front="right").pixels, ["A", "F"]),
            ("AP bending", draw_phantom(0.6 * tilts + lean, heart="right").pixels, ["L", "F"]),
            ("AP bending", draw_phantom(0.6 * tilts - lean, heart="right").pixels, ["L", "F"]),
        ]
        return [
            cls._saved(folder / f"study-{n}.dcm", pixels, 1, n, SeriesDescription=name, PatientOrientation=orientation)
            for n, (name, pixels, orientation) in enumerate(views, 1)
        ]

    @classmethod
    def _saved(cls, path: Path, pixels: Image, times_the_pixels: float, number: int = 1, **header: object) -> "Film":
        scale, root = (times_the_pixels * ROWS * COLUMNS / pixels.size) ** 0.5, _new_root()
        stored = cv2.resize(pixels * np.uint16(257), None, fx=scale, fy=scale)
        film = Dataset()
        film.file_meta = FileMetaDataset()
        film.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        film.set_pixel_data(stored, "MONOCHROME2", 16)
        film.SOPClassUID = SOP_CLASS
        film.StudyInstanceUID = f"{root}.1"
        film.SeriesInstanceUID = f"{root}.2.{number}"
        film.SOPInstanceUID = f"{root}.3.{number}"
        film.PatientName = "BENCHMARK^SYNTHETIC"
        film.PatientID = PATIENT
        film.StudyDate = "20000101"
        film.Modality = "DX"
        film.PatientOrientation = ["L", "F"]
        film.ImagerPixelSpacing = [round(_HEIGHT_MILLIMETRES / len(stored), 4)] * 2
        film.WindowCenter = 32768
        film.WindowWidth = 65536
        for keyword, value in header.items():
            setattr(film, keyword, value)
        film.file_meta.MediaStorageSOPInstanceUID = film.SOPInstanceUID
        film.save_as(path, enforce_file_format=True)
        return cls(path, root)

    @property
    def study_uid(self) -> str:
        return f"{self.root}.1"

    def renewed(self, root: str = "") -> Path:
        """The file, now with new UIDs: the node sends nothing for a film that it has already answered."""
        old, self.root = self.root, root or _new_root()
        with self.path.open("r+b") as file:
            header = file.read(_HEADER_BYTES).replace(old.encode(), self.root.encode())
            file.seek(0)
            file.write(header)
        return self.path


def renewed_study(films: list[Film]) -> list[Path]:
    root = _new_root()
    return [film.renewed(root) for film in films]


def _new_root() -> str:
    """Always of the same length."""
    return f"2.25.{uuid.uuid4().int | 1 << 127}"
