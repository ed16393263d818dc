"""Case files with several steps: their files, their shared set-ups and the temperatures that they hand on."""
import json
import re
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
from harness import assert_close, failure, run, set_ups, write_case

E, NU, ALPHA = 2000.0, 0.3, 1e-4
MATERIALS = {"body": {"young": E, "poisson": NU, "expansion": ALPHA, "conductivity": 5}}
BLOCK = {"box": [4, 2, 1], "cells": [3, 2, 2], "element": "tet10"}
ROLLERS = {f"{axis}min": {"displacement": {axis: 0}} for axis in "xyz"}


def solve_steps(case, ranks=1):
    """The terminal, the summary's steps, and the fields that the .pvd file leads to."""
    folder = case.parent / "results"
    done = run("solve", case, "--output", folder, "--rtol", "1e-11", "-log_view", ranks=ranks)
    assert (done.returncode, done.stderr) == (0, "")
    summary = json.loads((folder / f"{case.stem}.json").read_text())
    steps = summary["steps"]
    assert bool(summary["escalation"]) == ("Escalated" in done.stdout)
    listed = ElementTree.parse(folder / f"{case.stem}.pvd").findall("Collection/DataSet")
    assert [float(entry.get("timestep")) for entry in listed] == [step["time"] for step in steps]
    assert len(list(folder.iterdir())) == len(steps) + 2
    return done.stdout, steps, [meshio.read(folder / entry.get("file")) for entry in listed]


def sharing(terminal):
    """For each step, the step whose set-up it took, or 0."""
    return [int(number) for part in terminal.split("\nStep ")[1:]
            for number in re.findall(r"shared with step (\d+)", part) or [0]]


@pytest.mark.parametrize("ranks", [1, 3])
def test_load_cases(tmp_path, ranks):
    """Each is a uniform tension along x."""
    ends = [({"force": [20, 0, 0]}, 10), ({"displacement": {"x": 4 * 3 / E}}, 3), ({"pressure": 7}, -7),
            ({"displacement": {"x": -4 / E}}, -1), ({"pressure": 0}, 0)]
    case = write_case(tmp_path, mesh=BLOCK, materials=MATERIALS,
                      steps=[{"boundaries": {**ROLLERS, "xmax": end}} for end, _ in ends])
    terminal, steps, fields = solve_steps(case.rename(tmp_path / "a <&> \"b\" é.yaml"), ranks)
    assert sharing(terminal) == [0, 0, 1, 2, 1] and set_ups(terminal) == 2
    assert [step["time"] for step in steps] == [1, 2, 3, 4, 5]
    for (_, stress), step, vtu in zip(ends, steps, fields):
        assert_close(vtu.point_data["displacement"], vtu.points * [1, -NU, -NU] * stress / E)
        assert_close(step["reactions"]["xmin"], [-2 * stress, 0, 0])


def test_more_kinds_of_supports_than_are_kept(tmp_path):
    sides = [axis + end for axis in "xyz" for end in ("min", "max")] * 2
    case = write_case(tmp_path, mesh=BLOCK, physics="heat", materials={"body": {"conductivity": 5, "source": 10}},
                      steps=[{"boundaries": {side: {"temperature": i}}} for i, side in enumerate(sides)])
    terminal, steps, _ = solve_steps(case)
    assert set_ups(terminal) == 12 - 4
    assert_close([step["max_temperature"] for step in steps], np.arange(12) + [16, 16, 4, 4, 1, 1] * 2)


def test_set_up_depends_on_film_coefficients(tmp_path):
    films = [(5, 10), (5, 20), (2.5, 20)]
    case = write_case(tmp_path, mesh=BLOCK, physics="heat", materials=MATERIALS, steps=[
        {"boundaries": {"xmin": {"film": {"coefficient": h, "ambient": ambient}}, "xmax": {"flux": 5}}}
        for h, ambient in films])
    terminal, steps, _ = solve_steps(case)
    assert sharing(terminal) == [0, 1, 0] and set_ups(terminal) == 2
    assert_close([step["max_temperature"] for step in steps], [ambient + 5 / h + 4 for h, ambient in films])


@pytest.mark.parametrize("ranks", [1, 3])
def test_solid_after_heat(tmp_path, ranks):
    """A linear temperature bends the block and leaves it free of stress. A step's own temperature is a rise."""
    bent = {"boundaries": {"xmin": {"displacement": [f"-{ALPHA / 2} * (y^2 + z^2)", 0, 0]}}}
    heat = {"physics": "heat", "boundaries": {"xmin": {"temperature": 20}, "xmax": {"flux": 5}}}
    case = write_case(tmp_path, mesh=BLOCK, materials=MATERIALS, reference_temperature=20,
                      steps=[{"boundaries": ROLLERS}, heat, bent, {"boundaries": ROLLERS, "temperature": 3}, bent])
    _, steps, fields = solve_steps(case, ranks)
    assert [step["physics"] for step in steps] == ["solid", "heat", "solid", "solid", "solid"]
    assert steps[0]["max_displacement"] == 0
    assert_close(fields[3].point_data["displacement"], 3 * ALPHA * fields[3].points)
    for vtu in fields[2], fields[4]:
        x, y, z = vtu.points.T
        assert_close(vtu.point_data["temperature"].ravel(), 20 + x)
        assert_close(vtu.point_data["displacement"], ALPHA * np.c_[(x * x - y * y - z * z) / 2, x * y, x * z])
        assert np.abs(vtu.point_data["stress"]).max() < 1e-6 * E * ALPHA


def test_escalation_is_reported_and_kept(tmp_path):
    """Nearly incompressible, in a uniform tension that the clamp's formulas allow."""
    nu = 0.49999
    clamp = {"displacement": [0, f"-{nu / E} * y", f"-{nu / E} * z"]}
    step = {"boundaries": {"xmin": clamp, "xmax": {"pressure": -1}}}
    case = write_case(tmp_path, mesh={**BLOCK, "cells": [10, 5, 4]}, steps=[step, step],
                      materials={"body": {"young": E, "poisson": nu}})
    terminal, (first, second), fields = solve_steps(case)
    escalation = json.loads((tmp_path / "results/case.json").read_text())["escalation"]
    assert escalation and f"Escalated  {escalation}\n" in terminal
    assert second["iterations"] < first["iterations"]
    for vtu in fields:
        assert_close(vtu.point_data["displacement"], vtu.points * [1, -nu, -nu] / E, 1e-6)


@pytest.mark.parametrize("ranks", [1, 3])
def test_fault_in_a_later_step_leaves_no_files(tmp_path, ranks):
    case = write_case(tmp_path, mesh=BLOCK, materials=MATERIALS,
                      steps=[{"boundaries": ROLLERS}, {"boundaries": {"xmin": ROLLERS["xmin"]}}])
    message = failure(run("solve", case, "--output", tmp_path / "results", ranks=ranks), 2)
    assert re.search(r"(held|free).*\(in step 2\)", message)
    assert not list((tmp_path / "results").iterdir())
