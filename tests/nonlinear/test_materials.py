"""Plasticity and rubber, against exact solutions."""
import json
import re

import numpy as np
import pytest
from harness import assert_close, failure, run
from parts import E, NU, Parts, at, solve_deck
from paths import ROLLERS, at_node, final_fields, step_of
from pytest import approx
from runs import EMULATED, last_step, series, solve_case

YIELD = 2.
CUBE = {"mesh": {"box": [1, 1, 1], "cells": [1, 1, 1], "element": "hex8"}, "probes": {"corner": [1, 1, 1]}}
SQUARE = {"mesh": {"box": [1, 1], "cells": [1, 1], "element": "quad4"}, "plane": "stress", "probes": {"corner": [1, 1]}}
ELASTIC = {"young": E, "poisson": NU}


def pulled_to(folder, shape, strains, **keys):
    """The corner's values at the end of each step."""
    rollers = {side: ROLLERS[side] for side in list(ROLLERS)[:len(shape["probes"]["corner"])]}
    steps = [{"boundaries": rollers | {"xmax": {"displacement": {"x": float(strain)}}}} for strain in strains]
    return [step["probes"]["corner"] for step in solve_case(folder, **shape, steps=steps, **keys)["steps"]]


@pytest.mark.parametrize("shape", [CUBE, SQUARE])
@pytest.mark.parametrize("isotropic, kinematic", [(100, 0), (0, 100), (40, 60)])
def test_a_cycle_of_hardening(tmp_path, shape, isotropic, kinematic):
    plastic = {"yield": [[0, YIELD], [1, YIELD + isotropic]], "kinematic": kinematic}
    pulled, pushed = pulled_to(tmp_path, shape, [0.01, -0.01], materials={"body": ELASTIC | {"plastic": plastic}})
    forth = (0.01 * E - YIELD) / (E + 100)
    back = (0.01 * E + (E + kinematic - isotropic) * forth - YIELD) / (E + 100)
    assert [pulled["stress"][0], pushed["stress"][0]] == approx([E * (0.01 - forth), E * (-0.01 - forth + back)], 1e-5)
    assert [pulled["plastic_strain"], pushed["plastic_strain"]] == approx([forth, forth + back], 1e-5)


@pytest.mark.parametrize("shape", [CUBE, SQUARE])
def test_a_large_plastic_stretch(tmp_path, shape):
    """The curve is of the true stress over the logarithmic strain, and the flow keeps the volume."""
    [end] = pulled_to(tmp_path, shape, [1], large_strain=True,
                      materials={"body": ELASTIC | {"plastic": {"yield": [[0, YIELD], [1, 2 * YIELD]]}}})
    assert end["stress"][0] == approx(YIELD * (1 + np.log(2)), 1e-2)
    assert end["displacement"][1] == approx(0.5 ** 0.5 - 1, 3e-3)


def test_yield_over_temperature(tmp_path):
    """A bar between walls is heated until it yields, and cooled again."""
    curves = [{"temperature": 20, "yield": YIELD}, {"temperature": 220, "yield": YIELD / 2}]
    walls = ROLLERS | {"xmax": {"displacement": {"x": 0}}}
    hot, cold = (step["probes"]["corner"] for step in solve_case(
        tmp_path, **CUBE, reference_temperature=20,
        materials={"body": ELASTIC | {"expansion": 3e-5, "plastic": curves}},
        steps=[{"boundaries": walls, "temperature": rise} for rise in (100, 0)])["steps"])
    assert [hot["stress"][0], cold["stress"][0]] == approx([-1.5, 1.5], 1e-5)


def tube(kind, steps):
    """Of radii 1 and 2, in plane strain, and all but incompressible, for which Hill's solution is exact."""
    if "CAX" in kind:
        parts = Parts().add("A", kind, [1, 0], [2, 0.05], [24, 1]).surface("BORE", at(0, 1))
        held = "NALL, 2\n"
    else:
        parts = Parts().add("A", kind, [1, 0, 0], [2, np.pi / 2, 0.2], [12, 8, 1],
                            place=lambda x: np.array([x[0] * np.cos(x[1]), x[0] * np.sin(x[1]), x[2]]))
        parts.surface("BORE", lambda x, y, z: np.hypot(x, y) < 1 + 1e-9).nset("X0", at(0, 0)).nset("Y0", at(1, 0))
        held = "NALL, 3\nX0, 1\nY0, 2\n"
    return parts.deck(f"*MATERIAL, NAME=STEEL\n*ELASTIC\n{E}, 0.499\n*PLASTIC\n{YIELD}, 0\n") + "*BOUNDARY\n" + held + \
        "".join(step_of(f"*DSLOAD\nBORE, P, {pressure}\n", "", "*STATIC\n0.25, 1\n") for pressure in steps)


