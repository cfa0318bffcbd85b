"""DICOM films for tests, of a plainly fake patient."""

from functools import cache

import numpy as np
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, ExplicitVRLittleEndian, generate_uid

from scolio.synthetic.phantom import draw_phantom


@cache
def phantom():
    """The default phantom: its major curve is convex to the image's left, so to the patient's right under L\\F."""
    return draw_phantom()


def dx(pixels=None, **attributes):
    """A 12-bit DX with new UIDs, of uint8 pixels or the phantom. An attribute given as None is left out."""
    pixels = phantom().pixels if pixels is None else pixels
    film = Dataset()
    film.file_meta = FileMetaDataset()
    film.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    film.preamble = bytes(128)
    film.set_pixel_data(pixels.astype(np.uint16) * 16, "MONOCHROME2", 12)
    defaults = {
        "SOPClassUID": DigitalXRayImageStorageForPresentation,
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "PatientName": "TEST^PHANTOM",
        "PatientID": "TEST-0001",
        "PatientBirthDate": "20100101",
        "PatientSex": "O",
        "StudyDate": "20240301",
        "StudyTime": "101010",
        "StudyID": "1",
        "AccessionNumber": "TEST-A1",
        "ReferringPhysicianName": "",
        "Modality": "DX",
        "BodyPartExamined": "SPINE",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "PresentationIntentType": "FOR PRESENTATION",
        "WindowCenter": 2048,
        "WindowWidth": 4096,
        "ImagerPixelSpacing": [0.4, 0.4],
        "PatientOrientation": ["L", "F"],
    }
    film.update({name: value for name, value in (defaults | attributes).items() if value is not None})
    film.file_meta.MediaStorageSOPClassUID = film.SOPClassUID
    film.file_meta.MediaStorageSOPInstanceUID = film.SOPInstanceUID
    return film
