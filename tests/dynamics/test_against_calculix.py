"""Decks with modes and times against CalculiX, on warped meshes: the values, and the records of the files."""
import os
import re
import subprocess

import numpy as np
import pytest
from blocks import block, card
from harness import assert_close
from pytest import approx
from runs import EMULATED, need_calculix_2_20, summary_of
from tables import read_frd
from test_physics import constrained, faces, ids, materials

HELD = "*BOUNDARY\nFIX, 1, 3\n"
SHAPES = "*NODE FILE\nU\n*NODE PRINT, NSET=TIP\nU\n*END STEP\n"
NUMBER = r"[ -]\d\.\d+E[-+]\d\d"


def solid(kind, hard="isotropic", axes=""):
    return block(kind) + materials(kind[:2], hard, axes)


def heated(kind, hard="isotropic"):
    return (solid(kind, hard).replace("*DENSITY\n", "*SPECIFIC HEAT\n40, 0\n70, 100\n*DENSITY\n") +
            "*PHYSICAL CONSTANTS, ABSOLUTE ZERO=-273.15, STEFAN BOLTZMANN=5.67e-8\n"
            "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 20\n*AMPLITUDE, NAME=UP\n0, 0, 1, 1, 3, 0.5\n")


def both(folder, text, *words, ranks=1):
    """Our summary. Our files are in results/, and CalculiX's in the folder."""
    (folder / "job.inp").write_text(text)
    summary = summary_of(folder / "job.inp", *words, ranks=ranks)
    subprocess.run([os.environ["CCX"], "job"], cwd=folder, env={"OMP_NUM_THREADS": "1"}, check=True,
                   stdout=subprocess.DEVNULL)
    return summary


def table(path, title):
    """The rows that follow a title in spaced capitals."""
    rows = re.search(rf"(?m)^ +{' '.join(title)}\n[^0-9]*\n((?:.*\dE.*\n)+)", path.read_text())[1]
    return np.array([re.findall(NUMBER, row) for row in rows.splitlines()], float)


def assert_same_table(folder, title, tolerance=1e-5):
    ours, theirs = (table(path / "job.dat", title) for path in (folder / "results", folder))
    assert_close(ours, theirs, tolerance)


def assert_same_blocks(folder, name, tolerance, signed=True):
    ours, theirs = (read_frd(path / "job.frd").values(name) for path in (folder / "results", folder))
    assert len(ours) == len(theirs) > 0
    if not signed:
        ours = [got * np.sign((got * expected).sum()) for got, expected in zip(ours, theirs)]
    assert_close(np.array(ours), np.array(theirs), tolerance)


def assert_same_layout(folder, *names):
    need_calculix_2_20()

    def layout(path):
        text = "\n".join(read_frd(path).text) if path.suffix == ".frd" else path.read_text()
        return re.sub(rf"{NUMBER}|(?<=  100CL.....) [\d.]{{11}}", "#", text).splitlines()
    for name in names:
        assert layout(folder / "results" / name) == layout(folder / name)


@pytest.mark.parametrize("kind, hard, axes, words, ranks", [
    ("C3D20R", "isotropic", "", (), 1), ("C3D8", "anisotropic", "tilted", (), 3),
    ("C3D20", "orthotropic", "wound", EMULATED, 2)])
def test_frequencies(tmp_path, kind, hard, axes, words, ranks):
    both(tmp_path, solid(kind, hard, axes) + f"{HELD}*STEP\n*FREQUENCY\n6\n{SHAPES}", *words, ranks=ranks)
    tolerance = 3e-3 if kind == "C3D20R" else 1e-5  # whose mass CalculiX takes at the reduced points
    for title in "EIGENVALUE OUTPUT", "EFFECTIVE MODAL MASS", "TOTAL EFFECTIVE MASS":
        assert_same_table(tmp_path, title, tolerance if "EIGEN" in title else 30 * tolerance)
    assert_same_blocks(tmp_path, "DISP", 100 * tolerance, signed=False)
    assert_same_layout(tmp_path, "job.frd", "job.dat", "job.sta")


