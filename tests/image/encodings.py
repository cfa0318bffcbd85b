"""One film in the many forms that archives hold. Each function takes 8-bit pixels and gives a data set."""

import subprocess
import tempfile
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import openjpeg
import pydicom
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from tests.films import dx
from tests.needs import program

NO_WINDOW = {"WindowCenter": None, "WindowWidth": None}


def saved(film):
    file = BytesIO()
    film.save_as(file, enforce_file_format=True)
    return BytesIO(file.getvalue())


def holding(values, photometric="MONOCHROME2", bits=12, **attributes):
    """A DX whose stored values are exactly these."""
    film = dx(np.zeros((2, 2), np.uint8), **attributes)
    film.set_pixel_data(np.ascontiguousarray(values), photometric, bits)
    return film


def v(grey):
    return grey.astype(np.uint16) * 16


def encapsulated(film, syntax, stream):
    film.file_meta.TransferSyntaxUID = syntax
    film.add_new("PixelData", "OB", encapsulate([stream]))
    film["PixelData"].is_undefined_length = True
    return film


def picture(pixels, kind, **options):
    file = BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, kind, **options)
    return file.getvalue()


def lut(entries, first=0, bits=16, vr="OW"):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries) % 65536, first % 65536, bits])
    entries = np.rint(entries).astype("<u2")
    item.add_new("LUTData", vr, entries.tobytes() if vr == "OW" else entries.tolist())
    return [item]


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return [dataset]


def by_dcmtk(film, tool, *options):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a"), Path(folder, "b")
        source.write_bytes(saved(film).getvalue())
        subprocess.run([program(tool), *options, source, target], check=True, capture_output=True)
        return pydicom.dcmread(target)


def compressed(grey, syntax):
    film = dx(grey)
    film.compress(syntax)
    return film


def htj2k(grey):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a.pgm"), Path(folder, "b.j2c")
        source.write_bytes(b"P5\n%d %d\n4095\n" % grey.shape[::-1] + v(grey).astype(">u2").tobytes())
        command = [program("ojph_compress"), "-i", source, "-o", target, "-reversible", "true"]
        subprocess.run(command, check=True, capture_output=True)
        return encapsulated(dx(grey), uid.HTJ2KLossless, target.read_bytes())


def j2k(grey, values, precision, **options):
    return encapsulated(dx(grey), uid.JPEG2000Lossless, openjpeg.encode(values, bits_stored=precision, **options))


def lossless_jpeg(film, values, precision):
    stream = imagecodecs.jpeg8_encode(values, lossless=True, predictor=1, bitspersample=precision)
    return encapsulated(film, uid.JPEGLosslessSV1, stream)


def in_syntax(film, syntax):
    film.file_meta.TransferSyntaxUID = syntax
    return film


def changed(film, **attributes):
    film.update(attributes)
    return film


def rgb(grey, planar=0):
    film = holding(np.dstack([grey] * 3), "RGB", 8, SOPClassUID=uid.SecondaryCaptureImageStorage)
    return changed(film, PlanarConfiguration=1, PixelData=grey.tobytes() * 3) if planar else film


def ybr(grey):
    return holding(np.dstack([grey, *[np.full_like(grey, 128)] * 2]), "YBR_FULL", 8)


def ybr_422_jpeg(grey):
    stream = picture(np.dstack([grey] * 3), "JPEG", quality=95, subsampling="4:2:2")
    return encapsulated(changed(rgb(grey), PhotometricInterpretation="YBR_FULL_422"), uid.JPEGBaseline8Bit, stream)


def shallow(grey):
    return holding(grey, bits=8, **NO_WINDOW)


def widened(film):
    return changed(film, BitsAllocated=16)


def narrowed(film):
    return changed(film, BitsAllocated=8, BitsStored=8, HighBit=7)


def palette(grey):
    order = np.random.default_rng(0).permutation(256)
    film = holding(np.argsort(order).astype(np.uint8)[grey], "PALETTE COLOR", 8)
    for colour in ("Red", "Green", "Blue"):
        film.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        film.add_new(f"{colour}PaletteColorLookupTableData", "OW", (order * 257).astype("<u2").tobytes())
    return film


def signed(grey, **attributes):
    return holding(v(grey).astype(np.int16) - 2048, **attributes)


def raw_words(film, words, **attributes):
    return changed(film, PixelData=words.tobytes(), **attributes)


def floating(grey):
    film = dx(grey, **NO_WINDOW)
    del film.PixelData, film.BitsStored, film.HighBit, film.PixelRepresentation
    return changed(film, BitsAllocated=32, FloatPixelData=(grey / np.float32(255)).tobytes())


