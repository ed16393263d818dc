"""The mixed formulation of solids, against exact solutions and Cook's membrane."""
import json
import os

import meshio
import numpy as np
import pytest
from harness import HERE, assert_close, example, failure, gmsh, run, set_ups, solve, write_case

E, ALPHA = 2000.0, 1e-4
BLOCK = {"box": [4, 2, 1], "cells": [3, 2, 2], "element": "tet10"}
SIDES = ["xmin", "xmax", "ymin", "ymax"]


def rollers(axes):
    return {f"{axis}min": {"displacement": {axis: 0}} for axis in axes}


def rubber(poisson=0.5, young=E):
    return {"young": young, "poisson": poisson, "density": 3, "expansion": ALPHA}


def mixed_case(folder, mesh, materials=None, **keys):
    return write_case(folder, formulation="mixed", mesh=mesh, materials=materials or {"body": rubber()}, **keys)


@pytest.fixture
def mixed(tmp_path):
    def solution(mesh, boundaries, materials=None, ranks=1, **keys):
        case = mixed_case(tmp_path, mesh, materials, boundaries=boundaries, **keys)
        return solve(case, "--rtol", "1e-11", ranks=ranks)
    return solution


def test_cook(tmp_path):
    case = example("cook", tmp_path)
    solution = solve(case)
    assert solution.step["probes"]["tip"]["displacement"][1] == pytest.approx(16.43, rel=0.005)
    assert_close(solution.step["reactions"]["clamped"], [0, -1, 0], 1e-6)
    text, iterations = case.read_text(), {}
    for poisson in "0.3", "0.5":
        case.write_text(text.replace("0.499975", poisson))
        summary = solve(case).summary
        assert (summary["method"], summary["escalation"]) == ("multigrid", "")
        iterations[poisson] = summary["steps"][0]["iterations"]
    assert iterations["0.5"] <= min(2 * iterations["0.3"], 25)


@pytest.mark.parametrize("poisson, young, element", [(0.5, E * 1e30, "hex20"), (0, E, "tet10"), (-0.9, E, "hex27")])
def test_bending_and_heat(mixed, poisson, young, element):
    """A uniform temperature adds no stress."""
    k, swelling = 0.003, 10 * ALPHA
    root = [0, f"{swelling} * y - {k / 2} * ({poisson}) * (y^2 - z^2)", f"{swelling} * z - {k} * ({poisson}) * y * z"]
    solution = mixed({**BLOCK, "element": element},
                     {"xmin": {"displacement": root}, "xmax": {"traction": [f"{k * young} * y", 0, 0]}},
                     {"body": rubber(poisson, young)}, temperature=10, probes={"p": [1.1, 0.7, 0.2]})
    x, y, z = solution.vtu.points.T
    bent = np.c_[x * y, -(x * x + poisson * (y * y - z * z)) / 2, -poisson * y * z]
    assert_close(solution["displacement"], k * bent + swelling * solution.vtu.points)
    assert_close(solution["stress"], np.outer(k * young * y, [1, 0, 0, 0, 0, 0]))
    assert_close(solution["pressure"].ravel(), -k * young * y / 3)
    assert_close(solution.step["probes"]["p"]["pressure"], -k * young * 0.7 / 3)
    assert_close(solution.step["reactions"]["xmin"], [-2 * k * young, 0, 0])
    assert solution.summary["unknowns"] == 3 * len(x) + 4 * 3 * 3


def test_weight_of_a_column(mixed):
    """Between walls it cannot sink, and carries its weight like a liquid."""
    solution = mixed({"box": [1, 2], "cells": [3, 4], "element": "quad8"},
                     {**rollers("xy"), "xmax": {"displacement": {"x": 0}}}, gravity=[0, -10], thickness=0.25)
    assert np.abs(solution["displacement"]).max() < 1e-10
    assert_close(solution["pressure"].ravel(), 30 * (2 - solution.vtu.points[:, 1]))
    assert_close(solution.step["reactions"]["ymin"], [0, 15, 0])


