"""Bolt pre-tension, against the joint diagram and CalculiX."""
import numpy as np
import pytest
from harness import assert_close
from parts import STEEL, E, Parts, against_calculix, at, solve_deck, static
from pytest import approx
from runs import solve_case

NO_POISSON = STEEL.replace(", 0.25", ", 0")
BOLT = "*NODE\n9000, 0, 0, 0\n*PRE-TENSION SECTION, SURFACE=CUT, NODE=9000\n"


def rod(kind):
    n = 3 if "3D" in kind else 2
    parts = Parts().add("A", kind, [0, 0, 0][:n], [4, 1, 1][:n], [4, 2, 2][:n])
    return parts.surface("CUT", at(0, 2), behind=lambda x, y, z: x < 2).nset("ROOT", at(0, 0)).nset("TIP", at(0, 4))


@pytest.mark.parametrize("kind, ranks", [("C3D8", 1), ("C3D20", 3), ("CPE8", 2)])
def test_as_calculix(tmp_path, kind, ranks):
    """The copies of the cut's nodes have its ids too. It cannot cut tetrahedra and wedges."""
    text = rod(kind).deck() + BOLT + "1, 0, 0\n*BOUNDARY\nROOT, 1, 3\nTIP, 1, 3\n"
    step = solve_deck(tmp_path, text + static("*CLOAD\n9000, 1, 5\n*NODE FILE, OUTPUT=2D\nU\n"),
                      ranks=ranks)["steps"][0]
    assert_close(*against_calculix(tmp_path), 2e-5)
    assert step["ties"]["CUT"]["tension"] == approx(5) and step["reactions"]["TIP"][0] == approx(5)


@pytest.mark.parametrize("words", [(), ("--refine", 1)])
def test_locked_and_then_heated(tmp_path, words):
    parts = rod("C3D10").nset("Y0", at(1, 0)).nset("Z0", at(2, 0))
    text = (parts.deck() + BOLT +
            "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 20\n*BOUNDARY\nROOT, 1\nTIP, 1\nY0, 2\nZ0, 3\n")
    text += static("*CLOAD\n9000, 1, 5\n") + static("*CLOAD, OP=NEW\n*BOUNDARY, FIXED\n9000, 1\n*TEMPERATURE\n"
                                                    "NALL, 22\n")
    tight, warm = solve_deck(tmp_path, text, *words)["steps"]
    assert tight["ties"]["CUT"]["shortening"] == approx(5 * 4 / E) == warm["ties"]["CUT"]["shortening"]
    assert [warm["ties"]["CUT"]["tension"], warm["max_von_mises"], warm["min_principal_stress"]] == approx([3, 3, 0],
                                                                                                           abs=1e-5)


def test_a_bolted_flange(tmp_path):
    """Two flanges, as rings about a bolt whose head and nut are rigid. The joint diagram shares a later load between
    the bolt and the flanges by their stiffnesses."""
    parts = Parts().add("BOLT", "CAX8", [0, 0], [5, 40], [2, 4]).add("LOWER", "CAX6", [6, 0], [12, 20], [3, 3])
    parts.add("UPPER", "CAX4", [6, 20], [12, 40], [4, 3]).surface("CUT", at(1, 10), "BOLT", lambda x, y, z: y < 10)
    parts.surface("JOINT", at(1, 20), "UPPER").surface("SEAT", at(1, 20),
                                                       "LOWER").surface("HEAD", at(1, 40)).nset("NUT", at(1, 0))
    text = parts.deck(NO_POISSON) + BOLT + ("*NODE\n9001, 0, 40\n*TIE, NAME=FLANGES\nJOINT, SEAT\n*BOUNDARY\nNUT, 2\n"
                                            "9001, 6\n"
                                            "*COUPLING, REF NODE=9001, SURFACE=HEAD, CONSTRAINT NAME=HEAD\n"
                                            "*KINEMATIC\n2\n")
    text += static("*CLOAD\n9000, 1, 100\n") + static("*CLOAD, OP=NEW\n9001, 2, 60\n*BOUNDARY, FIXED\n9000, 1\n")
    tight, loaded = solve_deck(tmp_path, text, ranks=2)["steps"]
    bolt, flanges = E * np.pi * 25 / 40, E * np.pi * (144 - 36) / 40
    assert tight["ties"]["CUT"]["shortening"] == approx(100 / bolt + 100 / flanges)
    assert tight["ties"]["FLANGES"]["force"][1] == approx(100)
    assert loaded["ties"]["CUT"]["tension"] == approx(100 + 60 * bolt / (bolt + flanges))
    assert loaded["ties"]["FLANGES"]["force"][1] == approx(100 - 60 * flanges / (bolt + flanges))


def test_case_file(tmp_path):
    parts = Parts().add("A", "C3D8", [0, 0, 0], [1, 1, 1], [1, 2, 2]).add("B", "C3D4", [1, 0, 0], [4, 1, 1], [2, 3, 3])
    parts.surface("a", at(0, 1), "A").surface("b", at(0, 1), "B").surface("root", at(0, 0)).surface("tip", at(0, 4))
    held = {"root": {"displacement": [0, 0, 0]}, "tip": {"displacement": [0, 0, 0]}}
    tight, pulled = solve_case(
        tmp_path, ranks=2, mesh=parts.write_gmsh(tmp_path), materials={"body": {"young": E, "poisson": 0}},
        bolts={"M8": {"slave": "b", "master": "a"}},
        steps=[{"boundaries": held | {"M8": {"pretension": 5}}},
               {"boundaries": held | {"tip": {"displacement": [0.004, 0, 0]}}}])["steps"]
    assert [tight["ties"]["M8"]["shortening"], tight["max_von_mises"],
            pulled["ties"]["M8"]["tension"]] == approx([0.02, 5, 6])