SHEAR_YIELD = YIELD / np.sqrt(3)


@pytest.mark.parametrize("kind, ranks, words", [("CAX8R", 1, ()), ("CAX4I", 1, ()), ("C3D20R", 1, ())])
def test_a_thick_tube_and_its_residual_stress(tmp_path, kind, ranks, words):
    front = 1.5
    pressure = SHEAR_YIELD * (2 * np.log(front) + 1 - front ** 2 / 4)
    loaded, unloaded = (final_fields(tmp_path, step)
                        for step in solve_deck(tmp_path, tube(kind, [pressure, 0]), *words, ranks=ranks)["steps"])
    hoop, shear_modulus = 2 if "CAX" in kind else 1, E / 3
    assert at_node(loaded, [2, 0])[0] == approx(SHEAR_YIELD * front ** 2 / (4 * shear_modulus), 5e-3)
    radii = np.array([1.25, 1.75, 2])
    under_load = np.where(radii < front, 2 * SHEAR_YIELD * (1 + np.log(radii)) - pressure,
                          SHEAR_YIELD * front ** 2 * (1 / 4 + 1 / radii ** 2))
    for mesh, exact in (loaded, under_load), (unloaded, under_load - pressure / 3 * (1 + 4 / radii ** 2)):
        assert [at_node(mesh, [r, 0], "stress")[hoop] for r in radii] == approx(exact, abs=0.015 * YIELD)


def test_a_tube_collapses_at_its_limit_load(tmp_path):
    """The run stops there, and keeps what has converged."""
    limit = 2 * SHEAR_YIELD * np.log(2)
    (tmp_path / "job.inp").write_text(tube("CAX8R", [limit / 0.8]))
    line = failure(run("solve", tmp_path / "job.inp", "--output", tmp_path / "results"), 1)
    assert float(re.search(r"reached ([\d.]+)%", line)[1]) == approx(80, 2e-3)
    assert "limit load" in line and re.search(r"\(1(\.\d+)?, ", line)
    summary = json.loads((tmp_path / "results/job.incomplete.json").read_text())
    assert summary["incomplete"] and not (tmp_path / "results/job.json").exists()
    assert series(summary["steps"][0], "time")[-1] == approx(0.8, 2e-3)
    assert final_fields(tmp_path, summary["steps"][0]).point_data["plastic_strain"].max() > 2 * YIELD / E


RUBBERS = {"NEO HOOKE": {"c10": 1}, "MOONEY-RIVLIN": {"c10": 0.8, "c01": 0.2},
           "YEOH": {"c10": 1, "c20": -0.02, "c30": 0.003},
           "POLYNOMIAL, N=2": {"c10": 0.8, "c01": 0.2, "c20": 0.01, "c11": 0.02, "c02": 0.005}}


def stress_difference(constants, axial):
    """Of incompressible rubber with this stretch along one axis, and equal ones across it."""
    def energy(s):
        return sum(value * (s * s + 2 / s - 3) ** int(name[1]) * (2 * s + s ** -2 - 3) ** int(name[2])
                   for name, value in constants.items())
    return axial * (energy(axial + 1e-6) - energy(axial - 1e-6)) / 2e-6


@pytest.mark.parametrize("shape", [CUBE, SQUARE])
@pytest.mark.parametrize("name", RUBBERS)
def test_rubber_in_tension_and_compression(tmp_path, shape, name):
    ends = pulled_to(tmp_path, shape, [1.5, -0.4], materials={"body": {"rubber": RUBBERS[name] | {"bulk": 1e5}}})
    assert [end["stress"][0] for end in ends] == approx([stress_difference(RUBBERS[name], s) for s in (2.5, 0.6)], 1e-3)