def test_cylinder(mixed):
    solution = mixed({"box": [2, 1], "cells": [4, 3], "element": "tri6"}, {**rollers("y"), "ymax": {"pressure": 6}},
                     plane="axisymmetric", temperature=10)
    assert_close(solution["displacement"], solution.vtu.points * (np.array([3, -6, 0]) / E + 10 * ALPHA))
    assert_close(solution["stress"], [0, -6, 0, 0, 0, 0])
    assert_close(solution.step["reactions"]["ymin"], [0, 24 * np.pi, 0])


def test_ring_agrees_with_displacements(tmp_path):
    """Both formulations converge to one bent disc."""
    keys = {"mesh": {"box": [3, 1], "cells": [12, 4], "element": "quad9"}, "materials": {"body": rubber(0.3)},
            "plane": "axisymmetric",
            "boundaries": {"xmin": {"displacement": {"x": 0}}, "xmax": {"displacement": {"y": 0}},
                           "ymax": {"pressure": "9 - x^2"}}}
    plain = solve(write_case(tmp_path, **keys))
    assert_close(solve(mixed_case(tmp_path, **keys))["displacement"], plain["displacement"], 2e-4)


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    return str(gmsh(HERE / "layers.geo", tmp_path_factory.mktemp("layers")))


def inside_layers(solution):
    """The nodes that are on no interface, and their layers."""
    y = solution.vtu.points[:, 1]
    inside = np.minimum(np.abs(y - 1), np.abs(y - 2)) > 1e-9
    return inside, np.minimum(y[inside].astype(int), 2)


def test_pressure_jumps_between_materials(mixed, layers):
    young, poisson = np.array([1, 1e5, 3]), np.array([0.5, 0.3, 0.49])
    materials = {name: rubber(float(nu), float(e)) for name, nu, e in zip(["low", "middle", "high"], poisson, young)}
    solution = mixed(layers, {**rollers("xy"), "xmax": {"displacement": {"x": 0.04}}}, materials)
    stress, heights = 0.01 * young / (1 - poisson ** 2), np.cumsum([0, *(-0.01 * poisson / (1 - poisson))])
    inside, layer = inside_layers(solution)
    assert_close(solution["displacement"][:, 1], np.interp(solution.vtu.points[:, 1], range(4), heights), 1e-6)
    np.testing.assert_allclose(solution["pressure"].ravel()[inside], (-stress * (1 + poisson) / 3)[layer], rtol=1e-5)
    assert_close(solution.step["reactions"]["xmax"], [stress.sum(), 0, 0])


def test_enclosed_materials(mixed, layers):
    """They share one constant, which gives the pressure a mean of zero."""
    mu = np.array([1, 6, 2])
    materials = {name: rubber(young=3.0 * float(m)) for name, m in zip(["low", "middle", "high"], mu)}
    solution = mixed(layers, {side: {"displacement": ["0.5 * x", "-0.5 * y"]} for side in SIDES}, materials, ranks=3)
    inside, layer = inside_layers(solution)
    assert_close(solution["pressure"].ravel()[inside], (mu.mean() - mu)[layer])


def test_contrast(tmp_path, bar):
    """A rigid half on a soft one gives the same answer however rigid it is, until rounding forbids one."""
    def case(contrast):
        return mixed_case(tmp_path, bar, {"left": rubber(young=1), "right": rubber(0.3, contrast)},
                          boundaries={"xmin": {"displacement": [0, 0, 0]}, "xmax": {"force": [0, 1, 0]}})
    assert_close(solve(case(1e9))["displacement"], solve(case(1e6))["displacement"], 1e-4)
    assert "too ill-conditioned for fp64" in failure(run("solve", case(1e13), "--output", tmp_path), 1)


