"""DICOM and DICOMweb connections, in and out."""
