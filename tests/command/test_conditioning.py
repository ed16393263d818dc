"""Models at the edge of fp64 get the right answer or an error."""
import json
import re

import pytest
from harness import HERE, failure, gmsh, run, solve, write_case

DIRECT = ("-pc_cofem_precision", "double", "-pc_cofem_coarse_size", 100000)


def stiff_tip(folder, contrast):
    """A bar in tension, whose outer half is stiffer. With no lateral strain, the stress is uniform."""
    return write_case(folder, mesh=gmsh(HERE / "bar.geo", folder, h=0.6).name,
                      materials={"left": {"young": 1, "poisson": 0}, "right": {"young": contrast, "poisson": 0}},
                      boundaries={"xmin": {"displacement": [0, 0, 0]}, "xmax": {"traction": [1, 0, 0]}})


def test_residual_that_rounding_keeps_above_the_tolerance(tmp_path):
    solution = solve(stiff_tip(tmp_path, 1e8), *DIRECT)
    assert solution.step["max_displacement"] == pytest.approx(2, rel=1e-5)


@pytest.mark.parametrize("contrast", [1e13, 1e15, 1e17])
def test_contrast_beyond_fp64(tmp_path, contrast):
    done = run("solve", stiff_tip(tmp_path, contrast), "--output", tmp_path, *DIRECT)
    if done.returncode == 0:
        summary = json.loads((tmp_path / "case.json").read_text())
        assert summary["steps"][0]["max_displacement"] == pytest.approx(2, rel=1e-3)
    else:
        assert re.search("far softer one|no convergence", failure(done, done.returncode))


@pytest.mark.parametrize("force", [1e-170, 1e170])
def test_load_out_of_range(tmp_path, force):
    case = write_case(tmp_path, mesh={"box": [1, 1, 1], "cells": [2, 2, 2], "element": "hex8"},
                      materials={"body": {"young": 1, "poisson": 0.3}},
                      boundaries={"xmin": {"displacement": [0, 0, 0]}, "xmax": {"force": [force, 0, 0]}})
    assert "check the units" in failure(run("solve", case, "--output", tmp_path), 2)
