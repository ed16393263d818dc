"""Ties between unlike meshes, against exact solutions."""
import itertools

import numpy as np
import pytest
from harness import assert_close
from parts import NU, E, Parts, against_calculix, at, fields, solve_deck, static
from pytest import approx
from runs import EMULATED, last_step

STRAIN = np.array([[3, 1, -2], [0.5, -1, 1.5], [1, 2, 2]]) * 1e-3
TIE = "*TIE, NAME=SEAM\nSLAVE, MASTER\n"
KINDS = ["C3D4", "C3D8", "C3D10", "C3D20"]


def two_blocks(slave, master, slave_bricks=(1, 3, 2), master_bricks=(2, 2, 3), jitter=0.2, gap=0.):
    """The master is in x from 0 to 1, and the slave beyond it."""
    n = 3 if "3D" in slave else 2
    parts = Parts().add("A", master, [0, 0, 0][:n], [1, 1, 1][:n], master_bricks[:n], jitter)
    parts.add("B", slave, [1 + gap, 0, 0][:n], [2, 1, 1][:n], slave_bricks[:n], jitter)
    parts.surface("MASTER", at(0, 1), "A").surface("SLAVE", at(0, 1 + gap), "B").surface("END", at(0, 2))
    return parts.nset("ROOT", at(0, 0)).nset("TIP", at(0, 2)).nset("Y0", at(1, 0)).nset("Z0", at(2, 0))


def pulled(parts, joint=TIE):
    return parts.deck() + joint + "*BOUNDARY\nROOT, 1\nY0, 2\nZ0, 3\n" + static("*DSLOAD\nEND, P, -7\n*NODE FILE\nU\n")


@pytest.mark.parametrize("slave, master", [*itertools.product(KINDS, KINDS), ("C3D6", "C3D20"), ("C3D20R", "C3D8I")])
def test_patch_with_all_sides_prescribed(tmp_path, slave, master):
    """The slave's rim is held, so its equations pass to the nodes within."""
    parts = two_blocks(slave, master, jitter=0 if slave == "C3D20R" else 0.2)
    held = parts.prescribed(lambda x, y, z: min(x, y, z, 2 - x, 1 - y, 1 - z) < 1e-9, lambda x: STRAIN @ x)
    solve_deck(tmp_path, parts.deck() + TIE + held + static())
    result, strain = fields(tmp_path), (STRAIN + STRAIN.T) / 2
    stress = E / (1 + NU) * (strain + NU / (1 - 2 * NU) * np.trace(strain) * np.eye(3))
    assert_close(result.point_data["stress"], stress[[0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]], 1e-6)
    assert_close(result.point_data["principal_stress"], np.linalg.eigvalsh(stress)[::-1], 1e-6)


@pytest.mark.parametrize("slave, master, ranks, words", [
    ("C3D10", "C3D8", 3, EMULATED), ("C3D8", "C3D10", 2, ()), ("C3D20", "C3D4", 1, ("--method", "direct")),
    ("CPS8", "CPS3", 2, ()), ("CPS4", "CPS6", 1, ())])
def test_uniform_pull(tmp_path, slave, master, ranks, words):
    summary = solve_deck(tmp_path, pulled(two_blocks(slave, master)), *words, ranks=ranks)
    tie = summary["steps"][0]["ties"]["SEAM"]
    assert_close(fields(tmp_path).point_data["stress"], [7, 0, 0, 0, 0, 0], 1e-6)
    assert_close(tie["force"] + tie["moment"], [-7, 0, 0, 0, 0, 0], 1e-6)
    assert tie["center"][:2] == approx([1, 0.5]) and tie["loose_nodes"] == 0 and summary["notes"] == []


def test_rings(tmp_path):
    parts = Parts().add("A", "CAX8", [1, 0], [2, 1], [2, 1]).add("B", "CAX4", [1, 1], [2, 2], [3, 2])
    parts.surface("MASTER", at(1, 1), "A").surface("SLAVE", at(1, 1), "B").surface("END", at(1, 2)).nset("Y0", at(1, 0))
    step = solve_deck(tmp_path, parts.deck() + TIE + "*BOUNDARY\nY0, 2\n" + static("*DSLOAD\nEND, P, 2\n"))["steps"][0]
    assert_close(fields(tmp_path).point_data["stress"], [0, -2, 0, 0, 0, 0], 1e-6)
    assert step["ties"]["SEAM"]["force"][1] == approx(2 * 3 * np.pi)


