"""Renderings of a study's report: the SR, the picture, the presentation states, the PDF and the HL7 message."""
