"""Couplings, springs, dashpots and point masses."""
import numpy as np
import pytest
from harness import assert_close
from parts import RHO, STEEL, E, Parts, against_calculix, at, fields, solve_deck, static
from pytest import approx
from runs import EMULATED, last_step, series

NO_POISSON = STEEL.replace(", 0.25", ", 0")
RIGID = STEEL.replace("1000.0", "1e8")


def beam(kind="C3D20", material=NO_POISSON, bricks=(4, 2, 2)):
    n = 3 if "3D" in kind else 2
    parts = Parts().add("A", kind, [0, -0.5, -0.5][:n], [4, 0.5, 0.5][:n], bricks[:n])
    return parts.surface("END", at(0, 4)).nset("ROOT", at(0, 0)).deck(material) + "*NODE, NSET=REF\n9000, 5, 0, 0\n"


def coupling(kind, lines="", more=""):
    return f"*COUPLING, REF NODE=9000, SURFACE=END, CONSTRAINT NAME=C{more}\n*{kind}\n{lines}"


@pytest.mark.parametrize("kind, element, ranks", [("DISTRIBUTING", "C3D20", 3), ("KINEMATIC", "C3D10", 2),
                                                  ("DISTRIBUTING", "C3D8I", 1), ("DISTRIBUTING", "CPS8", 1)])
@pytest.mark.parametrize("held", [False, True])
def test_pure_bending(tmp_path, kind, element, ranks, held):
    angle = 2 * 4 / (E / 12)
    load = f"*BOUNDARY\n9000, 6, 6, {angle}\n" if held else "*CLOAD\n9000, 6, 2\n"
    text = beam(element) + coupling(kind,
                                    "1, 6\n") + "*BOUNDARY\nROOT, 1, 3\n" + static(load + "*NODE PRINT, NSET=REF\nU\n")
    step = solve_deck(tmp_path, text, ranks=ranks)["steps"][0]
    result = fields(tmp_path)
    assert_close(result.point_data["stress"][:, 0], -24 * result.points[:, 1], 1e-6)
    assert float((tmp_path / "results/job.dat").read_text().split()[-2]) == approx(angle * (2 + 1), 1e-6)
    assert_close(step["reaction_moments"]["ROOT"], [0, 0, -2], 1e-6)
    assert step["balance"]["sum"]["moment"] == approx([0, 0, 0], abs=1e-7)


@pytest.mark.parametrize("cards", [
    coupling("DISTRIBUTING", "1, 6\n"), coupling("KINEMATIC", "1, 3\n"),
    "*ORIENTATION, NAME=ROUND, SYSTEM=CYLINDRICAL\n0, 0.1, 0.1, 1, 0.1, 0.1\n" +
    coupling("KINEMATIC", "2, 3\n", ", ORIENTATION=ROUND")])
def test_as_calculix(tmp_path, cards):
    text = beam(material=STEEL, bricks=(4, 3, 3)) + cards + "*BOUNDARY\nROOT, 1, 3\n"
    step = solve_deck(tmp_path,
                      text + static("*CLOAD\n9000, 1, 3\n9000, 2, 1\n9000, 4, 2\n*NODE FILE\nU\n"))["steps"][0]
    assert_close(*against_calculix(tmp_path), 2e-3)
    assert_close(step["reactions"]["ROOT"] + step["reaction_moments"]["ROOT"], [-3, -1, 0, -2, 0, -5], 1e-6)


SPRINGS = ("*NODE, NSET=FAR\n9001, 7, 1, 1\n9002, 8, 1, 2\n*ELEMENT, TYPE=SPRINGA, ELSET=SA\n901, {tip}, 9001\n"
           "*ELEMENT, TYPE=SPRING2, ELSET=S2\n902, 9001, 9002\n*ELEMENT, TYPE=SPRING1, ELSET=S1\n903, {tip}\n"
           "*ELEMENT, TYPE=MASS, ELSET=M\n904, {tip}\n*ORIENTATION, NAME=TILT\n1, 1, 0, -1, 1, 0\n"
           "*SPRING, ELSET=SA\n\n30.\n*SPRING, ELSET=S2\n1, 2\n20.\n*SPRING, ELSET=S1, ORIENTATION=TILT\n2\n5.\n"
           "*MASS, ELSET=M\n1.5\n")


@pytest.mark.parametrize("ranks, words", [(1, ()), (3, EMULATED)])
def test_springs_and_a_mass_as_calculix(tmp_path, ranks, words):
    parts = Parts().add("A", "C3D20", [0, 0, 0], [4, 1, 1], [4, 2, 2]).nset("ROOT", at(0, 0))
    [tip] = parts.nodes(lambda *x: sum(x) == 6)
    text = (parts.deck() + SPRINGS.format(tip=tip) +
            "*BOUNDARY\nROOT, 1, 3\n9001, 2, 3\n9002, 1, 3\n*ELSET, ELSET=HEAVY\nEALL, M\n")
    text += "*STEP\n*FREQUENCY\n4\n*END STEP\n" + static("*CLOAD\n9001, 1, 2\n*DLOAD\nHEAVY, GRAV, 0.1, 0, -1, 0\n"
                                                         "*NODE FILE\nU\n")
    modes, step = solve_deck(tmp_path, text, *words, ranks=ranks)["steps"]
    ours, theirs = against_calculix(tmp_path)
    assert_close(ours[:len(theirs)], theirs, 2e-5)
    rows = (tmp_path / "job.dat").read_text().split("P A R T I C")[0].split("\n")
    assert modes["frequencies"] == approx([float(row.split()[3]) for row in rows if "E+0" in row], 1e-5)
    assert step["mass"] == approx(4 * RHO + 1.5) and step["balance"]["loads"]["force"][1] == approx(-0.1 * step["mass"])
    assert np.abs(step["balance"]["constraints"]["force"]).max() > 0.01
    assert step["balance"]["sum"]["force"] + step["balance"]["sum"]["moment"] == approx([0] * 6, abs=1e-7)


