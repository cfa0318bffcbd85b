"""Files and DICOM data sets in, `Radiograph` out. `reading` is the way in."""
