"""Large rotations of elastic bodies, against exact solutions."""
import numpy as np
import pytest
from harness import assert_close
from parts import E, Parts, at, solve_deck
from paths import PLANE_STRESS, at_node, final_fields, integrate, root, step_of
from pytest import approx
from runs import CLAMPED, EMULATED, last_step, series, solve_case

LENGTH, DEPTH = 100, 1
BENDING = E * DEPTH ** 3 / 12
SLENDER = {"materials": {"body": {"young": E, "poisson": 0, "density": 1}}, "probes": {"tip": [LENGTH, DEPTH / 2]},
           "mesh": {"box": [LENGTH, DEPTH], "cells": [100, 1], "element": "quad9"}, **PLANE_STRESS}
ROOT = {"xmin": {"displacement": [0, 0]}}
WITHOUT_POISSON = f"*MATERIAL, NAME=STEEL\n*ELASTIC\n{E}, 0\n*DENSITY\n1\n"


def elastica(along, across, low, high):
    """The tip's displacement under a dead load, for a length and a bending stiffness of 1. From the tip back, the
    angle, the curvature and the position change. The angle there lies between the last two arguments."""
    def back(angle):
        return integrate(lambda y: np.array([-y[1], across * np.cos(y[0]) - along * np.sin(y[0]), np.cos(y[0]),
                                             np.sin(y[0])]), [angle, 0, -1, 0], 1, 50)
    return back(root(lambda angle: back(angle)[0], low, high))[2:]


def test_the_elastica_is_that_of_the_tables():
    """Bisshopp and Drucker's, for a load of 1."""
    assert elastica(0, 1, 0, 1.5) == approx([-0.05643, 0.30172], abs=1e-5)


def test_elastica(tmp_path):
    step = last_step(tmp_path, **SLENDER, increments={"count": 5, "outputs": 5},
                     boundaries=ROOT | {"xmax": {"force": [0, 10 * BENDING / LENGTH ** 2]}})
    exact = [LENGTH * elastica(0, load, 0, 1.57) for load in (2, 4, 6, 8, 10)]
    assert_close(series(step, "probes", "tip", "displacement")[:, :2], exact, 1e-3)
    assert step["reaction_moments"]["xmin"][2] == approx(-10 * BENDING / LENGTH ** 2 * (LENGTH + exact[-1][0]), 1e-3)


@pytest.mark.parametrize("element, ranks, words", [("tet10", 2, EMULATED), ("hex20", 3, ())])
def test_elastica_in_3d(tmp_path, element, ranks, words):
    step = last_step(tmp_path, *words, ranks=ranks, large_strain=True, materials=SLENDER["materials"],
                     mesh={"box": [30, 1, 1], "cells": [30, 1, 1], "element": element}, probes={"tip": [30, 0.5, 0.5]},
                     boundaries={"xmin": CLAMPED, "xmax": {"force": [0, 3 * BENDING / 30 ** 2, 0]}})
    assert_close(step["probes"]["tip"]["displacement"], [*30 * elastica(0, 3, 0, 1.57), 0], 5e-3)


def test_a_column_beyond_its_buckling_load(tmp_path):
    """Without an imperfection it stays straight, and the run says from where on that is unstable."""
    euler = np.pi ** 2 / 4

    def pushed(across):
        return solve_case(tmp_path, **SLENDER, increments=10, boundaries=ROOT | {
            "xmax": {"force": [-1.5 * euler * BENDING / LENGTH ** 2, across * BENDING / LENGTH ** 2]}})
    bent, straight = pushed(0.02), pushed(0)
    assert_close(bent["steps"][0]["probes"]["tip"]["displacement"][:2], LENGTH * elastica(-1.5 * euler, 0.02, 1, 2.5),
                 2e-3)
    assert bent["notes"] == [] and not bent["steps"][0].get("unstable") and straight["steps"][0]["unstable"]
    assert float(straight["notes"][0].split("from ")[1].split("%")[0]) == approx(100 / 1.5, abs=0.6)


@pytest.mark.parametrize("kind", ["rigid", "distributing"])
def test_a_moment_rolls_a_strip_up(tmp_path, kind):
    angle = 1.5 * np.pi
    step = last_step(tmp_path, **SLENDER, points={"end": {"at": [LENGTH, DEPTH / 2], kind: "xmax"}},
                     boundaries=ROOT | {"end": {"moment": {"z": angle * BENDING / LENGTH}}})
    assert_close(step["probes"]["tip"]["displacement"][:2],
                 LENGTH * np.array([np.sin(angle) / angle - 1, (1 - np.cos(angle)) / angle]), 3e-3)


def turn(rotation):
    angle = np.linalg.norm(rotation)
    cross = np.cross(np.eye(3), rotation / angle)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


