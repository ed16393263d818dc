"""The examples and case files of the released commit 1f8551d, unchanged, with today's library and command.

answers.json has what that commit's own command gave on the coarse meshes of Gmsh 4.8.4, under the summary's keys.
"""
import functools
import hashlib
import importlib.util
import json
import operator
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tutorials import BUILD, LOAD, launch

FROZEN = Path(__file__).with_name("1f8551d")
ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text())
# That release lost part of the inlet's flow on so coarse a mesh, and today's inlets carry what their formulas give.
# It also took a temperature formula point by point, where each cell now takes its fit.
TOLERANCES = {"dfg_3d1z": 0.03, "nafems_le11": 2e-2}
ON_ANOTHER_MESH = 0.1


def output(command: list[str | Path], options: str = "", ranks: int = 1, **keywords) -> str:
    run = launch(command, options, ranks, **keywords)
    assert run.status == 0, run.output
    return run.output


def test_the_copies_are_unchanged() -> None:
    """If this fails, restore them: users' programs are not renamed or reformatted along with ours."""
    contents = b"".join(path.read_bytes() for path in sorted(FROZEN.glob("*/*.*")))
    assert hashlib.sha256(contents).hexdigest()[:16] == "c597d6789a3fffff"
    assert {path.stem for path in FROZEN.glob("meshes/*.yaml")} == set(ANSWERS)


@pytest.mark.parametrize("name, ranks, line", [
    ("poisson", 1, "4913 unknowns, largest error 8.64e-04"),
    ("pipe", 3, "The bore's radius grows by 0.045818 mm, in theory by 0.045833 mm"),
    ("transient", 1, "largest error 4.31e-04"),
])
def test_program_prints_what_it_did(name: str, ranks: int, line: str) -> None:
    assert line in output([BUILD / "tests/released" / name], ranks=ranks).splitlines()


@pytest.mark.parametrize("name, package, size", [
    ("stencil", None, 16), ("diffusion.py", "petsc4py", 12), ("elasticity.py", "dolfinx", 2)])
def test_program_takes_the_plugin(name: str, package: str | None, size: int) -> None:
    """Each prints its error against an exact solution."""
    if package and not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    if package == "dolfinx" and "COFEM_LEAKS" in os.environ:
        pytest.skip("a FEniCSx program leaves its solver to the end of the process")
    command = [sys.executable, FROZEN / "examples" / name] if package else [BUILD / "tests/released" / name]
    printed = output(command, f"{LOAD} -pc_type cofem -n {size}", XDG_CACHE_HOME=str(BUILD / "tests/examples/cache"))
    assert float(re.search(r"cofem: \d+ iterations, .*error (\S+)", printed)[1]) < 1e-7


def solve(model: Path, folder: Path) -> dict:
    output([BUILD / "cofem", "solve", model, "--output", folder])
    summary = json.loads((folder / f"{model.stem}.json").read_text())
    assert summary["format"] == 1 and (folder / f"{model.stem}.vtu").exists()
    return summary


def test_deck(tmp_path: Path) -> None:
    [step] = solve(FROZEN / "examples/bar.inp", tmp_path)["steps"]
    assert step["max_von_mises"] == pytest.approx(210)
    assert "19  1.000000E-01 -3.000000E-03 -3.000000E-03" in (tmp_path / "bar.dat").read_text()


@pytest.mark.skipif(not shutil.which("gmsh"), reason="Gmsh is not installed")
@pytest.mark.parametrize("name", ANSWERS)
def test_case_file(name: str, tmp_path: Path) -> None:
    """Another version of Gmsh makes other meshes, on which the answers agree only roughly, and peak stresses hardly."""
    released = ANSWERS[name]
    log = subprocess.check_output(["gmsh", "-3", "-setnumber", *map(str, released["size"]),
                                   FROZEN / "meshes" / f"{name}.geo", "-o", tmp_path / f"{name}.msh"], text=True)
    summary = solve(Path(shutil.copy(FROZEN / "meshes" / f"{name}.yaml", tmp_path)), tmp_path)
    same_mesh = "Gmsh 4.8.4" in log and summary["unknowns"] == released["unknowns"]
    tolerance = TOLERANCES.get(name, 1e-5) if same_mesh else ON_ANOTHER_MESH
    for keys, expected in released["values"].items():
        value = functools.reduce(operator.getitem, keys.split(), summary["steps"][0])
        if same_mesh or keys != "max_von_mises":
            np.testing.assert_allclose(value, expected, rtol=0, atol=tolerance * np.abs(expected).max(), err_msg=keys)