def test_a_spring_with_a_prescribed_end(tmp_path):
    text = beam() + coupling("KINEMATIC") + ("*NODE, NSET=WALL\n9001, 6, 0, 0\n*ELEMENT, TYPE=SPRINGA, ELSET=S\n"
                                             "901, 9000, 9001\n"
                                             "*SPRING, ELSET=S\n\n50.\n*BOUNDARY\nROOT, 1, 3\nWALL, 1, 1, 0.1\n")
    assert solve_deck(tmp_path, text + static())["steps"][0]["reactions"]["WALL"][0] == approx(0.1 / (1 / 50 + 4 / E))


def test_a_body_that_only_springs_hold(tmp_path):
    text = beam(material=RIGID) + coupling("KINEMATIC") + "".join(
        f"*ELEMENT, TYPE=SPRING1, ELSET=S{d}\n{900 + d}, 9000\n*SPRING, ELSET=S{d}\n{d}\n{100 * d}.\n"
        for d in range(1, 7))
    step = solve_deck(tmp_path, text + static("*CLOAD\n9000, 2, 2\n9000, 4, 4\n"))["steps"][0]
    assert step["strain_energy"] == approx(2 ** 2 / 200 / 2 + 4 ** 2 / 400 / 2)
    assert_close(step["balance"]["constraints"]["force"] + step["balance"]["constraints"]["moment"],
                 [0, -2, 0, -4, 0, -10], 1e-6)


def damped(time, mass, stiffness, damping):
    rate = damping / 2 / mass
    omega = np.sqrt(stiffness / mass - rate ** 2)
    return np.exp(-rate * time) * np.sin(omega * time) / omega


@pytest.mark.parametrize("ranks", [1, 2])
def test_damped_oscillator(tmp_path, ranks):
    text = beam("C3D8", RIGID, (2, 1, 1)) + coupling("KINEMATIC") + (
        "*NODE, NSET=WALL\n9001, 6, 0, 0\n*ELEMENT, TYPE=SPRINGA, ELSET=S\n901, 9000, 9001\n*SPRING, ELSET=S\n40.\n"
        "*ELEMENT, TYPE=DASHPOTA, ELSET=D\n902, 9000, 9001\n*DASHPOT, ELSET=D\n\n4.\n*ELEMENT, TYPE=MASS, ELSET=M\n"
        "903, 9000\n"
        "*MASS, ELSET=M\n2\n*BOUNDARY\n9000, 2, 6\nWALL, 1, 3\n*INITIAL CONDITIONS, TYPE=VELOCITY\nNALL, 1, 1\n"
        "9000, 1, 1\n"
        "*STEP, INC=1000\n*DYNAMIC, DIRECT, ALPHA=0\n0.01, 1\n*NODE FILE, FREQUENCY=20\nU\n*END STEP\n")
    step = solve_deck(tmp_path, text, ranks=ranks)["steps"][0]
    time = series(step, "time")
    x, v = damped(time, 10, 40, 4), (damped(time + 1e-6, 10, 40, 4) - damped(time, 10, 40, 4)) / 1e-6
    assert_close(series(step, "max_displacement"), x, 3e-4)
    assert_close(series(step, "kinetic_energy"), 5 * v ** 2, 1e-3)
    assert_close(series(step, "reactions", "WALL", 0), -40 * x - 4 * v, 1e-3)


BOX = {"mesh": {"box": [4, 1, 1], "cells": [4, 1, 1], "element": "hex20"}, "probes": {"end": [4, 0.5, 0.5]}}


@pytest.mark.parametrize("kind", ["rigid", "distributing"])
def test_points_of_case_files(tmp_path, kind):
    step = last_step(tmp_path, **BOX, ranks=2, materials={"body": {"young": E, "poisson": 0, "density": 0}},
                     points={"hook": {"at": [6, 0.5, 0.5], kind: "xmax", "mass": 3, "spring": {"x": 250}}},
                     gravity=[2, 0, 0],
                     boundaries={"xmin": {"displacement": [0, 0, 0]},
                                 "hook": {"moment": {"z": 2}, "rotation": {"x": 0}}})
    assert_close(step["probes"]["end"]["displacement"], [6 / 500, 2 * 16 / 2 / (E / 12), 0], 1e-6)
    assert step["balance"]["constraints"]["force"] == approx([-3, 0, 0]) and step["center_of_mass"] == approx([6, 0.5,
                                                                                                               0.5])


def test_a_mass_on_a_light_bar(tmp_path):
    step = last_step(tmp_path, **BOX, materials={"body": {"young": E, "poisson": 0, "density": 1e-6}}, frequencies=1,
                     points={"lump": {"at": [4, 0.5, 0.5], "rigid": "xmax", "mass": 3}},
                     boundaries={"xmin": {"displacement": [0, 0, 0]}, "lump": {"displacement": {"y": 0, "z": 0}}})
    assert step["frequencies"] == approx([np.sqrt(250 / 3) / 2 / np.pi], 1e-5)
    assert step["modes"][0]["effective_mass"][0] == approx(3, 1e-5)
