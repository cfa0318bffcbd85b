"""The films that the demo sends."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid

from scolio.arrays import Floats
from scolio.image.reading import read, read_with_header
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom

_PHANTOM_MILLIMETRES = 0.4


def phantom_study() -> tuple[list[Dataset], list[FilmReport]]:
    """A synthetic frontal and lateral film, and the measurements that each was drawn with."""
    films, drawn, study_uid = [], [], generate_uid(None)
    for phantom, orientation in ((draw_phantom(heart="right"), "L"), (draw_lateral_phantom(front="right"), "A")):
        film = _wrapped(phantom.pixels / 255, "SYNTHETIC", "Synthetic whole spine phantom")
        film.StudyInstanceUID = study_uid
        film.SeriesDescription = f"{phantom.landmarks.view.capitalize()}, standing"
        film.PatientOrientation = [orientation, "F"]
        film.PixelSpacing = [_PHANTOM_MILLIMETRES] * 2
        films.append(film)
        drawn.append(replace(measure_film(phantom.landmarks, Frame.of(read(film))), uid=film.SOPInstanceUID))
    return films, drawn


def users_film(path: Path) -> Dataset:
    """A DICOM file as it is, or a picture under a made-up patient. Raises `UnreadableError`."""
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
    film.BodyPartExamined = "SPINE"
    film.Modality = "OT"
    film.ConversionType = "WSD"
    film.WindowCenter = 32768
    film.WindowWidth = 65536
    return film
