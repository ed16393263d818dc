"""Frequencies and buckling factors against exact solutions."""
import math

import meshio
import numpy as np
import pytest
from harness import assert_close, gmsh
from pytest import approx
from runs import CLAMPED, EMULATED, last_step, solve_case
from scipy.optimize import brentq
from scipy.special import j1, jvp

E, RHO, LENGTH = 2e5, 8e-9, 100.0
STEEL = {"body": {"young": E, "poisson": 0, "density": RHO, "expansion": 1e-5}}
BEAM = {"box": [LENGTH, 1, 1], "cells": [30, 1, 1], "element": "hex20"}
STRIP = {"box": [LENGTH, 1], "cells": [40, 1], "element": "quad9"}
INERTIA = 1 / 12
EULER = math.pi ** 2 * E * INERTIA / LENGTH ** 2  # with pinned ends
GUIDED = {"xmin": {"displacement": [0, 0]}, "xmax": {"displacement": {"y": 0}}}
ROLLERS = {axis + end: {"displacement": {axis: 0}} for axis in "xyz" for end in ("min", "max")}


def bending(root):
    return root ** 2 / LENGTH ** 2 * math.sqrt(E * INERTIA / RHO) / (2 * math.pi)


@pytest.mark.parametrize("words, ranks", [((), 1), (("--method", "multigrid"), 3), (EMULATED, 2)])
def test_cantilever(tmp_path, words, ranks):
    """Its section is square, so each frequency comes twice."""
    step = last_step(tmp_path, *words, ranks=ranks, mesh=BEAM, materials=STEEL, boundaries={"xmin": CLAMPED},
                     frequencies=6)
    assert step["frequencies"] == approx([bending(b) for b in (1.875104, 4.694091, 7.854757) for _ in "yz"], 3e-3)
    assert step["modes_counted"]
    mass = np.array([mode["effective_mass"] for mode in step["modes"]]) / (RHO * LENGTH)
    for pair, share in zip(mass.reshape(3, 2, 6).sum(axis=1), (0.6131, 0.1883, 0.0647)):
        assert_close(pair[:3], [0, share, share], 5e-3)
    tip = np.linalg.norm(meshio.read(tmp_path / "results/case.step1.mode1.vtu").point_data["displacement"], axis=1)
    assert tip.max() == approx(2 / math.sqrt(RHO * LENGTH), 1e-3)  # for a modal mass of 1


@pytest.mark.parametrize("ranks", [1, 2])
def test_free_plate(tmp_path, ranks):
    """Leissa, The free vibration of rectangular plates, 1973, for a square and a Poisson ratio of 0.3."""
    thickness = 0.005
    step = last_step(tmp_path, ranks=ranks, frequencies=11,
                     mesh={"box": [1, 1, thickness], "cells": [12, 12, 1], "element": "hex27"},
                     materials={"body": {"young": 1, "poisson": 0.3, "density": 1}})
    parameter = 2 * math.pi * np.array(step["frequencies"]) * math.sqrt(12 * 0.91) / thickness
    assert parameter[:6].max() < 0.02
    assert parameter[6:] == approx([13.468, 19.596, 24.270, 34.801, 34.801], 0.012)
    assert_close(np.sum([mode["effective_mass"] for mode in step["modes"][:6]], axis=0), step["total_mass"], 1e-4)


@pytest.mark.parametrize("words, ranks", [(("-cofem_inertia", 0), 1), (("-cofem_inertia", 0, *EMULATED), 2), ((), 3)])
def test_no_repeated_mode_is_missed(tmp_path, words, ranks):
    """A cube between smooth walls has a wave of pressure for each triple of whole numbers, and up to two of shear."""
    step = last_step(tmp_path, "--method", "multigrid", *words, ranks=ranks, frequencies=23, boundaries=ROLLERS,
                     mesh={"box": [1, 1, 1], "cells": [5, 5, 5], "element": "hex27"},
                     materials={"body": {"young": 2.5, "poisson": 0.25, "density": 1}})
    exact = []
    for waves in np.ndindex(4, 4, 4):
        directions, number = int(np.count_nonzero(waves)), np.linalg.norm(waves) / 2
        exact += [math.sqrt(3) * number] * (directions > 0) + [number] * max(directions - 1, 0)
    assert step["frequencies"] == approx(sorted(exact)[:23], 5e-3)
    assert step["modes_counted"] == (not words)


