"""Implicit dynamics against exact solutions."""
import math

import numpy as np
import pytest
from harness import assert_close
from pytest import approx
from runs import CLAMPED, EMULATED, last_step, series, solve_case

UNIT = {"body": {"young": 4, "poisson": 0, "density": 1}}  # sound has the speed 2
BAR = {"mesh": {"box": [1, 0.1], "cells": [40, 1], "element": "quad8"}, "materials": UNIT, "probes": {"end": [1, 0]}}
HELD = {"xmin": {"displacement": [0, 0]}}
OMEGA = math.pi  # of its first mode along it
SWINGING = {"boundaries": HELD, "initial_velocity": {"x": "0.01 * sin(pi * x / 2)"}}


def tip(step):
    return series(step, "probes", "end", "displacement", 0)


@pytest.mark.parametrize("words, ranks", [((), 1), (("--method", "multigrid"), 3), (EMULATED, 1)])
def test_wave_in_a_bar(tmp_path, words, ranks):
    """Under a sudden pull the end moves at a constant speed until the wave is back. The wall feels nothing until the
    wave arrives, and then twice the pull."""
    step = last_step(tmp_path, *words, ranks=ranks, **BAR, boundaries=HELD | {"xmax": {"traction": [0.04, 0]}},
                     time={"end": 2, "outputs": 40})
    t = series(step, "time")
    assert_close(tip(step), 0.02 * (1 - abs(1 - t)), 0.015)
    wall = series(step, "reactions", "xmin", 0) / 0.004
    assert abs(wall[t < 0.27]).max() < 0.01 and abs(wall[t < 0.47].mean()) < 0.05
    assert wall[(t > 0.7) & (t < 1.3)].mean() == approx(-2, 0.02)


@pytest.mark.parametrize("ranks", [1, 2])
def test_energy_is_conserved(tmp_path, ranks):
    step = last_step(tmp_path, "--method", "multigrid", "--rtol", 1e-11, ranks=ranks, materials=UNIT,
                     mesh={"box": [2, 1, 1], "cells": [4, 2, 2], "element": "tet10"}, boundaries={"xmin": CLAMPED},
                     initial_velocity=["0.01 * x", "0.02 * x * z", 0], time={"end": 30, "step": 0.5, "alpha": 0})
    strain = series(step, "strain_energy")
    initial = 1e-4 / 2 * 8 / 3 * (1 + 4 / 3)
    assert series(step, "kinetic_energy") + strain == approx(initial, 1e-8)
    assert strain.max() > initial / 2


@pytest.mark.parametrize("damping", [{}, {"mass": 0.4}, {"stiffness": 0.03}, {"mass": 0.2, "stiffness": 0.02}])
def test_damped_mode(tmp_path, damping):
    step = last_step(tmp_path, **BAR, **SWINGING, time={"end": 5, "outputs": 25, "tolerance": 1e-6, "damping": damping})
    t = series(step, "time")
    decay = (damping.get("mass", 0) + damping.get("stiffness", 0) * OMEGA ** 2) / 2
    omega = math.sqrt(OMEGA ** 2 - decay ** 2)
    assert_close(tip(step), 0.01 / omega * np.exp(-decay * t) * np.sin(omega * t), 2e-3)
    assert_close(series(step, "probes", "end", "velocity", 0),
                 0.01 * np.exp(-decay * t) * (np.cos(omega * t) - decay / omega * np.sin(omega * t)), 2e-3)


def test_second_order(tmp_path):
    errors = [tip(last_step(tmp_path, **BAR, **SWINGING,
                            time={"end": 1, "step": 1 / n, "outputs": 1, "alpha": -0.2}))[0]
              for n in (20, 40)]
    assert errors[0] / errors[1] == approx(4, 0.05)


def test_released_after_a_static_step_and_continued(tmp_path):
    bent = HELD | {"body": {"displacement": {"x": "0.01 * sin(pi * x / 2)"}}}
    steps = solve_case(tmp_path, **BAR, steps=[{"boundaries": bent}] + [
        {"boundaries": HELD, "time": {"end": end, "tolerance": 1e-6}} for end in (0.4, 1.3)])["steps"]
    for step in steps[1:]:
        assert_close(tip(step), 0.01 * np.cos(OMEGA * (series(step, "time") - 1)), 2e-3)


def test_support_that_moves(tmp_path):
    """It starts a wave, which doubles at the free end."""
    moved = {"xmin": {"displacement": [0.01, 0], "amplitude": "sin(2 * t)^2"}}
    step = last_step(tmp_path, **BAR, boundaries=moved, time={"end": 1.4, "outputs": 14})
    t = series(step, "time")
    assert_close(tip(step), 0.02 * np.sin(2 * np.maximum(t - 0.5, 0)) ** 2, 0.01)
    assert_close(series(step, "reactions", "xmin", 0)[t < 0.95], 0.1 * 2 * 0.02 * np.sin(4 * t[t < 0.95]), 0.03)


def test_free_fall(tmp_path):
    step = last_step(tmp_path, **BAR, gravity=[-0.1, 0], initial_velocity=[0.2, 0], time={"end": 3})
    t = series(step, "time")
    assert_close(tip(step), 0.2 * t - 0.05 * t * t, 1e-6)
    assert step["max_von_mises"] < 1e-6


def test_steps_too_long_for_the_motion_get_a_note(tmp_path):
    assert "too long" in solve_case(tmp_path, **BAR, **SWINGING, time={"end": 6, "step": 0.5})["notes"][0]
