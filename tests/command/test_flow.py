"""Stokes and Navier-Stokes flow against exact solutions and the DFG cylinders."""
import json
import os

import numpy as np
import pytest
from harness import assert_close, example, failure, run, solve, write_case

REST = {"velocity": [0, 0]}
MULTIGRID = ("--method", "multigrid")


def flow(folder, size, cells, element, boundaries, density=1, viscosity=1, **keys):
    if boundaries:
        keys["boundaries"] = boundaries
    return write_case(folder, physics="flow", mesh={"box": size, "cells": cells, "element": element},
                      materials={"body": {"density": density, "viscosity": viscosity}}, **keys)


def lid(speed=1):
    return {"ymax": {"velocity": [speed, 0]}, "xmin": REST, "xmax": REST, "ymin": REST}


@pytest.mark.parametrize("element, density, ranks",
                         [("tri6", 0, 1), ("quad9", 30, 1), ("tet10", 30, 2), ("hex27", 30, 1)])
def test_poiseuille(tmp_path, element, density, ranks):
    """Between plates, with a free outlet, and in 3D with slip on the sides."""
    d = 3 if element in ("tet10", "hex27") else 2
    sides = {"zmin": {"velocity": {"z": 0}}, "zmax": {"velocity": {"z": 0}}} if d == 3 else {}
    boundaries = {"ymin": {"velocity": [0] * d}, "ymax": {"velocity": [0] * d}, **sides,
                  "xmin": {"velocity": ["4 * y * (1 - y)", 0, 0][:d]}}
    case = flow(tmp_path, [3, 1, 1][:d], [9, 5, 3][:d], element, boundaries, density, 0.5,
                probes={"p": [1.1, 0.3, 0.2][:d]})
    solution = solve(case, "--rtol", 1e-11, *MULTIGRID, ranks=ranks)
    x, y, _ = solution.vtu.points.T
    assert_close(solution["velocity"], np.outer(4 * y * (1 - y), [1, 0, 0]))
    assert_close(solution["pressure"].ravel(), 4 * (3 - x))
    assert_close(solution.step["probes"]["p"]["velocity"], [0.84, 0, 0])
    assert_close(solution.step["probes"]["p"]["pressure"], 7.6)
    assert_close(solution.step["max_velocity"], 1)
    reactions = solution.step["reactions"]
    share = 12 / 5 / 6  # of the inlet's pressure, at the nodes that a wall has taken
    assert_close(reactions["ymin"][:2], [-6 + share, 18], 0.04 if element == "tet10" else 1e-7)
    assert_close(reactions["xmin"][0] + reactions["ymin"][0] + reactions["ymax"][0] + 1, 1)
    assert solution.summary["unknowns"] == d * len(x) + 10 * 6 * (4 if d == 3 else 1)


def test_kovasznay(tmp_path):
    """An enclosed flow at a Reynolds number of 40. Errors fall with the third and second power of the cells' size."""
    rate = 20 - np.sqrt(400 + 4 * np.pi**2)
    given = {"velocity": [f"1 - exp({rate} * x) * cos(2 * pi * y)",
                          f"{rate / 2 / np.pi} * exp({rate} * x) * sin(2 * pi * y)"]}
    case = flow(tmp_path, [1, 1.25], [10, 12], "tri6", dict.fromkeys(["xmin", "xmax", "ymin", "ymax"], given), 2, 0.05)
    errors, iterations = [], []
    for refine in (0, 1):
        solution = solve(case, "--refine", refine, *MULTIGRID)
        x, y, _ = solution.vtu.points.T
        decay = np.exp(rate * x)
        exact = np.c_[1 - decay * np.cos(2 * np.pi * y), rate / 2 / np.pi * decay * np.sin(2 * np.pi * y), 0 * x]
        pressure = np.expm1(2 * rate) / (2 * rate) - decay**2  # with a mean of zero
        errors.append([np.sqrt(np.mean(error**2))
                       for error in (solution["velocity"] - exact, solution["pressure"].ravel() - pressure)])
        iterations.append(solution.step["iterations"])
        assert solution.step["linear_solves"] <= 7
    assert (np.divide(*errors) > [7, 3.5]).all()
    assert max(errors[1]) < 5e-4
    assert iterations[1] <= 1.3 * iterations[0]


