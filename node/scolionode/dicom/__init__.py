"""What the node reads from a DICOM header, and what marks a DICOM object as its own."""
