"""The transfer syntaxes that this install decodes, and with what."""

from functools import cache

from pydicom import uid
from pydicom.pixels import get_decoder

PLUGINS = {
    uid.ExplicitVRLittleEndian: "",
    uid.ImplicitVRLittleEndian: "",
    uid.ExplicitVRBigEndian: "",
    uid.DeflatedExplicitVRLittleEndian: "",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEG2000Lossless: "pylibjpeg",
    uid.HTJ2KLossless: "pylibjpeg",
    uid.HTJ2KLosslessRPCL: "pylibjpeg",
    uid.RLELossless: "pydicom",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000: "pylibjpeg",
    uid.HTJ2K: "pylibjpeg",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
}
"""pydicom's plugin for each syntax, lossless ones first. Left to itself, pydicom tries GDCM first, which can end
the process on a damaged stream. None of its plugins reads 12-bit lossy JPEG without GPL code; imagecodecs does."""


@cache
def decodable_syntaxes() -> tuple[uid.UID, ...]:
    """The syntaxes to accept from a sender, best first."""
    return tuple(
        syntax for syntax, plugin in PLUGINS.items() if not plugin or plugin in get_decoder(syntax).available_plugins
    )