@pytest.mark.parametrize("kind, law", [
    ("C3D8", ""), ("C3D8R", ""), ("C3D8I", ""), ("C3D10", "*PLASTIC\n5, 0\n"), ("C3D20R", "*PLASTIC\n5, 0\n"),
    ("C3D6", ""), ("C3D4", "*HYPERELASTIC, MOONEY-RIVLIN\n150, 50, 1e-3\n")])
def test_a_rigid_rotation_leaves_no_stress(tmp_path, kind, law):
    parts = Parts().add("A", kind, [0, 0, 0], [2, 1, 1], [2, 2, 2], 0.2).nset("ROOT", at(0, 0))
    rotation = np.array([1.5, -1, 2])
    material = "*MATERIAL, NAME=STEEL\n" + ("" if "HYPER" in law else f"*ELASTIC\n{E}, 0.3\n") + law
    [step] = solve_deck(tmp_path, parts.deck(material) + "*NODE\n9001, 0, 0, 0\n9002, 0, 0, 0\n"
                        "*RIGID BODY, NSET=ROOT, REF NODE=9001, ROT NODE=9002\n" + step_of(
                            "*BOUNDARY\n9001, 1, 3\n" + "".join(f"9002, {d + 1}, {d + 1}, {rotation[d]}\n"
                                                                for d in range(3)), ", NLGEOM", "*STATIC\n0.1, 1\n"),
                        ranks=2 if kind == "C3D8I" else 1)["steps"]
    mesh = final_fields(tmp_path, step)
    assert_close(mesh.points + mesh.point_data["displacement"], mesh.points @ turn(rotation).T, 1e-6)
    assert step["max_von_mises"] < 1e-6 * E


@pytest.mark.parametrize("keys, tip", [
    ({"boundaries": {"xmin": {"displacement": [3, 0]}}}, [3, 0]),
    ({"boundaries": {"xmin": {"displacement": {"x": 0}}, "ymin": {"displacement": {"y": 0}}}, "temperature": 100},
     [1, 0.01 * DEPTH / 2]),
    ({"initial_velocity": [0, 2], "time": {"end": 5}}, [0, 10]),
    ({"points": {"base": {"at": [0, DEPTH / 2], "rigid": "xmin"}},
      "boundaries": {"base": {"displacement": [0, 0], "rotation": {"z": np.pi / 2}}}}, [-LENGTH, LENGTH])])
def test_increments_without_stress_converge(tmp_path, keys, tip):
    material = {"young": E, "poisson": 0.3, "density": 1, "expansion": 1e-4, "plastic": {"yield": 50}}
    step = last_step(tmp_path, **SLENDER | {"materials": {"body": material},
                                            "mesh": SLENDER["mesh"] | {"cells": [10, 1]}} | keys)
    assert_close(step["probes"]["tip"]["displacement"][:2], tip, 1e-6)


def test_a_spinning_rod(tmp_path):
    """The load grows with the deformed radius. The unknowns are that radius and the stretch."""
    square = 0.6 * E

    def shoot(stretch):
        return integrate(lambda y: np.array([y[1], -2 * square * y[0] / E / (3 * y[1] ** 2 - 1)]), [0, stretch], 1, 50)
    parts = Parts().add("A", "C3D20", [0, -0.005, 0], [1, 0.005, 0.01], [8, 1, 1]).nset("ROOT", at(0, 0))
    [step] = solve_deck(tmp_path, parts.deck(WITHOUT_POISSON) + step_of(
        f"*BOUNDARY\nROOT, 1, 3\n*DLOAD\nEALL, CENTRIF, {square}, 0, 0, 0, 0, 0, 1\n", ", NLGEOM"))["steps"]
    assert step["max_displacement"] == approx(shoot(root(lambda s: shoot(s)[1] - 1, 1.1, 2))[0] - 1, 1e-3)


def test_mpcs_hold_in_the_deformed_body(tmp_path):
    parts = Parts().add("A", "C3D8", [0, 0, 0], [4, 1, 1], [4, 2, 2]).nset("ROOT", at(0, 0))

    def node(*x):
        return parts.nodes(lambda *y: np.allclose(x, y))[0]
    plane = [(4, 0, 0), (4, 1, 0), (4, 0, 1), (4, 1, 1), (4, 0.5, 0.5)]
    line, beam, tether = [(3, 0, 1), (1, 0, 1), (2, 0, 1)], [(3, 1, 0), (1, 1, 0)], [(3, 0, 0), (1, 0, 0)]
    mpcs = {"PLANE": plane, "STRAIGHT": line, "BEAM": beam, "DIST": [tether[0]] * 3 + [tether[1]] * 3}
    cards = "*NODE\n900, 2.05, 0, 0\n" + "".join(
        f"*MPC\n{kind}, {', '.join(str(node(*x)) for x in places)}{', 900' * (kind == 'DIST')}\n"
        for kind, places in mpcs.items())
    [step] = solve_deck(tmp_path, parts.deck() + cards + step_of(
        f"*BOUNDARY\nROOT, 1, 3\n*CLOAD\n{node(4, 0, 0)}, 2, 25\n{node(4, 0.5, 0.5)}, 1, 60\n", ", NLGEOM"),
        ranks=2)["steps"]
    mesh = final_fields(tmp_path, step)
    plane, line, beam, tether = (np.array([x + at_node(mesh, x) for x in places])
                                 for places in (plane, line, beam, tether))
    assert step["max_displacement"] > 1
    assert np.linalg.svd(plane - plane[0])[1][2] < 1e-6 and np.linalg.svd(line - line[0])[1][1] < 1e-6
    assert np.linalg.norm(beam[1] - beam[0]) == approx(2, 1e-7)
    assert 2.05 < np.linalg.norm(tether[1] - tether[0]) < 2.0505