def test_a_rotation_across_a_gap_leaves_no_stress(tmp_path):
    parts = two_blocks("C3D10", "C3D8", gap=0.03)
    held = parts.prescribed(at(0, 0), lambda x: np.cross([1e-3, 2e-3, -1e-3], x))
    step = solve_deck(tmp_path, parts.deck() + TIE + held + static())["steps"][0]
    assert step["max_von_mises"] < 1e-7 * E * 1e-3 and step["max_displacement"] > 1e-3


@pytest.mark.parametrize("slave", ["SLAVE", "NODES"])
def test_force_and_moment_under_bending(tmp_path, slave):
    parts = two_blocks("C3D10", "C3D20", slave_bricks=(2, 4, 4)).nset("FACE", at(0, 1), "B")
    text = (parts.deck() +
            f"*SURFACE, NAME=NODES, TYPE=NODE\nFACE\n*TIE, NAME=SEAM\n{slave}, MASTER\n*BOUNDARY\nROOT, 1, 3\n")
    tie = solve_deck(tmp_path, text + static("*DLOAD\nB, GRAV, 3, 0, 0, -1\n*NODE FILE\nU\n"),
                     ranks=2)["steps"][0]["ties"]["SEAM"]
    arm = np.subtract([1.5, 0.5, 0.5], tie["center"])
    assert_close(tie["force"] + tie["moment"], [0, 0, 6, *np.cross(arm, [0, 0, 6])], 1e-6)
    assert_close(*against_calculix(tmp_path), 1e-2)


def test_curved_faces(tmp_path):
    """Lame's thick tube, in two layers."""
    def bent(x):
        return np.array([x[0] * np.cos(x[1]), x[0] * np.sin(x[1]), 0])

    parts = Parts().add("A", "CPE8", [1, 0], [1.5, np.pi / 2], [4, 7], place=bent)
    parts.add("B", "CPE6", [1.5, 0], [2, np.pi / 2], [4, 12], place=bent).nset("X0", at(0, 0)).nset("Y0", at(1, 0))
    for name, radius, part in ("MASTER", 1.5, "A"), ("SLAVE", 1.5, "B"), ("BORE", 1, "A"):
        parts.surface(name, lambda x, y, z, r=radius: abs(np.hypot(x, y) - r) < 1e-9, part)
    solve_deck(tmp_path, parts.deck() + TIE + "*BOUNDARY\nX0, 1\nY0, 2\n" + static("*DSLOAD\nBORE, P, 3\n"))
    result = fields(tmp_path)
    r = np.hypot(*result.points.T[:2])
    assert_close(np.hypot(*result.point_data["displacement"].T[:2]), (1 + NU) / E * ((1 - 2 * NU) * r + 4 / r), 3e-4)


def test_loose_nodes_are_told(tmp_path):
    parts = Parts().add("A", "C3D8", [0, 0, 0], [1, 1, 1], [1, 1, 1]).add("B", "C3D8", [1, 0, 0], [2, 2, 1], [1, 4, 1])
    parts.surface("MASTER", at(0, 1), "A").surface("SLAVE", at(0, 1), "B").nset("ROOT", at(0, 0))
    summary = solve_deck(tmp_path, parts.deck() + TIE + "*BOUNDARY\nROOT, 1, 3\n" + static())
    [note] = summary["notes"]
    assert "tie 'SEAM' leaves 4 of its 10 slave nodes loose" in note
    assert summary["steps"][0]["ties"]["SEAM"]["loose_nodes"] == 4


def test_a_held_slave_holds_its_master(tmp_path):
    parts = two_blocks("C3D8", "C3D8", (1, 2, 2), (2, 2, 2), jitter=0).nset("FACE", at(0, 1), "B")
    text = parts.deck().replace("1000.0, 0.25",
                                "1000, 0") + TIE + "*BOUNDARY\nROOT, 1\nY0, 2\nZ0, 3\nFACE, 1, 1, 0.01\n" + static()
    assert solve_deck(tmp_path, text)["steps"][0]["reactions"]["ROOT"][0] == approx(-10)


