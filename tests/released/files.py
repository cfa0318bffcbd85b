"""What the released commits wrote."""

import tarfile
from pathlib import Path

FIRST, SECOND = (Path(__file__).parent / commit for commit in ("820656c", "90de8c4"))


def unpacked(name, folder):
    with tarfile.open(f"{name}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return folder / name.name
