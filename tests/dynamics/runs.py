"""Runs of models whose steps have modes or times."""
import json
import os
import subprocess

import numpy as np
import pytest
from harness import run, write_case

EMULATED = ("--backend", os.environ["COFEM_EMULATED_BACKEND"], "--method", "multigrid")
CLAMPED = {"displacement": [0, 0, 0]}


def need_calculix_2_20():
    if "2.20" not in subprocess.run([os.environ["CCX"], "-v"], capture_output=True, text=True).stdout:
        pytest.skip("the layout of files and C3D8R are those of CalculiX 2.20")


def summary_of(model, *words, ranks=1):
    folder = model.parent / "results"
    done = run("solve", model, "--output", folder, *words, ranks=ranks)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads((folder / f"{model.stem}.json").read_text()) | {"terminal": done.stdout}


def solve_case(folder, *words, ranks=1, **keys):
    return summary_of(write_case(folder, **keys), *words, ranks=ranks)


def last_step(folder, *words, **keys):
    return solve_case(folder, *words, **keys)["steps"][-1]


def series(step, *keys):
    """What these keys lead to in each entry of the step's history."""
    values = step["history"]
    for key in keys:
        values = [value[key] for value in values]
    return np.array(values)
