"""The film that the demo sends."""

from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid

from scolio.arrays import Floats
from scolio.image.reading import read, read_with_header
from scolio.measurements.assessment import Assessment
from scolio.measurements.frontal import assess_spine
from scolio.phantom import draw_phantom

_PHANTOM_MILLIMETRES = 0.4


def phantom_film() -> tuple[Dataset, Assessment]:
    """A synthetic film, and the curves that it was drawn with."""
    phantom = draw_phantom()
    film = _wrapped(phantom.pixels / 255, "SYNTHETIC", "Synthetic whole spine phantom")
    film.PatientOrientation = ["L", "F"]
    film.PixelSpacing = [_PHANTOM_MILLIMETRES] * 2
    return film, assess_spine(phantom.spine, read(film), "drawn")


def users_film(path: Path) -> Dataset:
    """A DICOM file as it is, or a PNG or JPEG under a made-up patient. Raises `UnreadableError`."""
    header, radiograph = read_with_header(path)
    if header is None:
        return _wrapped(radiograph.pixels, "PICTURE", "Picture given to the demo")
    film = dcmread(path, force=True)
    film.file_meta = header.file_meta
    return film


def _wrapped(pixels: Floats, name: str, description: str) -> Dataset:
    """Values from 0 to 1 as a secondary capture."""
    film, now = Dataset(), datetime.now()
    film.file_meta = FileMetaDataset()
    film.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    film.SOPClassUID = SecondaryCaptureImageStorage
    film.set_pixel_data(np.round(pixels * 65535).astype(np.uint16), "MONOCHROME2", 16)
    film.PatientName = f"DEMO^{name}"
    film.PatientID = "DEMO"
    film.StudyInstanceUID = generate_uid(None)
    film.SeriesInstanceUID = generate_uid(None)
    film.StudyDate = f"{now:%Y%m%d}"
    film.StudyTime = f"{now:%H%M%S}"
    film.StudyDescription = description
    film.Modality = "OT"
    film.ConversionType = "WSD"
    film.WindowCenter = 32768
    film.WindowWidth = 65536
    return film
