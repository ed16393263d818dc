"""Faulty nonlinear models are refused by their cause, and the results are those of CalculiX."""
import json
import os
import subprocess

import numpy as np
import pytest
from harness import assert_close, failure, run, write_case
from parts import E, Parts, against_calculix, at, solve_deck
from paths import step_of
from pytest import approx
from tables import read_frd

PARTS = Parts().add("A", "C3D8I", [0, 0, 0], [1, 1, 1], [2, 2, 2]).add("B", "C3D8I", [1, 0, 0], [2, 1, 1], [2, 2, 2])
PARTS.surface("MASTER", at(0, 1), "A").surface("SLAVE", at(0, 1), "B").surface("END", at(0, 2))
PARTS.nset("ROOT", at(0, 0)).nset("TIP", at(0, 2))
ELASTIC = f"*ELASTIC\n{E}, 0.3\n"
PAIR = "*CONTACT PAIR, INTERACTION=I, TYPE=SURFACE TO SURFACE\nSLAVE, MASTER\n"
INTERACTION = "*SURFACE INTERACTION, NAME=I\n"
PUSHED = step_of("*BOUNDARY\nROOT, 1, 3\nTIP, 2, 3\nTIP, 1, 1, -0.02\n*NODE FILE\nU\n*EL FILE\nS, PEEQ\n"
                 "*CONTACT FILE\nCDIS, CSTR\n", ", NLGEOM", "*STATIC, DIRECT\n0.5, 1\n")


def deck(material=ELASTIC, model="", step=PUSHED):
    return PARTS.deck("*MATERIAL, NAME=STEEL\n" + material) + model + step


@pytest.mark.parametrize("text, cause", [
    (deck(ELASTIC + "*PLASTIC\n0, 200\n"), "a yield stress must be positive"),
    (deck(ELASTIC + "*PLASTIC\n200, 0.002\n"), "starts at a plastic strain of 0"),
    (deck(ELASTIC + "*PLASTIC\n200, 0\n300, 0.1\n350, 0.1\n"), "must rise from line to line"),
    (deck(ELASTIC + "*PLASTIC\n200, 0, 100\n300, 0, 20\n"), "must not fall"),
    (deck(ELASTIC + "*PLASTIC, HARDENING=COMBINED\n200, 0\n"), "need each other"),
    (deck("*PLASTIC\n200, 0\n"), "needs an *ELASTIC"),
    (deck(ELASTIC + "*PLASTIC\n200, 0\n*HYPERELASTIC, NEO HOOKE\n1, 0.1\n"), "second law"),
    (deck("*HYPERELASTIC, NEO HOOKE\n-1, 0.1\n"), "positive"),
    (deck("*HYPERELASTIC, ARRUDA-BOYCE\n1, 2, 0.1\n"), "not supported: *HYPERELASTIC, ARRUDA-BOYCE"),
    (deck(model=PAIR), "'I' is not defined"),
    (deck(model=INTERACTION + PAIR.replace("MASTER", "MASTR")), "surface 'MASTR' is not defined"),
    (deck(model=INTERACTION + "*FRICTION\n-0.2\n" + PAIR), "must not be negative"),
    (deck(model=INTERACTION + "*FRICTION\n0,2\n" + PAIR), "0,2"),
    (deck(model=INTERACTION + "*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=EXPONENTIAL\n0.1\n" + PAIR),
     "needs a clearance"),
    (deck(model=INTERACTION + "*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=TABULAR\n0, 0\n" + PAIR), "not supported"),
    (deck(model="*MPC\nPLANE, 1, 2, 3\n"), "at least 4 nodes"),
    (deck(model="*MPC\nBEAM, 1, 1\n"), "coincide"),
    (deck(model="*MPC\nDIST, 1, 1, 1, 2, 2, 3, 4\n"), "two nodes three times each"),
    (deck(step=step_of("*BOUNDARY\nROOT, 1, 3\n", ", NLGEOM")), "not held"),
    (deck(ELASTIC + "*DENSITY\n1\n*CONDUCTIVITY\n1\n*SPECIFIC HEAT\n1\n", step=step_of(
        "", "", "*COUPLED TEMPERATURE-DISPLACEMENT\n0.1, 1\n")),
     "the solid's inertia in a coupled step is not supported"),
], ids=lambda value: value[:30])
def test_decks(tmp_path, text, cause):
    (tmp_path / "job.inp").write_text(text)
    assert cause in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path, ranks=1 + ("held" in cause)), 2)