@pytest.mark.parametrize("rigid, ranks", [(False, 1), (True, 3)])
def test_frequencies_with_constraints(tmp_path, rigid, ranks):
    model = constrained("C3D20", rigid)[0].partition("*STEP")[0]
    both(tmp_path, f"{model}{HELD}*STEP\n*FREQUENCY\n8\n{SHAPES}", ranks=ranks)
    assert_same_table(tmp_path, "EIGENVALUE OUTPUT")
    assert_same_blocks(tmp_path, "DISP", 2e-3, signed=False)


@pytest.mark.parametrize("load", ["*CLOAD\nTIP, 1, 60\n", "*DLOAD\nEALL, CENTRIF, 10, 0, 0, 0, 0, 0, 1\n",
                                  "*TEMPERATURE\nNALL, 900\n"])
def test_preloaded_frequencies(tmp_path, load):
    """What counts is the change that the preload makes."""
    model = solid("C3D20") + f"{HELD}*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 0\n"
    plain, _, loaded = both(tmp_path, model + "*STEP\n*FREQUENCY\n4\n*END STEP\n"
                            f"*STEP\n*STATIC\n{load}*END STEP\n"
                            "*STEP, PERTURBATION\n*FREQUENCY\n4\n*END STEP\n")["steps"]
    dat = (tmp_path / "job.dat").read_text()
    (tmp_path / "last.dat").write_text(dat[dat.rindex("\n     E I G E N V A L U E   O U T"):])
    theirs = table(tmp_path / "last.dat", "EIGENVALUE OUTPUT")[:, 2]
    assert_close(np.subtract(loaded["frequencies"], plain["frequencies"]), theirs - plain["frequencies"], 0.02)


def test_range_of_frequencies(tmp_path):
    summary = both(tmp_path, solid("C3D20") + f"{HELD}*STEP\n*FREQUENCY\n6, 8, 20\n{SHAPES}")
    assert_same_table(tmp_path, "EIGENVALUE OUTPUT")
    assert summary["steps"][0]["modes"][0]["mode"] > 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_buckling(tmp_path, ranks):
    both(tmp_path,
         solid("C3D20").replace("NSET=Fix", "NSET=FIX") + f"{HELD}*STEP\n*BUCKLE\n3, 1e-6\n*CLOAD\nTIP, 1, -100\n"
         "*NODE FILE\nU\n*END STEP\n", ranks=ranks)
    assert_same_table(tmp_path, "BUCKLING FACTOR OUTPUT")
    assert_same_layout(tmp_path, "job.frd", "job.dat")


def heat_loads(kind):
    """CalculiX leaves out the capacity of nodes whose prescribed temperature changes."""
    sides = [(cell, 1 + i % faces(kind)) for i, cell in enumerate(ids(block(kind), "ELEM"))]
    return "".join(["*BOUNDARY\nFIX, 11, 11, 20\n*CFLUX\nTIP, 11, 30\n*DFLUX, AMPLITUDE=UP\nFAR, BF, 900\n",
                    card("*FILM", [[cell, f"F{face}", 60, 40] for cell, face in sides[::2]]),
                    card("*RADIATE", [[cell, f"R{face}", 300, 0.7] for cell, face in sides[1::2]])])


@pytest.mark.parametrize("kind, words, ranks", [("C3D20", (), 1), ("C3D8", EMULATED, 3)])
def test_transient_heat(tmp_path, kind, words, ranks):
    both(tmp_path,
         heated(kind).replace("40, 0\n70, 100", "50") + f"*STEP\n*HEAT TRANSFER, DIRECT\n0.25, 2\n{heat_loads(kind)}"
         "*NODE FILE, FREQUENCY=2\nNT\n*NODE PRINT, NSET=TIP, FREQUENCY=2\nNT\n*END STEP\n", *words, ranks=ranks)
    assert_same_blocks(tmp_path, "NDTEMP", 3e-4)
    assert_same_layout(tmp_path, "job.frd", "job.dat")
    ours, theirs = ([line[:17] + line[29:] for line in (path / "job.sta").read_text().splitlines()]
                    for path in (tmp_path / "results", tmp_path))
    assert ours == theirs


