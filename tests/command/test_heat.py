"""Every kind of heat load and support against an exact solution."""
import numpy as np
import pytest
from harness import assert_close, solve, write_case

K = 5.0
BLOCK = {"box": [4, 2, 1], "cells": [3, 2, 2], "element": "tet10"}
SHEET = {"box": [4, 2], "cells": [3, 2], "element": "quad8"}


@pytest.fixture
def heat(tmp_path):
    def run(mesh, boundaries, materials=None, source=0, ranks=1, words=(), **keys):
        materials = materials or {"body": {"conductivity": K, "source": source}}
        case = write_case(tmp_path, physics="heat", mesh=mesh, materials=materials, boundaries=boundaries, **keys)
        return solve(case, "--rtol", "1e-11", *words, ranks=ranks)
    return run


def film(coefficient, ambient):
    return {"film": {"coefficient": coefficient, "ambient": ambient}}


@pytest.mark.parametrize("end", [{"temperature": 32}, {"flux": 15}, film(3, 37), {"flux": 9, **film(2, 35)}], ids=str)
def test_wall(heat, end):
    solution = heat(BLOCK, {"xmin": {"temperature": 20}, "xmax": end}, probes={"p": [1.1, 0.7, 0.2]})
    assert_close(solution["temperature"].ravel(), 20 + 3 * solution.vtu.points[:, 0])
    assert_close(solution["heat_flux"], [-15, 0, 0])
    assert_close(solution.step["reactions"]["xmin"], -15 * 2)
    assert_close(solution.step["max_temperature"], 32)
    assert_close(solution.step["probes"]["p"]["temperature"], 23.3)
    assert_close(solution.step["probes"]["p"]["heat_flux"], [-15, 0, 0])
    assert solution.summary["unknowns"] == len(solution.vtu.points)


def test_hottest_of_negative_temperatures(heat):
    assert heat(SHEET, {"xmin": {"temperature": -40}, "xmax": {"temperature": -5}}).step["max_temperature"] == -5


@pytest.mark.parametrize("ranks, words", [(1, ()), (3, ()), (2, ("--refine", 2))])
def test_source_and_films_alone(heat, ranks, words):
    """The slab loses 20 per area through each face."""
    solution = heat(BLOCK, {"xmin": film(4, 10), "xmax": film(2, 5)}, source=10, ranks=ranks, words=words)
    x = solution.vtu.points[:, 0]
    assert_close(solution["temperature"].ravel(), 15 + x * (4 - x))
    assert_close(solution["heat_flux"], np.outer(10 * (x - 2), [1, 0, 0]))
    assert solution.step["reactions"] == {}


@pytest.mark.parametrize("ranks", [1, 3])
def test_formulas(heat, ranks):
    """T = x y + z^2 / 2. The film meets the support, whose reaction must not include it."""
    exact = "x * y + z^2 / 2"
    boundaries = {"xmin": {"temperature": exact}, "xmax": {"flux": f"{K} * y"}, "ymin": {"flux": f"-{K} * x"},
                  "ymax": film(2, f"{exact} + {K} * x / 2"), "zmax": film("1 + x", f"{exact} + {K} / (1 + x)")}
    solution = heat(BLOCK, boundaries, source=-K, ranks=ranks)
    x, y, z = solution.vtu.points.T
    assert_close(solution["temperature"].ravel(), x * y + z * z / 2)
    assert_close(solution["heat_flux"], -K * np.c_[y, x, z])
    assert_close(solution.step["reactions"]["xmin"], -K * 2)


def test_source_that_varies(heat):
    assert_close(heat(BLOCK, {"xmin": {"temperature": 0}}, source="x * y").step["reactions"]["xmin"], -8 * 2)


def test_two_materials_in_series(heat, bar):
    materials = {"left": {"conductivity": 2}, "right": {"conductivity": 8, "source": 3}}
    solution = heat(bar, {"xmin": {"temperature": 0}, "joint": {"flux": 4}}, materials, ranks=2)
    x = solution.vtu.points[:, 0]
    beyond = np.maximum(x - 2, 0)
    assert_close(solution["temperature"].ravel(), 5 * np.minimum(x, 2) + 3 / 8 * beyond * (2 - beyond / 2))
    assert_close(solution.step["reactions"]["xmin"], -10)


def test_thickness_scales_only_the_flows(heat):
    solution = heat(SHEET, {"xmin": {"temperature": 20}, "xmax": film(3, 37)}, thickness=0.25)
    assert_close(solution["temperature"].ravel(), 20 + 3 * solution.vtu.points[:, 0])
    assert_close(solution["heat_flux"], [-15, 0, 0])
    assert_close(solution.step["reactions"]["xmin"], -15 * 2 * 0.25)


@pytest.mark.parametrize("rim, ranks", [({"temperature": 7}, 1), (film(10, 3), 3)], ids=str)
def test_heated_rod(heat, rim, ranks):
    solution = heat(SHEET, {"xmax": rim}, source=4 * K, plane="axisymmetric", ranks=ranks)
    r = solution.vtu.points[:, 0]
    assert_close(solution["temperature"].ravel(), 7 + 16 - r * r)
    assert_close(solution["heat_flux"], np.outer(2 * K * r, [1, 0, 0]))
    if "temperature" in rim:
        assert_close(solution.step["reactions"]["xmax"], -4 * K * np.pi * 16 * 2)
