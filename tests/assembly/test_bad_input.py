"""Faulty assemblies are refused by their cause."""
import pytest
from harness import failure, run, write_case
from parts import E, Parts, at, static

PARTS = Parts().add("A", "C3D8", [0, 0, 0], [2, 1, 1], [2, 2, 1]).add("B", "C3D8", [2, 0, 0], [3, 1, 1], [1, 1, 1])
PARTS.surface("MASTER", at(0, 2), "A").surface("SLAVE", at(0, 2), "B").surface("END", at(0, 3)).surface("root",
                                                                                                        at(0, 0))
PARTS.surface("CUT", at(0, 1), behind=lambda x, y, z: x < 1).surface("HALF", at(0, 1), behind=lambda x, y,
                                                                     z: x < 1 and y < 0.5)
PARTS.surface("BOTH", at(0, 1)).nset("ROOT", at(0, 0)).nset("TIP", at(0, 3))
TIE, REF = "*TIE, NAME=T\nSLAVE, MASTER\n", "*NODE\n900, 4, 0, 0\n"
SPRING = "*ELEMENT, TYPE=SPRINGA, ELSET=S\n90, 900, 20\n"


@pytest.mark.parametrize("model, step, words, cause", [
    ("*TIE, NAME=T\nEND, MASTER\n", "", (), "tie 'T' would join nothing"),
    ("*TIE, NAME=T\nSLAVE, MASTR\n", "", (), "surface 'MASTR' is not defined"),
    ("*TIE, NAME=T\nSLAVE\n", "", (), "expected the slave's surface, and then the master's"),
    ("*TIE, NAME=T\nSLAVE, SLAVE\n", "", (), "cannot be tied to itself"),
    ("*SURFACE, NAME=N, TYPE=NODE\nTIP\n*TIE, NAME=T\nSLAVE, N\n", "", (), "list element faces"),
    ("", "", (), "not held"),
    (TIE + REF + "*PRE-TENSION SECTION, SURFACE=HALF, NODE=900\n", "", (), "does not cut the bolt in two"),
    (TIE + REF + "*PRE-TENSION SECTION, SURFACE=END, NODE=900\n", "", (), "must lie within the bolt"),
    (TIE + REF + "*PRE-TENSION SECTION, SURFACE=BOTH, NODE=900\n", "", (), "axis"),
    (TIE + "*PRE-TENSION SECTION, SURFACE=CUT, NODE=1\n", "", (), "a bolt needs a node of its own"),
    (TIE + REF + "*PRE-TENSION SECTION, SURFACE=CUT, NODE=900\n", "*CLOAD\n900, 2, 1\n", (), "has only direction 1"),
    (TIE + REF + "*COUPLING, REF NODE=900, SURFACE=END\n", "", (), "*KINEMATIC or *DISTRIBUTING must follow"),
    (TIE + "*KINEMATIC\n1, 3\n", "", (), "must follow a *COUPLING"),
    (TIE + REF + "*COUPLING, REF NODE=900, SURFACE=END\n*DISTRIBUTING\n1, 3\n", "*CLOAD\n900, 4, 1\n", (),
     "would be lost"),
    (TIE + REF + SPRING, "", (), "is a SPRINGA, but is in the set of no *SPRING"),
    (TIE + REF + SPRING + "*SPRING, ELSET=S\n1,500\n", "", (), "1,500"),
    (TIE + REF + SPRING + "*SPRING, ELSET=S, NONLINEAR\n0, 0\n1, 1\n", "", (), "not supported: *SPRING, NONLINEAR"),
    (TIE + REF + SPRING + "*MASS, ELSET=S\n1\n", "", (), "takes no *MASS"),
    (TIE + SPRING + "*SPRING, ELSET=S\n1.\n", "", (), "lists node 900, which is not defined"),
    (TIE, "*CLOAD\nTIP, 1, 1\n", ("--refine", 1), "cannot be refined"),
    (TIE + "*EQUATION\n2\n23, 1, 1, 24, 1, -1\n", "", ("--refine", 1), "cannot be refined"),
    (TIE, "", ("--refine", 9), "limit"),
])
def test_decks(tmp_path, model, step, words, cause):
    (tmp_path / "job.inp").write_text(PARTS.deck() + model + "*BOUNDARY\nROOT, 1, 3\n" + static(step))
    assert cause in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path, *words,
                                ranks=1 + ("nothing" in cause)), 2)


SEAM = {"slave": "SLAVE", "master": "MASTER"}
HOOK = {"hook": {"at": [4, 0, 0], "rigid": "END"}}


@pytest.mark.parametrize("keys, boundaries, cause", [
    ({"ties": {"t": {"slave": "SLAVE", "master": "body"}}}, {}, "needs a group of surfaces"),
    ({"ties": {"t": {"slave": "SLAVE", "master": "CUT"}}}, {}, "has cells on both sides"),
    ({"ties": {"t": SEAM | {"tolerance": -1}}}, {}, "tolerance must be positive"),
    ({"formulation": "mixed"}, {}, "do not work with 'formulation: mixed'"),
    ({"points": {"hook": {"at": [4, 0, 0]}}}, {}, "either 'distributing' or 'rigid'"),
    ({"points": HOOK}, {"hook": {"pressure": 1}}, "whose only loads are"),
    ({"points": HOOK}, {"hook": {"force": {"x": "y"}}}, "not of formulas"),
    ({"points": {"END": HOOK["hook"]}}, {"END": {"force": {"x": 1}}}, "has the name of a group"),
    ({}, {"END": {"moment": {"x": 1}}}, "a moment needs a point"),
    ({}, {"END": {"rotation": {"x": 1}}}, "a rotation needs a point"),
    ({}, {"t": {"pretension": 1}}, "a pretension needs a bolt"),
    ({"bolts": {"t": SEAM}}, {}, "give each its own"),
    ({"sections": {"CUT": [0, 1, 0]}}, {}, "lies within it"),
])
def test_case_files(tmp_path, keys, boundaries, cause):
    case = write_case(tmp_path, **{"ties": {"t": SEAM}} | keys, mesh=PARTS.write_gmsh(tmp_path),
                      materials={"body": {"young": E, "poisson": 0}},
                      boundaries={"root": {"displacement": [0, 0, 0]}} | boundaries)
    assert cause in failure(run("solve", case, "--output", tmp_path), 2)