def test_skew_supports_across_the_tie(tmp_path):
    c, s = np.cos(0.4), np.sin(0.4)
    parts = two_blocks("C3D10", "C3D8")
    parts.x = {n: np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]) @ x for n, x in parts.x.items()}
    solve_deck(tmp_path, pulled(parts, TIE + f"*TRANSFORM, NSET=NALL\n{c}, {s}, 0, {-s}, {c}, 0\n"))
    assert_close(fields(tmp_path).point_data["principal_stress"], [7, 0, 0], 1e-6)


@pytest.mark.parametrize("slave, ranks", [("C3D8", 1), ("C3D10", 3), ("C3D20", 1), ("CPS8", 1)])
def test_tied_contact_is_a_spring(tmp_path, slave, ranks):
    contact = ("*SURFACE INTERACTION, NAME=GLUE\n*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=TIED\n500\n*FRICTION\n1, 200\n"
               "*CONTACT PAIR, INTERACTION=GLUE, TYPE=SURFACE TO SURFACE\nSLAVE, MASTER\n")
    step = solve_deck(tmp_path, pulled(two_blocks(slave, "C3D10" if "3D" in slave else "CPS3"), contact),
                      ranks=ranks)["steps"][0]
    result = fields(tmp_path)
    assert_close(result.point_data["stress"], [7, 0, 0, 0, 0, 0], 1e-6)
    assert result.point_data["displacement"][:, 0].max() == approx(14 / E + 7 / 500)
    assert step["strain_energy"] == approx(3.5 * (14 / E + 7 / 500))
    assert step["ties"]["SLAVE to MASTER"]["force"][0] == approx(-7)


def test_heat_in_kelvin_and_frequencies(tmp_path):
    parts = two_blocks("C3D10", "C3D20", (4, 1, 2), (4, 2, 1))
    text = (parts.deck() + TIE +
            "*STEP\n*HEAT TRANSFER, STEADY STATE\n*BOUNDARY\nROOT, 11, 11, 300\nTIP, 11, 11, 300.002\n*END STEP\n")
    heat, modes = solve_deck(tmp_path, text + "*STEP\n*FREQUENCY\n1\n*BOUNDARY\nROOT, 1\nNALL, 2, 3\n*END STEP\n",
                             ranks=2)["steps"]
    assert heat["ties"]["SEAM"]["heat_flow"] == approx(-5e-3)
    assert modes["frequencies"] == approx([np.sqrt(E * (1 - NU) / (1 + NU) / (1 - 2 * NU) / 2) / 8], 1e-4)


@pytest.mark.parametrize("ranks, words", [(1, ()), (3, ("--refine", 1))])
def test_case_file(tmp_path, ranks, words):
    parts = two_blocks("C3D4", "C3D8").surface("ROOT", at(0, 0)).surface("Y0", at(1, 0)).surface("Z0", at(2, 0))
    step = last_step(tmp_path, *words, ranks=ranks, physics="coupled", mesh=parts.write_gmsh(tmp_path),
                     reference_temperature=0,
                     materials={"body": {"young": E, "poisson": NU, "conductivity": 5, "expansion": 0}},
                     ties={"seam": {"slave": "SLAVE", "master": "MASTER", "conductance": 10}},
                     probes={"end": [2, 0, 0]},
                     boundaries={"ROOT": {"displacement": {"x": 0}, "temperature": 0}, "Y0": {"displacement": {"y": 0}},
                                 "Z0": {"displacement": {"z": 0}}, "END": {"pressure": -7, "flux": 3}})
    assert step["probes"]["end"]["displacement"][0] == approx(14 / E) and step["max_von_mises"] == approx(7)
    assert step["probes"]["end"]["temperature"] == approx(3 * (2 / 5 + 1 / 10))
    assert step["ties"]["seam"]["heat_flow"] == approx(-3) and step["ties"]["seam"]["force"][0] == approx(-7)
