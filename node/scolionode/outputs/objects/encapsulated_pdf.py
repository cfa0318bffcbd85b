"""The PDF as a DICOM object."""

import zlib

import highdicom as hd
from pydicom import Dataset

from scolio.report.study import StudyReport
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.origin import Origin, source_items
from scolionode.outputs.pdf.document import TITLE


def build_encapsulated(origin: Origin, report: StudyReport, pdf: bytes) -> Dataset:
    document = hd.base.SOPClass(
        study_instance_uid=origin.study_uid,
        sop_class_uid=RESULT_CLASSES["pdf"],
        modality="DOC",
        **origin.arguments("pdf", zlib.crc32(pdf)),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.SourceInstanceSequence = source_items(origin)
    document.DocumentTitle = TITLE
    document.ConceptNameCodeSequence = [hd.sr.CodedConcept.from_code(codes.REPORT)]
    document.VerificationFlag = "VERIFIED" if report.review else "UNVERIFIED"
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.EncapsulatedDocumentLength = len(pdf)
    return origin.finish(document)