def test_a_pendulum(tmp_path):
    """A rod falls from the horizontal. That takes 1.18034 times as long as a quarter of a small swing."""
    parts = Parts().add("A", "CPS8", [0, -0.05], [1, 0.05], [4, 1])
    parts.nset("PIN", lambda x, y, z: x == 0 and abs(y) < 1e-9)
    gravity, inertia = 1e-4, 1 / 3 + 0.01 / 12
    time = 1.18034 * np.pi / 2 * np.sqrt(inertia / (gravity / 2))
    [step] = solve_deck(tmp_path, parts.deck(WITHOUT_POISSON) + step_of(
        f"*BOUNDARY\nPIN, 1, 2\n*DLOAD\nEALL, GRAV, {gravity}, 0, -1, 0\n", ", NLGEOM",
        f"*DYNAMIC, DIRECT\n{time / 50}, {time}\n"))["steps"]
    assert at_node(final_fields(tmp_path, step), [1, 0])[:2] == approx([-1, -1], abs=2e-3)
    assert step["kinetic_energy"] == approx(0.1 * gravity / 2, 2e-3)


def test_explicit_takes_a_lumped_mass(tmp_path):
    """Half of a brick's mass then swings on its stiffness, where a consistent mass would be a third."""
    parts = Parts().add("A", "C3D8", [0, 0, 0], [1, 1, 1], [1, 1, 1]).nset("ROOT", at(0, 0)).nset("TIP", at(0, 1))
    time = 2 / np.sqrt(2 * E)
    summary = solve_deck(tmp_path, parts.deck(WITHOUT_POISSON) + step_of(
        "*BOUNDARY\nROOT, 1\nNALL, 2, 3\n*CLOAD\nTIP, 1, 0.25\n", "", f"*DYNAMIC, EXPLICIT\n{time / 10}, {time}\n"))
    assert summary["steps"][0]["max_displacement"] == approx((1 - np.cos(2)) / E, 3e-3)
    assert "EXPLICIT lumps the mass" in summary["notes"][0]


def test_a_preload_at_small_strain(tmp_path):
    pushed = ROOT | {"xmax": {"force": [-BENDING / LENGTH ** 2, 0]}}
    step = last_step(tmp_path, **SLENDER | {"large_strain": False, "materials": {"body": {
        "young": E, "poisson": 0, "plastic": {"yield": E}}}}, steps=[
        {"boundaries": pushed}, {"boundaries": pushed, "buckling": {"modes": 1, "preload": True}}])
    assert step["buckling_factors"] == approx([np.pi ** 2 / 4 - 1], 1e-3)


def test_modes_about_a_turned_state(tmp_path):
    """A turn changes no frequency, and a push takes its own share of Euler's load."""
    unit, modes = BENDING / LENGTH ** 2, {"modes": 2, "preload": True}
    held = {"base": {"displacement": [0, 0], "rotation": {"z": 2}}}

    def pushed(load):
        return held | {"xmax": {"force": [-load * unit * np.cos(2.).item(), -load * unit * np.sin(2.).item()]}}
    steps = solve_case(tmp_path, **SLENDER, points={"base": {"at": [0, 0], "rigid": "xmin"}}, steps=[
        {"boundaries": held, "increments": 10}, {"boundaries": held, "frequencies": modes},
        {"boundaries": pushed(1)}, {"boundaries": pushed(0.5), "buckling": modes}])["steps"]
    exact = np.array([1.875104, 4.694091]) ** 2 * np.sqrt(BENDING / DEPTH / LENGTH ** 4) / (2 * np.pi)
    assert [mode["frequency"] for mode in steps[1]["modes"]] == approx(exact, 2e-3)
    assert steps[3]["modes"][0]["factor"] == approx((np.pi ** 2 / 4 - 1) / 0.5, 2e-3)
