"""The film that the benchmark sends: the phantom, as large as a real whole-spine film."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, ExplicitVRLittleEndian

from scolio.phantom import draw_phantom

ROWS, COLUMNS = 6000, 1840
SOP_CLASS = DigitalXRayImageStorageForPresentation

_HEADER_BYTES = 2048


@dataclass
class Film:
    path: Path
    root: str
    """What all its UIDs start with."""

    @classmethod
    def write(cls, path: Path, times_the_pixels: int = 1) -> "Film":
        scale, root, pixels = times_the_pixels**0.5, _new_root(), draw_phantom().pixels
        margin = (pixels.shape[1] - len(pixels) * COLUMNS // ROWS) // 2
        stored = cv2.resize(pixels[:, margin:-margin] * np.uint16(257), (round(COLUMNS * scale), round(ROWS * scale)))
        film = Dataset()
        film.file_meta = FileMetaDataset()
        film.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        film.set_pixel_data(stored, "MONOCHROME2", 16)
        film.SOPClassUID = SOP_CLASS
        film.StudyInstanceUID = f"{root}.1"
        film.SeriesInstanceUID = f"{root}.2"
        film.SOPInstanceUID = f"{root}.3"
        film.PatientName = "BENCHMARK^SYNTHETIC"
        film.PatientID = "BENCHMARK"
        film.StudyDate = "20000101"
        film.Modality = "DX"
        film.PatientOrientation = ["L", "F"]
        film.ImagerPixelSpacing = [round(0.12 / scale, 4)] * 2
        film.WindowCenter = 32768
        film.WindowWidth = 65536
        film.file_meta.MediaStorageSOPInstanceUID = film.SOPInstanceUID
        film.save_as(path, enforce_file_format=True)
        return cls(path, root)

    def renewed(self) -> Path:
        """The file, now with new UIDs: the node sends nothing for a film that it has already answered."""
        old, self.root = self.root, _new_root()
        with self.path.open("r+b") as file:
            header = file.read(_HEADER_BYTES).replace(old.encode(), self.root.encode())
            file.seek(0)
            file.write(header)
        return self.path


def _new_root() -> str:
    """Always of the same length."""
    return f"2.25.{uuid.uuid4().int | 1 << 127}"