def test_free_bar_by_multigrid(tmp_path):
    """With a Poisson ratio of 0, one of its modes is a plain wave along it."""
    step = last_step(tmp_path, "--method", "multigrid", ranks=2, frequencies=12,
                     mesh={"box": [5, 1, 1], "cells": [15, 3, 3], "element": "tet10"},
                     materials={"body": {"young": 1, "poisson": 0, "density": 1}})
    assert max(step["frequencies"][:6]) < 1e-5 and step["frequencies"][6] > 0.03
    assert min(abs(frequency - 0.1) for frequency in step["frequencies"]) < 1e-6


def test_slow_iteration_falls_back(tmp_path):
    model = {"mesh": {"box": [4, 1, 1], "cells": [12, 3, 3], "element": "tet10"}, "boundaries": {"xmin": CLAMPED},
             "materials": {"body": {"young": 1, "poisson": 0.4999, "density": 1}}, "frequencies": 4}
    direct = last_step(tmp_path, "--method", "direct", **model)
    summary = solve_case(tmp_path, "--method", "multigrid", **model)
    assert "shift-and-invert" in summary["terminal"]
    assert summary["steps"][0]["frequencies"] == approx(direct["frequencies"], 1e-6)


def test_model_with_fewer_modes_than_asked_for(tmp_path):
    summary = solve_case(tmp_path, mesh={"box": [1, 1], "cells": [1, 1], "element": "quad4"}, materials=STEEL,
                         boundaries={"xmin": {"displacement": [0, 0]}}, frequencies=10)
    assert len(summary["steps"][0]["frequencies"]) == 4 and "only 4 modes" in summary["notes"][0]


@pytest.mark.parametrize("pull", [3, -0.5])
def test_pitch_of_a_stretched_beam(tmp_path, pull):
    """With pinned ends, mode n rises by the root of 1 + N / (n^2 P), where P is Euler's load."""
    pinned = {"xmin": {"displacement": {"y": 0}}, "xmax": {"displacement": {"y": 0}}}
    loaded = {side: held | {"force": {"x": sign * pull * EULER}} for (side, held), sign in zip(pinned.items(), (-1, 1))}
    loaded["body"] = {"displacement": {"x": f"{pull * EULER / E} * x"}}
    step = last_step(tmp_path, mesh=STRIP, materials=STEEL, plane="stress", steps=[
        {"boundaries": loaded}, {"boundaries": pinned, "frequencies": {"modes": 4, "preload": True}}])
    exact = [bending(n * math.pi) * math.sqrt(1 + pull / n ** 2) for n in (1, 2, 3)]
    assert step["frequencies"][1:] == approx(exact, 3e-3) and step["frequencies"][0] < 1e-2 * exact[0]


def test_cylinder_breathes(tmp_path):
    """In plane strain a long cylinder's radial mode is J1(k r), with no radial stress at the skin."""
    step = last_step(tmp_path, mesh={"box": [1, 0.1], "cells": [20, 1], "element": "quad8"}, plane="axisymmetric",
                     materials={"body": {"young": 2.5, "poisson": 0.25, "density": 1}}, frequencies=1,
                     boundaries={"body": {"displacement": {"y": 0}}, "xmin": {"displacement": {"x": 0}}})
    k = brentq(lambda k: 3 * k * jvp(1, k) + j1(k), 1, 3)
    assert step["frequencies"] == approx([k * math.sqrt(3) / (2 * math.pi)], 1e-5)


@pytest.mark.parametrize("load, words, ranks", [(1e-3, (), 1), (1000, ("--method", "multigrid"), 3), (1, EMULATED, 1)])
def test_euler_column_whatever_the_load(tmp_path, load, words, ranks):
    step = last_step(tmp_path, *words, ranks=ranks, mesh=BEAM, materials=STEEL, buckling=4,
                     boundaries={"xmin": CLAMPED, "xmax": {"force": {"x": -load}}})
    assert step["buckling_factors"] == approx(np.array([1, 1, 9, 9]) / 4 * EULER / load, 3e-3)
    assert_close(step["reactions"]["xmin"], [load, 0, 0], 1e-5)
    assert [mode["max_displacement"] for mode in step["modes"]] == approx([1] * 4)


def test_only_positive_factors(tmp_path):
    """Under tension a column does not buckle."""
    summary = solve_case(tmp_path, mesh=STRIP, materials=STEEL, buckling=2,
                         boundaries={"xmin": {"displacement": [0, 0]}, "xmax": {"force": {"x": 1}}})
    assert summary["steps"][0]["buckling_factors"] == [] and "reversed loads" in summary["notes"][0]