STEEL = {"young": E, "poisson": 0.3}


@pytest.mark.parametrize("keys, cause", [
    ({"materials": {"body": STEEL | {"plastic": {"yield": [[250, 0], [300, 0.1]]}}}}, "plastic strain"),
    ({"materials": {"body": STEEL | {"plastic": {"yield": 0}}}}, "must be positive"),
    ({"materials": {"body": STEEL | {"rubber": {"c10": 1}}}}, "rubber has no 'young'"),
    ({"materials": {"body": {"rubber": {"c10": 1}, "plastic": {"yield": 1}}}}, "either plastic or rubber"),
    ({"materials": {"body": {"rubber": {"c10": 1, "c01": -2}}}}, "must be positive"),
    ({"increments": 4}, "'increments' needs a nonlinear solid"),
    ({"large_strain": True, "increments": 0}, "increments"),
    ({"large_strain": True, "formulation": "mixed"}, "only for a linear solid"),
    ({"large_strain": True, "loads": {"a": {"gravity": [0, 1]}}, "combinations": {"b": {"a": 1}}}, "needs 'steps'"),
    ({"contacts": {"c": {"slave": "xmax", "master": "wall"}}}, "'wall'"),
    ({"contacts": {"c": {"slave": "xmax", "master": "body"}}}, "'body'"),
    ({"contacts": {"c": {"slave": "xmax", "master": "xmin", "friction": -1}}}, "must not be negative"),
])
def test_case_files(tmp_path, keys, cause):
    case = write_case(tmp_path, **{"mesh": {"box": [1, 1], "cells": [2, 2], "element": "quad9"},
                                   "materials": {"body": STEEL}} | keys,
                      boundaries={"xmin": {"displacement": [0, 0]}})
    assert cause in failure(run("solve", case, "--output", tmp_path), 2)


@pytest.mark.parametrize("options", ["", ", NLGEOM"])
@pytest.mark.parametrize("cards",
                         ["*BOUNDARY\nTIP, 2, 3\n*DSLOAD\nEND, P, -1\n", "*DSLOAD\nEND, P, 1\n*CLOAD\nTIP, 2, 0.03\n"])
def test_a_part_that_lifts_or_slips_off_its_contact(tmp_path, cards, options):
    (tmp_path / "job.inp").write_text(deck(model=INTERACTION + "*FRICTION\n0.2\n" + PAIR,
                                           step=step_of("*BOUNDARY\nROOT, 1, 3\n" + cards, options)))
    assert "reached 0% of it" in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path), 1)


def test_cells_that_lock_in_plastic_flow_get_a_note(tmp_path):
    text = deck(ELASTIC + "*PLASTIC\n5, 0\n6, 0.1\n", INTERACTION + PAIR).replace("C3D8I", "C3D8")
    assert "lock in plastic flow" in solve_deck(tmp_path, text)["notes"][0]


def test_the_files_are_those_of_calculix(tmp_path):
    behavior = "*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n1e5\n*FRICTION\n0.2, 1e4\n"
    solve_deck(tmp_path, deck(ELASTIC + "*PLASTIC\n5, 0\n15, 0.1\n", INTERACTION + behavior + PAIR), ranks=2)
    assert_close(*against_calculix(tmp_path), 5e-3)
    ours, theirs = (read_frd(folder / "job.frd") for folder in (tmp_path / "results", tmp_path))
    for block, least in ("STRESS", -np.inf), ("PE", 0):
        assert len(ours.values(block)) == len(theirs.values(block)) == 2
        assert_close(ours.values(block)[-1], np.maximum(theirs.values(block)[-1], least), 2e-2)
    assert ours.values("CONTACT")[-1][:, 3].max() == approx(theirs.values("CONTACT")[-1][:, 3].max(), 0.1)


def test_the_launcher_reports_the_increments(tmp_path):
    (tmp_path / "job.inp").write_text(deck(ELASTIC + "*PLASTIC\n5, 0\n15, 0.1\n", INTERACTION + PAIR))
    done = subprocess.run([os.environ["COFEM"] + "-ccx", "-i", "job"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    rows = [line.split() for line in (tmp_path / "job.sta").read_text().splitlines()[2:]]
    assert [float(row[4]) for row in rows] == [0.5, 1]
    [step] = json.loads((tmp_path / "job.cofem.json").read_text())["steps"]
    assert sum(int(row[3]) for row in rows) == step["linear_solves"]
    assert len((tmp_path / "job.cvg").read_text().splitlines()) >= 4 + len(rows)
