"""The kinds of DICOM result that a destination can ask for."""

from typing import Literal

Kind = Literal["sr", "capture", "gsps", "pdf", "rejection-note"]
KINDS: tuple[Kind, ...] = ("sr", "capture", "gsps")
"""The results that a destination gets unless it names others. It then gets rejection notes too."""
