"""The DICOM objects."""