@pytest.mark.parametrize("ranks", [1, 2])
def test_positive_factor_far_beyond_negative_ones(tmp_path, ranks):
    """Of two columns, one is pulled a thousand times as hard as the other is pushed."""
    held = {"displacement": [0, 0]}
    (tmp_path / "two.geo").write_text("""
        For i In {0:1}
          Point(10 * i + 1) = {0, 5 * i, 0}; Point(10 * i + 2) = {0, 5 * i + 1, 0};
          Line(10 * i + 1) = {10 * i + 1, 10 * i + 2}; Transfinite Curve{10 * i + 1} = 2;
          q[] = Extrude {100, 0, 0} {Curve{10 * i + 1}; Layers{40}; Recombine;};
          Physical Curve(Sprintf("foot%g", i)) = {10 * i + 1}; Physical Curve(Sprintf("head%g", i)) = {q[0]};
        EndFor
        Physical Surface("body") = Surface{:}; Mesh.ElementOrder = 2;
        """)
    step = last_step(tmp_path, ranks=ranks, mesh=gmsh(tmp_path / "two.geo", tmp_path).name, materials=STEEL, buckling=2,
                     boundaries={"foot0": held, "foot1": held, "head0": {"force": {"x": 1}},
                                 "head1": {"force": {"x": -1e-3}}})
    assert step["buckling_factors"] == approx(np.array([1, 9]) / 4 * EULER / 1e-3, 3e-3) and step["modes_counted"]


def test_buckling_beyond_a_preload(tmp_path):
    def pushed(force):
        return {"xmin": {"displacement": [0, 0]}, "xmax": {"force": {"x": -force}}}
    step = last_step(tmp_path, mesh=STRIP, materials=STEEL, steps=[
        {"boundaries": pushed(EULER / 10)}, {"boundaries": pushed(2), "buckling": {"modes": 1, "preload": True}}])
    assert step["buckling_factors"] == approx([(1 / 4 - 1 / 10) * EULER / 2], 1e-3)


@pytest.mark.parametrize("mesh, ranks", [(STRIP, 1), (BEAM, 3)])
def test_a_pressure_on_a_free_end_gives_eulers_load(tmp_path, mesh, ranks):
    """The preload is on the same end, and in a frequency step gets a note."""
    ends = {"xmin": {"displacement": [0] * len(mesh["box"])}, "xmax": {"pressure": EULER / 10}}
    summary = solve_case(tmp_path, ranks=ranks, mesh=mesh, materials=STEEL, steps=[
        {"boundaries": ends, "buckling": 1}, {"boundaries": ends},
        {"boundaries": ends, "buckling": {"modes": 1, "preload": True}},
        {"boundaries": {"xmin": ends["xmin"]}, "frequencies": {"modes": 1, "preload": True}}])
    assert [summary["steps"][k]["buckling_factors"][0] for k in (0, 2)] == approx([2.5, 1.5], 2e-3)
    assert "not conservative" in summary["notes"][0]


def test_heated_bar_buckles(tmp_path):
    held = {"displacement": [0, 0]}
    step = last_step(tmp_path, mesh=STRIP, materials=STEEL, plane="stress", temperature=10, buckling=1,
                     boundaries={"xmin": held, "xmax": held})
    assert step["buckling_factors"] == approx([4 * EULER / (E * 1e-5 * 10)], 3e-3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_ring_under_a_pressure_that_follows_it(tmp_path, ranks):
    """It buckles at 3 EI / R^3. A load of fixed direction would give 4."""
    (tmp_path / "ring.geo").write_text("""
        Point(1) = {0, 0, 0}; Point(2) = {99.5, 0, 0}; Point(3) = {100.5, 0, 0};
        Line(1) = {2, 3}; Transfinite Curve{1} = 2;
        q[] = Extrude {{0, 0, 1}, {0, 0, 0}, Pi / 2} {Curve{1}; Layers{60}; Recombine;};
        Physical Surface("body") = {q[1]}; Physical Curve("foot") = {1}; Physical Curve("head") = {q[0]};
        Physical Curve("skin") = {q[2]}; Mesh.ElementOrder = 2;
        """)
    step = last_step(tmp_path, ranks=ranks, mesh=gmsh(tmp_path / "ring.geo", tmp_path).name, materials=STEEL,
                     buckling=2,
                     boundaries={"foot": {"displacement": {"y": 0}}, "head": {"displacement": {"x": 0}},
                                 "skin": {"pressure": 1}})
    assert step["buckling_factors"] == approx(np.array([3, 15]) * E * INERTIA / 100 ** 3, 0.01)