def test_chosen_increments_agree_with_many_small_ones(tmp_path):
    text = (heated("C3D8") + "*TIME POINTS, NAME=T\n0.5, 1.25\n*STEP, INC=9999\n*HEAT TRANSFER, DELTMX=2\n0.1, 2\n"
            f"{heat_loads('C3D8')}*NODE FILE, TIME POINTS=T\nNT\n*END STEP\n")
    both(tmp_path, text.replace("DELTMX=2\n0.1, 2", "DELTMX=1000\n0.002, 2, 0.002, 0.002"))
    (tmp_path / "job.inp").write_text(text)
    step = summary_of(tmp_path / "job.inp")["steps"][0]
    assert [entry["time"] for entry in step["history"]] == approx([0.5, 1.25, 2]) and step["increments"] < 400
    assert_same_blocks(tmp_path, "NDTEMP", 2e-3)


def test_deltmx_limits_each_change(tmp_path):
    (tmp_path / "job.inp").write_text(heated("C3D8") +
                                      "*STEP\n*HEAT TRANSFER, DELTMX=1.5\n1, 2\n*DFLUX\nEALL, BF, 3000\n"
                                      "*NODE FILE\nNT\n*END STEP\n")
    summary_of(tmp_path / "job.inp")
    frames = np.array(read_frd(tmp_path / "results/job.frd").values("NDTEMP"))
    assert np.abs(np.diff(frames, axis=0)).max() <= 1.5 and frames[-1].min() > 30


@pytest.mark.parametrize("procedure, ranks", [
    ("*COUPLED TEMPERATURE-DISPLACEMENT, STEADY STATE\n1, 1", 1),
    ("*COUPLED TEMPERATURE-DISPLACEMENT, DIRECT\n0.5, 2", 2),
    ("*UNCOUPLED TEMPERATURE-DISPLACEMENT, DIRECT\n0.5, 2", 1)])
def test_coupled_steps(tmp_path, procedure, ranks):
    """The solid is light, since CalculiX gives it inertia."""
    model = heated("C3D20", "tabled").replace("40, 0\n70, 100", "5e7").replace("8, 0\n6, 100", "8e-6")
    model = model.replace("*DENSITY\n3", "*DENSITY\n3e-6")
    both(tmp_path, f"{model}{HELD}*STEP\n{procedure}\n{heat_loads('C3D20')}*CLOAD, AMPLITUDE=UP\nTIP, 2, 3\n"
         "*NODE FILE\nU, NT\n*EL FILE\nS, NOE\n*END STEP\n", ranks=ranks)
    for name in "NDTEMP", "DISP", "STRESS":
        assert_same_blocks(tmp_path, name, 3e-3)
    assert_same_layout(tmp_path, "job.frd")


@pytest.mark.parametrize("damping, words, ranks", [("", (), 1), ("*DAMPING, ALPHA=3, BETA=1e-3\n", EMULATED, 2)])
def test_dynamics(tmp_path, damping, words, ranks):
    model = solid("C3D20").replace("*ORIENTATION", damping + "*ORIENTATION")
    both(tmp_path, f"{model}{HELD}*AMPLITUDE, NAME=UP\n0, 0, 0.03, 1\n*STEP\n*DYNAMIC, DIRECT, ALPHA=-0.1\n0.005, 0.1\n"
         "*CLOAD, AMPLITUDE=UP\nTIP, 2, 3\n*NODE FILE, FREQUENCY=5\nU, V\n*END STEP\n", *words, ranks=ranks)
    assert_same_blocks(tmp_path, "DISP", 1e-3)
    assert_same_blocks(tmp_path, "VELO", 5e-3)
    assert_same_layout(tmp_path, "job.frd")
