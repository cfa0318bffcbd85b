"""The character sets that a destination can ask for."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class CharacterSet:
    dicom: str
    """The value of Specific Character Set."""
    hl7: str
    """The value of MSH-18. It is empty for a set that HL7 can name only with code extensions."""
    codec: str


UTF_8 = "ISO_IR 192"
_ISO_8859 = {100: 1, 101: 2, 109: 3, 110: 4, 144: 5, 127: 6, 126: 7, 138: 8, 148: 9}
CHARACTER_SETS = {
    UTF_8: CharacterSet(UTF_8, "UNICODE UTF-8", "utf-8"),
    "ISO_IR 6": CharacterSet("", "ASCII", "ascii"),
    **{f"ISO_IR {ir}": CharacterSet(f"ISO_IR {ir}", f"8859/{n}", f"iso-8859-{n}") for ir, n in _ISO_8859.items()},
    "ISO 2022 IR 87": CharacterSet("\\ISO 2022 IR 87", "", "iso-2022-jp"),
    "ISO 2022 IR 149": CharacterSet("\\ISO 2022 IR 149", "KS X 1001", "euc-kr"),
    "GB18030": CharacterSet("GB18030", "GB 18030-2000", "gb18030"),
}


def character_set_named(name: str) -> str:
    """The key of a set, given DICOM's, HL7's or its common name."""
    for key, each in CHARACTER_SETS.items():
        names = (key, each.hl7, each.codec, "latin-1" if key == "ISO_IR 100" else "")
        if _bare(name) in map(_bare, filter(None, names)):
            return key
    raise ValueError(f"{name!r} is no character set that the node writes; use one of: {', '.join(CHARACTER_SETS)}")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).upper()