def unprocessed(values, relationship, sign, photometric):
    facts = {"PixelIntensityRelationship": relationship, "PixelIntensityRelationshipSign": sign}
    return holding(values, photometric, 16, PresentationIntentType="FOR PROCESSING", **facts)


def dose(grey):
    return (60000 * np.exp(-(grey / 64))).astype(np.uint16)


def squared(grey):
    return (grey.astype(np.uint32) ** 2).astype(np.uint16)


ROOT = np.sqrt(np.arange(65536))
RAMP = np.arange(4096)

SAME_PICTURE = {
    "monochrome1": lambda g: holding(4095 - v(g), "MONOCHROME1"),
    "monochrome1 and inverse": lambda g: holding(4095 - v(g), "MONOCHROME1", PresentationLUTShape="INVERSE"),
    "monochrome2 and inverse": lambda g: holding(4095 - v(g), PresentationLUTShape="INVERSE"),
    "presentation lut": lambda g: holding(4095 - v(g), PresentationLUTSequence=lut(4095 - RAMP)),
    "no spacing": lambda g: dx(g, ImagerPixelSpacing=None),
    "cr": lambda g: dx(g, SOPClassUID=uid.ComputedRadiographyImageStorage, PresentationIntentType=None),
    "secondary capture": lambda g: holding(g, bits=8, SOPClassUID=uid.SecondaryCaptureImageStorage, **NO_WINDOW),
    "empty rescale": lambda g: dx(g, RescaleSlope="", RescaleIntercept=""),
    "zero slope": lambda g: dx(g, RescaleSlope=0, RescaleIntercept=0),
    "rescale": lambda g: dx(g, RescaleSlope=2, RescaleIntercept=-4096, WindowCenter=0, WindowWidth=8192),
    "negative slope": lambda g: holding(4095 - v(g), RescaleSlope=-1, RescaleIntercept=4095),
    "modality lut": lambda g: holding(squared(g), bits=16, ModalityLUTSequence=lut(16 * ROOT)),
    "empty voi lut": lambda g: dx(g, VOILUTSequence=lut([])),
    "empty voi lut item": lambda g: dx(g, VOILUTSequence=item(), **NO_WINDOW),
    "voi lut": lambda g: holding(squared(g), bits=16, VOILUTSequence=lut(256 * ROOT), **NO_WINDOW),
    "voi lut of 8 bits": lambda g: dx(g, VOILUTSequence=lut(RAMP // 16, bits=8, vr="US"), **NO_WINDOW),
    "voi lut, implicit": lambda g: in_syntax(dx(g, VOILUTSequence=lut(RAMP)), uid.ImplicitVRLittleEndian),
    "voi lut from below zero": lambda g: signed(g, VOILUTSequence=lut(RAMP, -2048), **NO_WINDOW),
    "no window": lambda g: dx(g, **NO_WINDOW),
    "empty window": lambda g: dx(g, WindowCenter="", WindowWidth=""),
    "zero width": lambda g: dx(g, WindowWidth=0),
    "two windows": lambda g: dx(g, WindowCenter=[2048, 100], WindowWidth=[4096, 10]),
    "another film's window": lambda g: dx(g, WindowCenter=128, WindowWidth=256),
    "window far too wide": lambda g: dx(g, WindowCenter=32768, WindowWidth=65536),
    "linear exact": lambda g: dx(g, VOILUTFunction="LINEAR_EXACT"),
    "sigmoid": lambda g: dx(g, VOILUTFunction="SIGMOID", WindowWidth=20000),
    "signed": lambda g: signed(g, WindowCenter=0),
    "signed, not extended": lambda g: raw_words(signed(g, WindowCenter=0), (v(g) - 2048) & 0xFFF),
    "overlay in unused bits": lambda g: raw_words(dx(g), v(g) | (np.indices(g.shape)[0] % 2 << 14).astype("u2")),
    "high bit 15": lambda g: raw_words(dx(g), v(g) << 4, HighBit=15),
    "32 bits": lambda g: raw_words(dx(g, **NO_WINDOW), g.astype("u4") << 20, BitsAllocated=32, BitsStored=32),
    "float": floating,
    "for processing, linear": lambda g: unprocessed(dose(g), "LIN", 1, "MONOCHROME2"),
    "for processing, linear, negative": lambda g: unprocessed(65535 - dose(g), "LIN", -1, "MONOCHROME2"),
    "for processing, log": lambda g: unprocessed(65535 - 16 * v(g), "LOG", 1, "MONOCHROME1"),
    "one frame": lambda g: dx(g, NumberOfFrames=1),
    "empty frame count": lambda g: dx(g, NumberOfFrames=""),
    "padded data": lambda g: changed(dx(g), PixelData=v(g).tobytes() + bytes(6)),
    "padded by whole columns": lambda g: changed(dx(g), PixelData=v(g).tobytes() + bytes(4 * len(g))),
    "padded by a byte a row": lambda g: changed(dx(g), PixelData=v(g).tobytes() + bytes(len(g))),
    "deeper than the header says": lambda g: raw_words(dx(g, **NO_WINDOW), v(g) * 4),
    "jpeg lossless, deeper than the header": lambda g: lossless_jpeg(dx(g, **NO_WINDOW), v(g) * 4, 14),
    "jpeg lossless, all 16 bits": lambda g: lossless_jpeg(dx(g, **NO_WINDOW), v(g) * 16, 16),
    "jpeg extended, 12 bits": lambda g: by_dcmtk(dx(g), "dcmcjpeg", "+ee", "+q", "95"),
    "rgb": rgb,
    "rgb in planes": lambda g: rgb(g, planar=1),
    "ybr": ybr,
    "ybr 422 jpeg": ybr_422_jpeg,
    "palette": palette,
    "implicit": lambda g: in_syntax(dx(g), uid.ImplicitVRLittleEndian),
    "deflated": lambda g: in_syntax(dx(g), uid.DeflatedExplicitVRLittleEndian),
    "big endian": lambda g: by_dcmtk(dx(g, VOILUTSequence=lut(RAMP)), "dcmconv", "+tb"),
    "big endian, 8 bits": lambda g: by_dcmtk(holding(g, bits=8, **NO_WINDOW), "dcmconv", "+tb"),
    "rle": lambda g: by_dcmtk(dx(g), "dcmcrle"),
    "rle rgb": lambda g: by_dcmtk(rgb(g), "dcmcrle"),
    "jpeg baseline": lambda g: by_dcmtk(holding(g, bits=8, **NO_WINDOW), "dcmcjpeg", "+eb", "+q", "95"),
    "jpeg extended, 8 bits": lambda g: by_dcmtk(holding(g, bits=8, **NO_WINDOW), "dcmcjpeg", "+ee", "+q", "95"),
    "jpeg lossless .57": lambda g: by_dcmtk(dx(g), "dcmcjpeg", "+el"),
    "jpeg lossless .70 in fragments": lambda g: by_dcmtk(dx(g), "dcmcjpeg", "+e1", "+fs", "8"),
    "jpeg lossless, signed": lambda g: by_dcmtk(signed(g, WindowCenter=0), "dcmcjpeg", "+e1"),
    "jpeg lossless rgb": lambda g: by_dcmtk(rgb(g), "dcmcjpeg", "+e1"),
    "jpeg-ls": lambda g: by_dcmtk(dx(g), "dcmcjpls"),
    "jpeg-ls, signed": lambda g: by_dcmtk(signed(g, WindowCenter=0), "dcmcjpls"),
    "jpeg-ls, near lossless": lambda g: by_dcmtk(dx(g), "dcmcjpls", "+en"),
    "jpeg 2000": lambda g: compressed(g, uid.JPEG2000Lossless),
    "jpeg 2000, more precise": lambda g: j2k(g, v(g), 16),
    "jpeg 2000, all 16 bits": lambda g: j2k(g, v(g) << 4, 16),
    "jpeg 2000, 8 bits": lambda g: j2k(g, g, 8),
    "jpeg 2000 in a jp2 box": lambda g: j2k(g, v(g), 12, codec_format=1),
    "htj2k": htj2k,
    "8-bit jpeg under 16 bits": lambda g: encapsulated(dx(g), uid.JPEGBaseline8Bit, picture(g, "JPEG", quality=95)),
    "8-bit jpeg, 8 stored of 16": lambda g: widened(by_dcmtk(shallow(g), "dcmcjpeg", "+eb", "+q", "95")),
    "8-bit extended jpeg under 16 bits": lambda g: widened(by_dcmtk(shallow(g), "dcmcjpeg", "+ee", "+q", "95")),
    "8-bit colour jpeg under 16 bits": lambda g: widened(ybr_422_jpeg(g)),
    "8-bit lossless jpeg under 16 bits": lambda g: lossless_jpeg(dx(g), g, 8),
    "8-bit jpeg-ls under 16 bits": lambda g: widened(by_dcmtk(shallow(g), "dcmcjpls")),
    "8-bit rle under 16 bits": lambda g: widened(by_dcmtk(shallow(g), "dcmcrle")),
    "12-bit lossless jpeg under 8 bits": lambda g: lossless_jpeg(shallow(g), v(g), 12),
    "12-bit jpeg-ls under 8 bits": lambda g: narrowed(by_dcmtk(dx(g), "dcmcjpls")),
    "12-bit jpeg 2000 under 8 bits": lambda g: narrowed(j2k(g, v(g), 12)),
}