def test_orders(mixed):
    """From the stream function x exp(x) sin(y), with mu = 1."""
    motion = {"displacement": ["x * exp(x) * cos(y)", "-(1 + x) * exp(x) * sin(y)"]}
    errors = []
    for n in 8, 16:
        solution = mixed({"box": [1, 1], "cells": [n, n], "element": "tri6"}, {side: motion for side in SIDES},
                         {"body": rubber(young=3)})
        x, y, _ = solution.vtu.points.T
        u = np.exp(x)[:, None] * np.c_[x * np.cos(y), -(1 + x) * np.sin(y), 0 * x]
        p = 2 * (np.exp(x) * np.cos(y) - (np.e - 1) * np.sin(1))
        errors.append([np.sqrt(np.mean(e ** 2)) for e in (solution["displacement"] - u, solution["pressure"].T - p)])
    assert (np.log2(np.divide(*errors)) > [2.9, 1.9]).all()


def test_steps(tmp_path):
    """A heat step's linear temperature bends the block freely, and the second solid step shares the set-up."""
    held = {"xmin": {"displacement": [f"{-5 * ALPHA} * (y^2 + z^2)", 0, 0]}}
    steps = [{"physics": "heat", "boundaries": {"xmin": {"temperature": 20}, "xmax": {"temperature": 60}}},
             {"boundaries": held}, {"boundaries": {**held, "xmax": {"force": [0, 0, 1]}}}]
    case = mixed_case(tmp_path, BLOCK, {"body": {**rubber(), "conductivity": 1}}, reference_temperature=20, steps=steps)
    done = run("solve", case, "--output", tmp_path, "--rtol", "1e-11", "-log_view")
    assert (done.returncode, set_ups(done.stdout)) == (0, 2)
    fields = meshio.read(sorted(tmp_path.glob("*.vtu"))[1])
    x, y, z = fields.points.T
    assert_close(fields.point_data["displacement"], 10 * ALPHA * np.c_[(x * x - y * y - z * z) / 2, x * y, x * z])
    assert_close(json.loads((tmp_path / "case.json").read_text())["steps"][2]["reactions"]["xmin"], [0, 0, -1], 1e-6)


def test_back_ends_and_methods_agree(tmp_path):
    case = mixed_case(tmp_path, {**BLOCK, "cells": [4, 3, 2]},
                      boundaries={"xmin": {"displacement": [0, 0, 0]}, "xmax": {"force": [0, 1, 2]}})
    direct = solve(case, "--method", "direct")
    shared = solve(case, "--backend", os.environ["COFEM_EMULATED_BACKEND"], "-cofem_ranks_per_device", 2, ranks=2)
    scarc = solve(case, "--method", "scarc", ranks=2)
    assert_close(scarc.step["max_displacement"], direct.step["max_displacement"], 1e-6)
    assert (direct.summary["method"], shared.summary["method"]) == ("direct", "multigrid")
    orders = [solution["node_id"].ravel().argsort() for solution in (direct, shared)]
    for field in "displacement", "pressure":
        assert_close(shared[field][orders[1]], direct[field][orders[0]], 1e-6)


@pytest.mark.parametrize("keys, words", [
    ({"mesh": {**BLOCK, "element": "hex8"}}, "case.yaml:2: the mixed formulation needs quadratic elements"),
    ({"mesh": {"box": [1, 1], "cells": [2, 2], "element": "tri6"}, "plane": "stress"}, "not for plane stress"),
    ({"materials": {"body": rubber(0.501)}}, "at most 0.5, not 0.501"),
    ({"boundaries": rollers("xy")}, "can move along z"),
    ({"boundaries": {a + end: {"displacement": {a: 0}} for a in "xyz" for end in ("min", "max")}, "temperature": 1},
     "do not keep its volume"),
], ids=["linear", "plane stress", "Poisson ratio", "not held", "no room to expand"])
def test_refusals(tmp_path, keys, words):
    case = mixed_case(tmp_path, **{"mesh": BLOCK, "boundaries": {"xmin": {"displacement": {"x": 0}}}, **keys})
    assert words in failure(run("solve", case, "--output", tmp_path / "results"), 2)
    assert not list(tmp_path.glob("results/*"))
