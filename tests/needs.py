"""What a test needs from outside the repository. Missing, it skips the test with a reason; in CI it fails it."""

import json
import os
import shutil
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SCOLIO_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    """The path of a system program. pynetdicom installs scripts with DCMTK's names beside its own `qrscp`."""
    folders = [folder for folder in (*os.get_exec_path(), "/usr/sbin") if not Path(folder, "qrscp").exists()]
    path = shutil.which(name, path=os.pathsep.join(folders))
    require(path, f"the program {name}")
    return path


def data_folder(name):
    """`cropped`, `full-length` or `chest`."""
    require((DATA / name).is_dir(), f"the real films: set SCOLIO_DATA to the folder that holds {name}/")
    return DATA / name


def validation_films(name):
    """The path and the labels of each validation film of a data folder."""
    folder = data_folder(name)
    labels = json.loads((folder / "labels.json").read_bytes())
    return [(folder / file, entry) for file, entry in labels.items() if entry["split"] == "val"]