@pytest.mark.parametrize("length, cells, density, words, most", [
    (500, [500, 4], 0, (), 70),  # over 2000 without the walls' friction
    (20, [50, 8], 100, ("-pc_cofem_cycles", 3, "-pc_cofem_coarse_size", 50), 300),  # each cycle must converge
], ids=["stokes", "inertia"])
def test_long_duct(tmp_path, length, cells, density, words, most):
    """A plug develops into Poiseuille's profile."""
    case = flow(tmp_path, [length, 1], cells, "quad9", {"xmin": {"velocity": [1, 0]}, "ymin": REST, "ymax": REST},
                density, probes={"p": [length - 2, 0.5]})
    step = solve(case, *MULTIGRID, *words).step
    assert_close(step["probes"]["p"]["velocity"], [1.5, 0, 0], 1e-3)
    assert_close(step["probes"]["p"]["pressure"], 24, 5e-3)
    assert step["iterations"] <= most


def cylinder(step, depth=1.0):
    """Drag, lift and the drop of pressure."""
    drag, lift, _ = -500 / depth * np.array(step["reactions"]["cylinder"])
    return drag, lift, step["probes"]["front"]["pressure"] - step["probes"]["back"]["pressure"]


def test_dfg_2d1(tmp_path):
    case = example("dfg_2d1", tmp_path, n=32)
    coarse, fine = (solve(case, "--refine", refine, *MULTIGRID).step for refine in (0, 1))
    drag, lift, drop = cylinder(fine)
    assert drag == pytest.approx(5.579535, rel=1e-3)
    assert lift == pytest.approx(0.010619, rel=0.02)
    assert drop == pytest.approx(0.117520, rel=3e-3)
    assert fine["iterations"] <= 1.3 * coarse["iterations"] < 200


def test_dfg_3d1z(tmp_path):
    drag, _, _ = cylinder(solve(example("dfg_3d1z", tmp_path, n=14), "--rtol", 1e-3, *MULTIGRID).step, 0.41)
    assert drag == pytest.approx(6.18533, rel=0.01)


# ---- A cavity under a moving lid, at a Reynolds number of 100 ----

def cavity(folder, cells=12, side=1, speed=1, viscosity=1, reynolds=100):
    density = reynolds * viscosity / speed / side
    return flow(folder, [side, side], [cells, cells], "quad9", lid(speed), density, viscosity)


def field(solution, name):
    return solution[name][np.argsort(solution["node_id"].ravel())]


@pytest.fixture(scope="module")
def factored(tmp_path_factory):
    return solve(cavity(tmp_path_factory.mktemp("cavity")), "--method", "direct")


def test_walls_stay_tight_at_a_lid(factored):
    x, y, _ = factored.vtu.points.T
    assert_close(factored["velocity"][y == 1], np.outer((x * (1 - x) > 0)[y == 1], [1, 0, 0]), 0)
    assert factored.summary["method"] == "direct"


@pytest.mark.parametrize("ranks, words", [
    (3, (*MULTIGRID, "-cofem_ranks_per_device", 2)),
    (2, ("--method", "scarc", "-pc_cofem_coarse_size", 50)),
    (2, (*MULTIGRID, "--backend", os.environ["COFEM_EMULATED_BACKEND"], "-pc_cofem_coarse_size", 50)),
], ids=["shared", "scarc", "emulated"])
def test_same_answer(tmp_path, factored, ranks, words):
    solution = solve(cavity(tmp_path), *words, ranks=ranks)
    for name in ("velocity", "pressure"):
        assert_close(field(solution, name), field(factored, name), 1e-6)
    accounting = solution.summary["accounting"]
    assert accounting["seconds"]["device"] > 0
    assert sum(accounting["seconds"].values()) <= solution.summary["seconds"]["solve"]
    assert (accounting["bus_bytes"] > 0) == ("--backend" in words)


def test_schur_takes_stokes_flow_only(tmp_path):
    line = failure(run("solve", cavity(tmp_path, 4), "--output", tmp_path, "--method", "schur"), 2)
    assert "the schur method" in line and "convection" in line
    case = cavity(tmp_path, reynolds=0)
    assert_close(field(solve(case, "--method", "schur", ranks=2), "velocity"), field(solve(case), "velocity"), 1e-6)


def test_more_ranks_than_cells(tmp_path):
    inlet = {"xmin": {"velocity": ["y * (1 - y)", 0.1]}, "ymin": REST}
    case = flow(tmp_path, [2, 1], [2, 1], "quad9", inlet, 5)
    assert_close(field(solve(case, *MULTIGRID, ranks=3), "velocity"), field(solve(case), "velocity"), 1e-6)


