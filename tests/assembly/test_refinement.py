"""A refined deck gives what the finer deck gives."""
import numpy as np
import pytest
from harness import assert_close
from parts import Parts, at, fields, solve_deck, static
from pytest import approx
from tables import read_frd


def model(kind, n):
    d = 3 if "3D" in kind else 2
    parts = Parts().add("A", kind, [1, 0, 0][:d], [3, 1, 1][:d], [2 * n, n, n][:d]).surface("TOP", at(1, 1))
    parts.surface("CUT", at(0, 2), behind=lambda x, y, z: x < 2).nset("TIP", at(0, 3))
    temperatures = "".join(f"{node}, {3 * x[0] - x[1]:.13g}\n" for node, x in parts.x.items())
    cards = ("*NODE\n9000, 4, 0, 0\n*RIGID BODY, NSET=TIP, REF NODE=9000\n*INITIAL CONDITIONS, TYPE=TEMPERATURE\n"
             "NALL, 1\n")
    return parts.deck() + cards + static(
        parts.prescribed(at(0, 1), lambda x: 1e-3 * x) +
        f"*DSLOAD\nTOP, P, 2\n*DLOAD\nEALL, GRAV, 1, 0, -1, 0\n*CLOAD\n9000, 2, 3\n*TEMPERATURE\n{temperatures}"
        "*SECTION PRINT, SURFACE=CUT\nSOF\n")


@pytest.mark.parametrize("kind, levels, ranks",
                         [("C3D8", 2, 1), ("C3D20R", 1, 2), ("C3D15", 1, 1), ("C3D6", 1, 1), ("CPS6", 2, 1),
                          ("CAX8", 1, 1), ("CPE3", 1, 1), ("C3D10", 1, 3), ("C3D4", 2, 1)])
def test_as_the_finer_deck(tmp_path, kind, levels, ranks):
    """Tetrahedra may be split along other diagonals."""
    fine = solve_deck(tmp_path, model(kind, 2 ** levels))
    refined = solve_deck(tmp_path, model(kind, 1), "--refine", levels, ranks=ranks)
    assert refined["unknowns"] == fine["unknowns"] and refined["notes"] == []
    for key in "max_displacement", "strain_energy", "volume":
        assert refined["steps"][0][key] == approx(fine["steps"][0][key], 0.1 if kind in ("C3D4", "C3D10") else 1e-7)
    assert_close(refined["steps"][0]["sections"]["CUT"]["force"], fine["steps"][0]["sections"]["CUT"]["force"], 1e-6)
    assert len(read_frd(tmp_path / "results/job.frd").values("DISP")[0]) * (3 if "3D" in kind else 2) == \
        fine["unknowns"]


def test_curved_elements_with_local_axes(tmp_path):
    parts = Parts().add("A", "CPE8", [1, 0], [2, 1], [2, 4],
                        place=lambda x: np.array([np.cos(x[1]), np.sin(x[1]), 0]) * x[0])
    parts.surface("BORE", lambda x, y, z: np.hypot(x, y) < 1 + 1e-9)
    parts.nset("CUTS", lambda x, y, z: abs(np.arctan2(y, x) - 0.5) > 0.499)
    text = parts.deck() + "*TRANSFORM, NSET=CUTS, TYPE=C\n0, 0, 0, 0, 0, 1\n*BOUNDARY\nCUTS, 2\n"
    text += static("*DSLOAD\nBORE, P, 3\n")
    errors = []
    for levels in 0, 2:
        solve_deck(tmp_path, text, "--refine", levels)
        errors.append(abs(fields(tmp_path).point_data["principal_stress"][:, 0].max() - 5))
    assert errors[1] < min(errors[0] / 5, 0.03)
