"""DICOM images."""

import hashlib

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from scolio.image.decoding import decode
from scolio.image.derivation import copy_of, is_screen_capture, is_stitched, parts
from scolio.image.framing import Framing
from scolio.image.header import PIXEL_GROUP, check_image
from scolio.image.orientation import Orientation, orientation
from scolio.image.posture import conditions, posture
from scolio.image.radiograph import Radiograph
from scolio.image.spacing import pixel_size
from scolio.image.tone import brightness, padding_range
from scolio.image.view import stated_view
from scolio.image.vocabulary import Vocabulary


def split(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """A caller's data set as `header.parse` gives a file. The data set is not changed."""
    header = dataset[:PIXEL_GROUP]
    header.file_meta = FileMetaDataset(dict(getattr(dataset, "file_meta", {}).items()))
    if not header.file_meta.get("TransferSyntaxUID"):
        big = dataset.original_encoding[1] is False
        header.file_meta.add_new(
            "TransferSyntaxUID", "UI", uid.ExplicitVRBigEndian if big else uid.ExplicitVRLittleEndian
        )
    check_image(header)
    return header, dataset[PIXEL_GROUP:]


def read_dicom(
    header: Dataset, pixels: Dataset, trust_orientation: bool, longest: int, vocabulary: Vocabulary
) -> Radiograph:
    lie = orientation(header) if trust_orientation else Orientation()
    size = pixel_size(header)
    stored = decode(header, pixels)
    framing = Framing((stored.shape[0], stored.shape[1]), size.aspect, lie.turns, longest=longest)
    padding = None
    if padded := padding_range(header, stored.dtype):
        mask = stored >= padded[0]
        mask &= stored <= padded[1]
        padding = framing.shrunk(mask.view(np.uint8) * np.uint8(255)) > 0
    shrinking = framing.stored[0] / framing.size[0]
    geometry = stored.shape, size.aspect, size.detector_mm, size.patient_mm, lie.turns, lie.right_side
    digest = hashlib.sha256(repr((geometry, header.get("PhotometricInterpretation") == "MONOCHROME1")).encode())
    digest.update(np.ascontiguousarray(stored).data)
    return Radiograph(
        pixels=framing.upright(brightness(framing.shrunk(stored), header, padding)),
        to_stored=framing.to_stored,
        stored_shape=framing.stored,
        right_side=lie.right_side,
        spacing=size.detector_mm and size.detector_mm * shrinking,
        patient_spacing=size.patient_mm and size.patient_mm * shrinking,
        stated_view=stated_view(header, vocabulary, trust_orientation=trust_orientation),
        posture=posture(header, vocabulary),
        conditions=conditions(header, vocabulary),
        stitched=is_stitched(header),
        parts=parts(header),
        screen_capture=is_screen_capture(header),
        copy_of=copy_of(header),
        digest=digest.hexdigest()[:32],
    )
