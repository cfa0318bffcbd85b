"""Folders of labelled phantoms, a tiny preset, and the command."""

import json
import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import yaml
from click.testing import CliRunner

from scolio.synthetic.phantom import draw_phantom, random_tilts
from scolionode.cli import main

TINY = {
    "head": "midpoints",
    "size": [128, 64],
    "backbone": {"widths": [8, 8, 24], "stages": [1, 1]},
    "attention": {"kind": "swin", "depth": 2, "heads": 2, "width": 24, "window": 4},
    "optimiser": {"kind": "muon", "batch": 2, "steps": 2},
}


@cache
def drawn(seed, levels=17):
    return draw_phantom(random_tilts(np.random.default_rng(100 + seed), levels), 100 + seed, rows=900)


def write_folder(folder, splits=("train", "train", "val"), levels=17):
    """PNG phantoms with a labels.json, whose content is returned."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = {}
    for seed, split in enumerate(splits):
        phantom = drawn(seed, levels)
        cv2.imwrite(str(folder / f"film{seed}.png"), phantom.pixels)
        labels[f"film{seed}.png"] = {"case": seed, "split": split, "corners": phantom.spine.corners.tolist()}
    write_labels(folder, labels)
    return labels


def write_labels(folder, labels):
    (folder / "labels.json").write_text(json.dumps(labels))


def write_preset(path, **settings):
    path.write_text(yaml.safe_dump({"networks": {"spine": TINY}} | settings))
    return path


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def succeeds(*words):
    result = run(*words)
    assert result.exit_code == 0, result.output
    return result


def fails(*words):
    """The one line that says why."""
    result = run(*words)
    assert result.exit_code in (1, 2), result.output
    line = result.stderr.splitlines()[-1]
    assert line.startswith("Error: ")
    return line


def run_without_pytorch(*words):
    """SciPy takes a None in `sys.modules` for the real thing, so a finder hides the package."""
    code = """if True:
        import sys
        class Hider:
            def find_spec(self, name, *_):
                if name == "torch":
                    raise ModuleNotFoundError(name=name)
        sys.meta_path.insert(0, Hider())
        from scolionode.cli import main
        main()
    """
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