@pytest.mark.parametrize("kind, name, ranks, words", [
    ("CAX8", "NEO HOOKE", 1, ()), ("CAX4", "YEOH", 1, ()), ("CAX6", "POLYNOMIAL, N=2", 1, ()),
    ("CAX8R", "MOONEY-RIVLIN", 2, EMULATED)])
def test_an_inflated_sphere(tmp_path, kind, name, ranks, words):
    """Its radii are 1 and 1.5, and the first grows to 1.4. Poisson's ratio is 0.4999, so a cell that locked would show.
    """
    radius = np.linspace(1.4, (1.4 ** 3 + 1.5 ** 3 - 1) ** (1 / 3), 201)
    radius, step = (radius[1:] + radius[:-1]) / 2, radius[1] - radius[0]
    stretch = radius / (radius ** 3 - 1.4 ** 3 + 1) ** (1 / 3)
    pressure = -2 * step * np.sum(stress_difference(RUBBERS[name], stretch ** -2) / radius)
    parts = Parts().add("A", kind, [1, 0], [1.5, np.pi / 2], [10, 30] if kind == "CAX4" else [4, 10],
                        place=lambda x: x[0] * np.array([np.sin(np.pi / 2 - x[1]), np.sin(x[1]), 0]))
    parts.surface("BORE", lambda x, y, z: np.hypot(x, y) < 1 + 1e-9).nset("X0", at(0, 0)).nset("Y0", at(1, 0))
    constants = ", ".join(map(str, [*RUBBERS[name].values(), 2e-4]))
    [step] = solve_deck(tmp_path, parts.deck(f"*MATERIAL, NAME=STEEL\n*HYPERELASTIC, {name}\n{constants}\n") + step_of(
        f"*BOUNDARY\nX0, 1\nY0, 2\n*DSLOAD\nBORE, P, {pressure}\n", "", "*STATIC\n0.25, 1\n"), *words,
        ranks=ranks)["steps"]
    mesh = final_fields(tmp_path, step)
    bore = np.linalg.norm(mesh.points, axis=1) < 1 + 1e-9
    assert_close(np.linalg.norm((mesh.points + mesh.point_data["displacement"])[bore], axis=1) - 1, 0.4, 1e-2)


@pytest.mark.parametrize("card, exact", [
    ("*HYPERELASTIC, OGDEN, N=1\n2, 3, 1e-5\n", 4 / 3 * (1.5 ** 3 - 1.5 ** -1.5)),
    ("*HYPERFOAM, N=1\n2, 3, 0\n", 4 / 3 * (1.5 ** 3 - 1) / 1.5)])
def test_laws_of_principal_stretches(tmp_path, card, exact):
    parts = Parts().add("A", "C3D8", [0, 0, 0], [1, 1, 1], [1, 1, 1]).nset("TIP", at(0, 1))
    parts.nset("X0", at(0, 0)).nset("Y0", at(1, 0)).nset("Z0", at(2, 0))
    [step] = solve_deck(tmp_path, parts.deck("*MATERIAL, NAME=STEEL\n" + card) + step_of(
        "*BOUNDARY\nX0, 1\nY0, 2\nZ0, 3\nTIP, 1, 1, 0.5\n"))["steps"]
    assert step["max_von_mises"] == approx(exact, 1e-3)


@pytest.mark.parametrize("element", ["hex8", "hex20", "tet10"])
def test_a_plastic_hinge_does_not_lock(tmp_path, element):
    """A bar that is bent far beyond yield carries the fully plastic moment."""
    step = last_step(tmp_path, materials={"body": ELASTIC | {"plastic": {"yield": YIELD}}},
                     mesh={"box": [0.5, 1, 0.25], "cells": [2, 8, 2], "element": element}, boundaries={
                         "xmin": ROLLERS["xmin"], "zmin": ROLLERS["zmin"],
                         "xmax": {"displacement": {"x": "0.05 * (y - 0.5)"}},
                         "pin": {"displacement": {"y": 0}}},
                     points={"pin": {"at": [0, 0.5, 0], "distributing": "xmin"}})
    assert -step["reaction_moments"]["xmax"][2] == approx(YIELD * 0.25 / 4, 3e-2)