@pytest.mark.parametrize("side, speed, viscosity", [(1e-6, 1e9, 1e-25), (1e5, 1e-9, 1e30)])
def test_units_do_not_matter(tmp_path, factored, side, speed, viscosity):
    solution = solve(cavity(tmp_path, side=side, speed=speed, viscosity=viscosity), *MULTIGRID)
    assert_close(field(solution, "velocity"), speed * field(factored, "velocity"), 1e-6)
    assert_close(field(solution, "pressure"), viscosity * speed / side * field(factored, "pressure"), 1e-6)


def test_a_step_that_encloses_the_fluid_has_no_mean_pressure(tmp_path):
    """Poiseuille's flow with a free outlet, and then with a prescribed one. The third rank has no cell."""
    profile = {"velocity": ["4 * y * (1 - y)", 0]}
    duct = {"xmin": profile, "ymin": REST, "ymax": REST}
    case = flow(tmp_path, [4, 1], [2, 1], "quad9", None, probes={"p": [1, 0.5]},
                steps=[{"boundaries": duct}, {"boundaries": {**duct, "xmax": profile}}])
    assert run("solve", case, "--output", tmp_path, ranks=3).returncode == 0
    steps = json.loads((tmp_path / "case.json").read_text())["steps"]
    assert_close([step["probes"]["p"]["pressure"] for step in steps], [24, 8], 1e-6)


def test_a_step_starts_from_the_last(tmp_path, factored):
    case = flow(tmp_path, [1, 1], [12, 12], "quad9", None, 100, steps=[{"boundaries": lid(v)} for v in (0, 0.9, 1, 1)])
    assert run("solve", case, "--output", tmp_path, "--method", "direct").returncode == 0
    still, _, last, again = json.loads((tmp_path / "case.json").read_text())["steps"]
    assert still["max_velocity"] == still["linear_solves"] == again["linear_solves"] == 0
    assert last["linear_solves"] < factored.step["linear_solves"]
    assert_close(last["reactions"]["ymax"], factored.step["reactions"]["ymax"], 1e-6)


@pytest.mark.parametrize("ranks", [1, 3])
def test_cut_back(tmp_path, ranks):
    """Three of Newton's steps do not reach the whole speed, so it is raised in increments, to the same flow."""
    case = cavity(tmp_path, 4, reynolds=200)
    whole = solve(case, "--method", "direct")
    gradual = solve(case, "--method", "direct", "-snes_max_it", 3, ranks=ranks)
    assert "Cut back" in gradual.terminal and "Cut back" not in whole.terminal
    for field in "velocity", "pressure":
        assert_close(*(each[field][each["node_id"].ravel().argsort()] for each in (gradual, whole)), 1e-6)


@pytest.mark.parametrize("ranks, words", [(1, ()), (2, (*MULTIGRID, "-ksp_max_it", 20))], ids=["newton", "linear"])
def test_no_convergence(tmp_path, ranks, words):
    line = failure(run("solve", cavity(tmp_path, 6, reynolds=1e5), "--output", tmp_path, *words, ranks=ranks), 1)
    assert "Reynolds number of 1e+05" in line and "try --refine 1" in line
    assert not (tmp_path / "case.json").exists()


@pytest.mark.parametrize("change, message", [
    ({"element": "tri3"}, "second order"),
    ({"viscosity": 0}, "viscosity must be positive"),
    ({"gravity": [0, -1]}, "gravity does not apply to flow"),
    ({"boundaries": lid() | {"ymax": {"velocity": [0, "x * (1 - x)"]}}}, "what enters and what leaves differ"),
    ({"boundaries": {"ymax": {"velocity": [1, 0]}, "xmin": {"velocity": [2, 0]}}}, "conflicting velocities along x"),
    ({"boundaries": {"ymax": {"velocity": [1, 0]}, "body": REST}}, "'ymax' moves a part that another group holds"),
    ({"boundaries": {"xmin": {"velocity": {"x": 1}}}}, "along y"),
    ({"boundaries": None, "steps": [{"boundaries": lid()}, {"physics": "heat"}]}, "a heat step cannot share a case"),
])
def test_refusals(tmp_path, change, message):
    case = flow(tmp_path, **{"size": [1, 1], "cells": [3, 3], "element": "tri6", "boundaries": lid()} | change)
    assert message in failure(run("solve", case, "--output", tmp_path), 2)
