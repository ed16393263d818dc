"""Moments, sections, totals and the estimate of the error, against statics and exact solutions."""
import numpy as np
import pytest
from harness import assert_close
from parts import RHO, E, Parts, against_calculix, at, fields, solve_deck, static
from pytest import approx
from runs import last_step, need_calculix_2_20, series


def cantilever(kind, grading=1.):
    parts = Parts().add("A", kind, [0, 0, 0], [4, 1, 2], [4, 2, 2],
                        place=lambda x: x + [grading * max(x[0] - 1, 0), 0, 0])
    parts.surface("CUT", at(0, 1), behind=lambda x, y,
                  z: x < 1).surface("TOP", at(2, 2)).surface("END", at(0, 4 + 3 * grading))
    return parts.nset("ROOT", at(0, 0)).deck() + "*BOUNDARY\nROOT, 1, 3\n"


@pytest.mark.parametrize("kind, ranks", [("C3D4", 1), ("C3D10", 3), ("C3D8R", 2), ("C3D8I", 1), ("C3D20R", 1)])
def test_section_forces_are_exact_on_a_coarse_mesh(tmp_path, kind, ranks):
    text = cantilever(kind) + "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 0\n" + static(
        "*DLOAD\nEALL, GRAV, 0.1, 0, -1, 0\n*DSLOAD\nTOP, P, 0.3\nEND, P, -5\n*TEMPERATURE\nNALL, 3\n"
        "*SECTION PRINT, SURFACE=CUT, NAME=A\nSOF\n*SECTION PRINT, SURFACE=END, NAME=B\nSOM\n")
    step = solve_deck(tmp_path, text, ranks=ranks)["steps"][0]
    cut, end, weight = step["sections"]["CUT"], step["sections"]["END"], 0.1 * RHO * 2
    assert_close(cut["force"] + cut["moment"], [10, -6 * weight, -1.8, 0, 1.8 * 3, -6 * weight * 3], 1e-6)
    assert [cut["area"], *cut["center"], *cut["normal"]] == approx([2, 1, 0.5, 1, 1, 0, 0])
    assert [cut["normal_force"], cut["shear_force"], cut["bending_moment"]] == approx([10, 3, 9])
    assert_close(end["force"] + end["moment"], [10, 0, 0, 0, 0, 0], 1e-6)
    loads = np.cross([3.5, 0.5, 1], [0, -7 * weight, 0]) + np.cross([3.5, 0.5, 2], [0, 0, -2.1]) + np.cross([7, 0.5, 1],
                                                                                                            [10, 0, 0])
    assert_close(step["reaction_moments"]["ROOT"], -loads, 1e-6)
    assert_close(step["balance"]["loads"]["moment"], loads, 1e-9)


def test_records_as_calculix(tmp_path):
    need_calculix_2_20()
    solve_deck(tmp_path, cantilever("C3D20", 0).replace("1000.0, 0.25", "1000, 0") + static(
        "*DSLOAD\nEND, P, -5\n*NODE FILE\nU\n*EL PRINT, ELSET=EALL, TOTALS=YES\nELSE, EVOL\n"
        "*SECTION PRINT, SURFACE=CUT, NAME=A\nSOF\n"))
    against_calculix(tmp_path)
    ours, theirs = ((folder / "job.dat").read_text().split() for folder in (tmp_path / "results", tmp_path))
    assert [float(word) if "E+" in word or "E-" in word else word for word in ours] == [
        approx(float(word), 1e-4, 1e-6) if "E+" in word or "E-" in word else word for word in theirs]


