"""C3D8R and C3D8I, with their plane relatives."""
import numpy as np
import pytest
from harness import assert_close
from parts import NU, STEEL, E, Parts, against_calculix, at, fields, solve_deck, static
from pytest import approx
from runs import EMULATED, need_calculix_2_20

STRAIN = np.array([[3, 1, -2], [0.5, -1, 1.5], [1, 2, 2]]) * 1e-3


@pytest.mark.parametrize("kind", ["C3D8R", "C3D8I", "CPS4R", "CPE4R", "CPS4I", "CPE4I", "CAX4R", "CAX4I"])
def test_patch_on_a_distorted_mesh(tmp_path, kind):
    n = 3 if "3D" in kind else 2
    gradient = np.diag([2e-3, -1e-3, 0]) if "CAX" in kind else np.pad(STRAIN[:n, :n], (0, 3 - n))
    parts = Parts().add("A", kind, [1, 1, 1][:n], [2, 2, 2][:n], [3] * n, jitter=0.3)
    held = parts.prescribed(lambda *x: np.abs(np.subtract(x[:n], 1.5)).max() > 0.5 - 1e-9, lambda x: gradient @ x)
    step = solve_deck(tmp_path, parts.deck() + held + static(), ranks=1 + (n == 3))["steps"][0]
    strain = (gradient + gradient.T) / 2
    if n == 2:
        strain[2, 2] = {"CPS": -NU / (1 - NU) * np.trace(strain), "CPE": 0, "CAX": strain[0, 0]}[kind[:3]]
    stress = E / (1 + NU) * (strain + NU / (1 - 2 * NU) * np.trace(strain) * np.eye(3))
    assert_close(fields(tmp_path).point_data["stress"], stress[[0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]], 1e-7)
    assert step.get("hourglass_share", 0) < 1e-10 and ("hourglass_share" in step) == kind.endswith("R")


def cantilever(kind, bricks):
    parts = Parts().add("A", kind, [0, 0, 0], [10, 1, 1], bricks).nset("ROOT", at(0, 0))
    return parts.deck() + "*BOUNDARY\nROOT, 1, 3\n" + static("*DLOAD\nEALL, GRAV, 1e-3, 0, 0, -1\n*NODE FILE\nU\n")


@pytest.mark.parametrize("kind, bricks, words, tolerance",
                         [("C3D8I", [8, 1, 1], (), 2e-5), ("C3D8R", [40, 4, 4], EMULATED, 3e-3)])
def test_bending_as_calculix(tmp_path, kind, bricks, words, tolerance):
    need_calculix_2_20()
    summary = solve_deck(tmp_path, cantilever(kind, bricks), *words)
    assert_close(*against_calculix(tmp_path), tolerance)
    assert summary["steps"][0]["max_displacement"] == approx(2e-3 * 1e4 / 8 / (E / 12), 0.07) and summary["notes"] == []


def test_one_layer_bends_by_its_hourglass_stiffness(tmp_path):
    summary = solve_deck(tmp_path, cantilever("C3D8R", [10, 1, 1]))
    assert summary["steps"][0]["hourglass_share"] > 0.95 and "hourglass modes" in summary["notes"][0]


def test_incompatible_modes_have_mass(tmp_path):
    text = Parts().add("A", "C3D8I", [0, 0, 0], [30, 3, 0.1],
                       [10, 1, 1]).nset("ROOT", at(0, 0)).deck(STEEL.replace("2.0", "1e-8"))
    step = solve_deck(tmp_path, text + "*BOUNDARY\nROOT, 1, 3\n*STEP\n*FREQUENCY\n6\n*NODE FILE\nU\n*END STEP\n",
                      ranks=2)["steps"][0]
    against_calculix(tmp_path)
    rows = (tmp_path / "job.dat").read_text().split("P A R T I C")[0].split("\n")
    assert step["frequencies"] == approx([float(row.split()[3]) for row in rows if "E+" in row], 1e-3)


@pytest.mark.parametrize("kind", ["CAX4R", "CAX4I", "CPE4I"])
def test_nearly_incompressible_tube_does_not_lock(tmp_path, kind):
    def bent(x):
        return x if "CAX" in kind else np.array([x[0] * np.cos(x[1] * np.pi / 2), x[0] * np.sin(x[1] * np.pi / 2), 0])

    parts = Parts().add("A", kind, [1, 0], [2, 1], [10, 1 if "CAX" in kind else 20], place=bent)
    parts.surface("BORE", lambda x, y, z: (x if "CAX" in kind else np.hypot(x, y)) < 1 + 1e-9)
    parts.nset("Y0", (lambda *x: True) if "CAX" in kind else at(1, 0)).nset("X0", at(0, 0))
    text = parts.deck().replace("0.25\n", "0.4999\n") + "*BOUNDARY\nY0, 2\nX0, 1\n" + static("*DSLOAD\nBORE, P, 3\n")
    assert solve_deck(tmp_path, text)["steps"][0]["max_displacement"] == approx(1.5 * 4 / E, 0.01)
