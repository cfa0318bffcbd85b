"""Files and DICOM data sets in, `Radiograph` out."""

from pydicom import Dataset

from scolio.image.header import is_dicom, parse
from scolio.image.radiograph import WORKING_SIZE, Radiograph
from scolio.image.streams import File, as_unreadable, opened
from scolio.image.vocabulary import SHIPPED, Vocabulary

Source = File | Dataset


def read(
    source: Source, *, trust_orientation: bool = True, longest: int = WORKING_SIZE, vocabulary: Vocabulary = SHIPPED
) -> Radiograph:
    """Decode a DICOM file or a picture, known by its content, or a data set. Raises `UnreadableError`.

    Without `trust_orientation`, Patient Orientation is ignored: the film is not turned and its side is unknown.
    A film with a side of more than `longest` pixels is shrunk.
    """
    return read_with_header(source, trust_orientation=trust_orientation, longest=longest, vocabulary=vocabulary)[1]


def read_with_header(
    source: Source, *, trust_orientation: bool = True, longest: int = WORKING_SIZE, vocabulary: Vocabulary = SHIPPED
) -> tuple[Dataset | None, Radiograph]:
    """As `read`, with the DICOM attributes that come before the pixel data, or None for a picture."""
    # Imported on use, so that a process that reads only headers does not load OpenCV.
    from scolio.image.dicom import read_dicom, split
    from scolio.image.pictures import read_picture

    with as_unreadable():
        if isinstance(source, Dataset):
            header, pixels = split(source)
        else:
            with opened(source) as stream:
                if not is_dicom(stream):
                    return None, read_picture(stream, longest)
                header, pixels = parse(stream)
        return header, read_dicom(header, pixels, trust_orientation, longest, vocabulary)
