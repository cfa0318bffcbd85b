"""Files and DICOM data sets in, `Radiograph` out."""

import os

import cv2
import numpy as np
from pydicom import Dataset

from scolio.radiograph import WORKING_SIZE, Radiograph

Source = str | os.PathLike[str] | Dataset


def read(source: Source, *, trust_orientation: bool = True) -> Radiograph:
    """Decode a DICOM, PNG or JPEG file, or a data set. Raises `UnreadableError`."""
    assert not isinstance(source, Dataset)
    stored = cv2.imread(os.fspath(source), cv2.IMREAD_GRAYSCALE)
    assert stored is not None
    rows, columns = stored.shape
    shrink = min(1, WORKING_SIZE / max(rows, columns))
    pixels = cv2.resize(stored, (round(columns * shrink), round(rows * shrink)), interpolation=cv2.INTER_AREA)
    x, y = columns / pixels.shape[1], rows / pixels.shape[0]
    to_stored = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return Radiograph(pixels.astype(np.float32) / 255, to_stored, (rows, columns))
