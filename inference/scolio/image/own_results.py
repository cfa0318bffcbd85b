"""What marks a DICOM object as one of scolionode's results, which is never to be measured."""

from pydicom import Dataset, uid

PRODUCT = "scolionode"
"""A result's Manufacturer's Model Name."""
REPORT_CLASSES = (uid.Comprehensive3DSRStorage, uid.ComprehensiveSRStorage)
_CLASSES = (
    *REPORT_CLASSES,
    uid.SecondaryCaptureImageStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.EncapsulatedPDFStorage,
    uid.KeyObjectSelectionDocumentStorage,
)


def is_own_result(header: Dataset) -> bool:
    """Whether any scolionode made this instance. It holds when a PACS has changed its UIDs or its patient."""
    return header.get("ManufacturerModelName") == PRODUCT and header.get("SOPClassUID") in _CLASSES
