"""What steps with modes and times refuse."""
import pytest
from blocks import block
from harness import failure, run, write_case

SQUARE = {"box": [1, 1], "cells": [2, 2], "element": "quad4"}
SOLID = {"young": 1, "poisson": 0, "density": 1}
HELD = {"xmin": {"displacement": [0, 0]}}
HEAT = {"physics": "heat", "materials": {"body": {"conductivity": 1, "density": 1, "specific_heat": 1}},
        "boundaries": {}}
WARM = HEAT | {"initial_temperature": 300, "time": {"end": 1}}
KELVIN = {"absolute_zero": 0, "stefan_boltzmann": 5.67e-8}


def radiating(emissivity, ambient):
    return {"boundaries": {"xmin": {"radiation": {"emissivity": emissivity, "ambient": ambient}}}}


@pytest.mark.parametrize("keys, message", [
    ({"frequencies": 0}, "whole number from 1 to 2000"),
    ({"frequencies": 2, "materials": {"body": {"young": 1, "poisson": 0}}}, "density"),
    ({"frequencies": 2, "materials": {"body": SOLID | {"density": 0}}}, "mass"),
    ({"frequencies": 2, "gravity": [0, 1]}, "loads do not change frequencies"),
    ({"frequencies": {"modes": 2, "preload": True}}, "needs a static step"),
    ({"frequencies": 2, "buckling": 2}, "only one of"),
    ({"frequencies": 2, "formulation": "mixed"}, "mixed"),
    ({"buckling": 2}, "cause no stress"),
    ({"time": {"end": 0}}, "end must be positive"),
    ({"time": {"end": 1, "step": 1e-9}}, "at most 10000000 increments"),
    ({"time": {"end": 1, "alpha": 0.1}}, "alpha must be"),
    ({"time": {"end": 1, "outputs": [0.5, 2]}}, "at most the end"),
    ({"boundaries": HELD | {"xmax": {"pressure": 1, "amplitude": "t"}}}, "needs a step that has 'time'"),
    ({"time": {"end": 1}, "boundaries": {"xmax": {"pressure": 1, "amplitude": "x * t"}}}, "amplitude"),
    ({"time": {"end": 1}, "boundaries": {"xmax": {"pressure": 1, "amplitude": "sqrt(0.5 - t)"}}}, "not finite"),
    (HEAT | {"time": {"end": 1}}, "initial_temperature"),
    (WARM | {"materials": {"body": {"conductivity": 1, "density": 1}}}, "specific"),
    (WARM | radiating(1, 300), "absolute_zero"),
    (WARM | KELVIN | radiating(1.5, 300), "emissivity"),
    (WARM | KELVIN | radiating(1, -20), "absolute zero"),
])
def test_case_files(tmp_path, keys, message):
    case = write_case(tmp_path, **{"mesh": SQUARE, "materials": {"body": SOLID}, "boundaries": HELD} | keys)
    assert message in failure(run("solve", case, "--output", tmp_path, ranks=1 + ("finite" in message)), 2)


@pytest.mark.parametrize("step, message", [
    ("*HEAT TRANSFER\n1, 1\n*RADIATE\nEALL, R1CR, 300, 1", "*RADIATE of type R1CR"),
    ("*MODAL DYNAMIC\n1, 1", "*MODAL DYNAMIC"),
    ("*FREQUENCY", "number of modes"),
    ("*FREQUENCY\n3, 1e9", "none of the lowest 3"),
    ("*DYNAMIC\n1, 1\n*NODE FILE, TIME POINTS=T\nU", "not defined"),
])
def test_decks(tmp_path, step, message):
    (tmp_path / "job.inp").write_text(
        block("C3D8") + "*MATERIAL, NAME=M\n*ELASTIC\n1, 0\n*CONDUCTIVITY\n1\n*DENSITY\n1\n*SPECIFIC HEAT\n1\n"
        f"*SOLID SECTION, ELSET=EALL, MATERIAL=M\n*BOUNDARY\nFIX, 1, 3\n*STEP\n{step}\n*END STEP\n")
    assert message in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path), 2)
