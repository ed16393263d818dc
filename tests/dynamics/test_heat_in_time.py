"""Transient heat, radiation, and coupled steps."""
import math

import numpy as np
import pytest
from harness import assert_close
from pytest import approx
from runs import EMULATED, last_step, series, solve_case
from scipy.integrate import solve_ivp

UNIT = {"body": {"conductivity": 1, "density": 2, "specific_heat": 0.5}}
SLAB = {"box": [1, 0.1, 0.1], "cells": [24, 1, 1], "element": "tet10"}
LUMP = {"box": [1, 1], "cells": [2, 2], "element": "quad4"}
KELVIN = {"absolute_zero": 0, "stefan_boltzmann": 5.67e-8}
COOLING = {"physics": "heat", "mesh": SLAB, "materials": UNIT, "probes": {"centre": [0, 0, 0]}}


def cooled(t):
    """The middle of a slab whose faces were quenched from 1 to 0, and the flux through each."""
    k = (np.arange(200) + 0.5) * math.pi
    return (2 * np.sin(k) / k * np.exp(-k * k * t)).sum(), 2 * np.exp(-k * k * t).sum()


@pytest.mark.parametrize("words, ranks, offset", [((), 1, 0), (("--method", "multigrid"), 3, 1e4), (EMULATED, 2, 0)])
def test_slab_cools(tmp_path, words, ranks, offset):
    times = [0.05, 0.2, 0.7, 1.5]
    step = last_step(tmp_path, *words, ranks=ranks, **COOLING, initial_temperature=offset + 1,
                     boundaries={"xmax": {"temperature": offset}}, time={"end": 1.5, "outputs": times})
    temperature, flux = np.transpose([cooled(t) for t in times])
    assert series(step, "time") == approx(times, 1e-12)
    assert_close(series(step, "probes", "centre", "temperature") - offset, temperature, 2e-3)
    assert_close(series(step, "reactions", "xmax"), -0.01 * flux, 5e-3)
    assert step["increments"] < 250


def test_error_follows_the_tolerance(tmp_path):
    steps = [last_step(tmp_path, **COOLING, initial_temperature="cos(pi * x / 2)",
                       boundaries={"xmax": {"temperature": 0}}, time={"end": 1, "outputs": 1, "tolerance": tolerance})
             for tolerance in (1e-3, 1e-6)]
    errors = [abs(step["probes"]["centre"]["temperature"] - math.exp(-math.pi ** 2 / 4)) for step in steps]
    assert errors[1] < errors[0] / 20 and errors[0] < 5e-3


def test_fixed_steps_are_backward_euler(tmp_path):
    step = last_step(tmp_path, physics="heat", mesh=LUMP, materials={"body": UNIT["body"] | {"conductivity": 1e7}},
                     initial_temperature=100, boundaries={"xmin": {"film": {"coefficient": 1, "ambient": 0}}},
                     time={"end": 3, "step": 1})
    assert series(step, "max_temperature") == approx([50, 25, 12.5], 1e-6)


def test_steps_go_on_from_each_other(tmp_path):
    quenched = {"boundaries": {"xmax": {"temperature": 0}}}
    step = last_step(tmp_path, **COOLING, steps=[
        {"boundaries": {"xmax": {"temperature": 1}}}, quenched | {"time": {"end": 0.1}},
        quenched | {"time": {"end": 0.3}}])
    assert step["time"] == approx(1.4) and step["probes"]["centre"]["temperature"] == approx(cooled(0.4)[0], 3e-3)


def test_prescribed_ramp_that_keeps_pace(tmp_path):
    """The temperature is the time everywhere. CalculiX's is not, as it leaves out the capacity of prescribed nodes."""
    step = last_step(tmp_path, physics="heat", mesh=LUMP, materials={"body": UNIT["body"] | {"source": 1}},
                     initial_temperature=0, time={"end": 0.2, "step": 0.05}, probes={"inside": [0.5, 0.5]},
                     boundaries={"xmin": {"temperature": 1, "amplitude": "t"}})
    assert series(step, "probes", "inside", "temperature") == approx(series(step, "time"))


def test_nafems_t2(tmp_path):
    """A bar that radiates from its end. NAFEMS, The Standard NAFEMS Benchmarks, as in FeenoX's examples."""
    step = last_step(tmp_path, physics="heat", mesh={"box": [0.1, 0.01], "cells": [10, 1], "element": "quad4"},
                     **KELVIN,
                     materials={"body": {"conductivity": 55.6}}, probes={"end": [0.1, 0]}, boundaries={
                         "xmin": {"temperature": 1000}, "xmax": {"radiation": {"emissivity": 0.98, "ambient": 300}}})
    assert step["probes"]["end"]["temperature"] == approx(927, 1e-4)
    assert step["reactions"]["xmin"] == approx(0.01 * 0.98 * 5.67e-8 * (927 ** 4 - 300 ** 4), 1e-3)