def test_balance_with_equations(tmp_path):
    """A lever between two nodes has its pivot on the ground."""
    parts = Parts().add("A", "C3D8", [0, 0, 0], [2, 1, 1], [2, 1, 1]).nset("ROOT", at(0, 0))
    first, *_, last = parts.nodes(at(0, 2))
    text = parts.deck() + f"*BOUNDARY\nROOT, 1, 3\n*EQUATION\n2\n{first}, 1, 1, {last}, 2, 2\n"
    step = solve_deck(tmp_path, text + static(f"*CLOAD\n{first}, 1, 3\n"), ranks=2)["steps"][0]
    ground = step["balance"]["constraints"]
    assert ground["force"][0] < -0.1 and ground["force"][1] == approx(2 * ground["force"][0])
    assert_close(ground["moment"], np.cross(parts.x[last], [0, ground["force"][1], 0]))
    assert step["balance"]["sum"]["force"] + step["balance"]["sum"]["moment"] == approx([0] * 6, abs=1e-8)


BAR = {"mesh": {"box": [4, 1], "cells": [4, 2], "element": "quad8"}, "plane": "stress", "thickness": 3,
       "materials": {"body": {"young": E, "poisson": 0.3, "density": RHO}}}


@pytest.mark.parametrize("formulation", ["displacement", "mixed"])
def test_totals(tmp_path, formulation):
    step = last_step(tmp_path, **BAR | {"plane": "strain"}, formulation=formulation, sections={"xmax": [1, 0]},
                     probes={"p": [1.3, 0.4]},
                     boundaries={"xmin": {"displacement": {"x": 0}}, "ymin": {"displacement": {"y": 0}},
                                 "xmax": {"pressure": 2}})
    assert step["materials"]["body"] == approx({"volume": 12, "mass": 12 * RHO, "strain_energy": 12 * 2 * 0.91 / E})
    assert step["center_of_mass"] == approx([2, 0.5, 0]) and step["sections"]["xmax"]["normal_force"] == approx(-6)
    assert [step["max_principal_stress"], step["min_principal_stress"]] == approx([0, -2], abs=1e-6)
    assert step["probes"]["p"]["principal_stress"] == approx([0, -0.6, -2], abs=1e-6)
    assert step["mean_stress_error"] < 1e-6


def test_a_section_in_free_flight(tmp_path):
    """Three quarters of the mass lie beyond it."""
    parts = Parts().add("A", "C3D8", [0, 0, 0], [4, 1, 1], [4, 1, 1]).surface("cut", at(0, 1), behind=lambda x, y,
                                                                              z: x < 1).surface("tail", at(0, 0))
    step = last_step(tmp_path, mesh=parts.write_gmsh(tmp_path),
                     materials={"body": {"young": 1e6, "poisson": 0, "density": RHO}},
                     sections={"cut": [1, 0, 0]}, time={"end": 10, "step": 0.2, "outputs": 1, "alpha": -0.3},
                     boundaries={"tail": {"force": {"x": 8}}})
    assert series(step, "sections", "cut", "normal_force") == approx(-6, 1e-5)


@pytest.mark.parametrize("kind", ["CPE3", "CPE4", "CPE6", "CPE8"])
def test_the_estimate_follows_the_error(tmp_path, kind):
    """In Lame's tube, whose stress has the mean 1, and the deviator 4 / r^2."""
    estimates = []
    for n in 3, 12:
        parts = Parts().add("A", kind, [1, 0], [2, np.pi / 2], [n, 2 * n],
                            place=lambda x: np.array([np.cos(x[1]), np.sin(x[1]), 0]) * x[0])
        parts.surface("BORE", lambda x, y, z: np.hypot(x, y) < 1 + 1e-9).nset("X0", at(0, 0)).nset("Y0", at(1, 0))
        step = solve_deck(tmp_path,
                          parts.deck() + "*BOUNDARY\nX0, 1\nY0, 2\n" + static("*DSLOAD\nBORE, P, 3\n"))["steps"][0]
        result = fields(tmp_path)
        deviator = 4 / np.sum(result.points ** 2, axis=1)
        error = np.linalg.norm(result.point_data["principal_stress"] - np.transpose([1 + deviator, 0.5 + 0 * deviator,
                                                                                     1 - deviator]), axis=1)
        assert 0.5 < step["max_stress_error"] / error.max() < 1.5
        estimates.append(step["mean_stress_error"])
    assert estimates[1] < 0.4 * estimates[0]