def test_nafems_t3(tmp_path):
    """A bar whose end follows a sine. The same source, as in FinEALE's examples."""
    step = last_step(tmp_path, physics="heat", mesh={"box": [0.1, 0.01], "cells": [20, 1], "element": "quad8"},
                     materials={"body": {"conductivity": 35, "density": 7200, "specific_heat": 440.5}},
                     initial_temperature=0, time={"end": 32}, probes={"inside": [0.08, 0]}, boundaries={
                         "xmin": {"temperature": 0}, "xmax": {"temperature": 100, "amplitude": "sin(pi * t / 40)"}})
    assert step["probes"]["inside"]["temperature"] == approx(36.6, 2e-3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_lump_radiates_with_a_capacity_that_varies(tmp_path, ranks):
    table = [[0, 400], [500, 600], [900, 1000]]
    step = last_step(tmp_path, ranks=ranks, physics="heat", mesh=LUMP, **KELVIN | {"absolute_zero": -273.15},
                     materials={"body": {"conductivity": 1e8, "density": 10, "specific_heat": table}},
                     initial_temperature=800, time={"end": 600},
                     boundaries={"xmin": {"radiation": {"emissivity": 0.8, "ambient": 20}}})
    exact = solve_ivp(lambda t, u: -0.8 * 5.67e-8 * ((u + 273.15) ** 4 - 293.15 ** 4) / 10 / np.interp(u, *zip(*table)),
                      (0, 600), [800.0], t_eval=series(step, "time"), rtol=1e-10)
    assert_close(series(step, "max_temperature"), exact.y[0], 2e-3)


def test_no_heat_is_lost_in_a_peak_of_the_capacity(tmp_path):
    """The peak holds 50, like a latent heat, and one increment passes all of it."""
    table = [[10, 1], [10.5, 101], [11, 1]]
    step = last_step(tmp_path, physics="heat", mesh=LUMP, initial_temperature=0, time={"end": 100, "step": 100},
                     materials={"body": {"conductivity": 1, "density": 1, "specific_heat": table, "source": 1}})
    assert step["max_temperature"] == approx(50, 5e-4)


def test_conductivity_that_varies(tmp_path):
    """With both k and c proportional to 1 + T, T + T^2 / 2 obeys the linear equation."""
    rising = [[-0.5, 0.5], [2, 3]]
    step = last_step(tmp_path, **COOLING | {"materials": {"body": {"conductivity": rising, "specific_heat": rising,
                                                                   "density": 1}}},
                     initial_temperature=1, boundaries={"xmax": {"temperature": 0}}, time={"end": 0.5, "outputs": 5})
    exact = [math.sqrt(1 + 3 * cooled(t)[0]) - 1 for t in series(step, "time")]
    assert_close(series(step, "probes", "centre", "temperature"), exact, 3e-3)


@pytest.mark.parametrize("pulse", [[[700, 0], [700.5, 2], [701, 0]], "exp(-pi * (t - 700)^2)"])
def test_short_pulse_is_not_stepped_over(tmp_path, pulse):
    step = last_step(tmp_path, physics="heat", mesh=LUMP, materials=UNIT, initial_temperature=0,
                     time={"end": 1000, "outputs": 1}, boundaries={"xmin": {"flux": 3, "amplitude": pulse}})
    assert step["max_temperature"] == approx(3, 5e-3)


@pytest.mark.parametrize("ranks", [1, 3])
def test_coupled_steps(tmp_path, ranks):
    """A bar between walls is heated evenly, and then held at one temperature."""
    walls = {"xmin": {"displacement": {"x": 0}}, "xmax": {"displacement": {"x": 0}}, "ymin": {"displacement": {"y": 0}}}
    summary = solve_case(
        tmp_path, ranks=ranks, physics="coupled", mesh=LUMP, plane="stress", reference_temperature=20,
        materials={"body": UNIT["body"] | {"young": 1000, "poisson": 0.3, "expansion": 1e-4, "source": 5}},
        steps=[{"boundaries": walls, "initial_temperature": 20, "time": {"end": 4, "outputs": 4}},
               {"boundaries": walls | {"body": {"temperature": 70}}}])
    heated, steady = summary["steps"]
    assert "inertia" in summary["notes"][0]
    assert (heated["physics"], heated["procedure"], steady["procedure"]) == ("coupled", "transient", "static")
    assert series(heated, "max_temperature") == approx([25, 30, 35, 40])
    assert series(heated, "reactions", "xmin", 0) == approx([0.5, 1, 1.5, 2])
    assert steady["max_von_mises"] == approx(5) and steady["heat_flows"] == approx({"body": -5})
