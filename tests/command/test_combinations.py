"""Load cases as combinations of named loads, and the table of their peaks."""
import json
import re

import meshio
import numpy as np
import pytest
from harness import assert_close, failure, run, write_case

E, NU, RHO, ALPHA = 2000.0, 0.0, 3.0, 1e-4
BAR = {"box": [4, 1, 1], "cells": [3, 1, 1], "element": "hex27"}
MATERIALS = {"body": {"young": E, "poisson": NU, "density": RHO, "expansion": ALPHA, "conductivity": 5}}
ROLLERS = {f"{axis}min": {"displacement": {axis: 0}} for axis in "xyz"}
LOADS = {"weight": {"gravity": [2, 0, 0]}, "pull": {"boundaries": {"xmax": {"force": [10, 0, 0]}}},
         "ramp": {"gravity": ["x / 4", 0, 0]}, "warm": {"temperature": 7}}


def summary_of(case, *words, ranks=1):
    done = run("solve", case, "--output", case.parent / "results", *words, ranks=ranks)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout, json.loads((case.parent / "results" / f"{case.stem}.json").read_text())


@pytest.mark.parametrize("ranks", [1, 3])
def test_bar(tmp_path, ranks):
    """The top level's pressure acts in every combination."""
    combinations = {"none": {}, "a <&> b": {"weight": 1.35, "pull": "3 / 2"}, "all": dict.fromkeys(LOADS, 2),
                    "back": {"ramp": -1, "weight": 0.5, "warm": -3}, "again": {"weight": -9}}
    case = write_case(tmp_path, mesh=BAR, materials=MATERIALS, boundaries={**ROLLERS, "xmax": {"pressure": -1}},
                      loads=LOADS, combinations=combinations, probes={"end": [4, 0, 0]})
    terminal, summary = summary_of(case, "--rtol", "1e-11", ranks=ranks)
    forces = {"weight": 8 * RHO, "pull": 10, "ramp": 2 * RHO, "warm": 0}
    stretches = {"weight": 16 * RHO / E, "pull": 40 / E, "ramp": 16 * RHO / 3 / E, "warm": 28 * ALPHA}
    for (name, factors), step in zip(combinations.items(), summary["steps"], strict=True):
        factors = {load: 1.5 if factor == "3 / 2" else factor for load, factor in factors.items()}
        assert step["name"] == name
        assert_close(-step["reactions"]["xmin"][0], 1 + sum(forces[load] * f for load, f in factors.items()))
        assert_close(step["probes"]["end"]["displacement"][0],
                     4 / E + sum(stretches[load] * f for load, f in factors.items()))
    peaks = [step["max_von_mises"] for step in summary["steps"]]
    assert summary["peaks"]["von_mises"] == {"value": max(peaks), "step": 5, "by_step": peaks, "time": 5,
                                             "at": summary["steps"][4]["max_von_mises_at"]}
    assert terminal.count("shared with step 1") == 4
    assert re.search(r"^ +[\d.]+\* +215\* +step 5, again$", terminal, re.MULTILINE)


def test_rises_of_temperature_add(tmp_path):
    keys = {"mesh": BAR, "materials": MATERIALS, "boundaries": {"xmin": {"displacement": [0, 0, 0]}}}
    loads = {"a": {"temperature": "x * z"}, "b": {"temperature": 5}}
    _, combined = summary_of(write_case(tmp_path, **keys, temperature="y", loads=loads,
                                        combinations={"c": {"a": 7}, "d": {"a": 2, "b": -3}}))
    _, summed = summary_of(write_case(tmp_path, **keys, temperature="y + 2 * x * z - 15"))
    for key in "max_displacement", "max_von_mises":
        assert_close(combined["steps"][1][key], summed["steps"][0][key], 1e-6)


def test_peaks_of_unlike_steps(tmp_path):
    heat = {"name": "hot\a", "physics": "heat", "boundaries": {"xmin": {"temperature": 20}, "xmax": {"flux": 5}}}
    case = write_case(tmp_path, mesh=BAR, materials=MATERIALS, steps=[{"boundaries": ROLLERS}, heat])
    terminal, summary = summary_of(case)
    assert summary["peaks"]["temperature"]["by_step"] == [None, pytest.approx(24)]
    assert summary["peaks"]["displacement"]["by_step"] == [0, None]
    assert re.search(r"^ +- +- +24\* +step 2, hot $", terminal, re.MULTILINE)


@pytest.mark.parametrize("ranks", [1, 3])
def test_deck(tmp_path, ranks):
    """Gravity and rotation of a unit cube, which is held throughout: its support takes the loads' totals."""
    cases = [(1, 0, 0), (0, 2, 4), (-3, 5, 0), (7, 1, 2)]
    corners = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
    deck = tmp_path / "job.inp"
    deck.write_text(
        "*NODE, NSET=N\n" + "".join(f"{n}, {x}, {y}, {z}\n" for n, (x, y, z) in enumerate(corners, 1)) +
        "*ELEMENT, TYPE=C3D8, ELSET=E\n1, 1, 2, 3, 4, 5, 6, 7, 8\n*MATERIAL, NAME=M\n*ELASTIC\n9, 0\n*DENSITY\n3\n"
        "*SOLID SECTION, ELSET=E, MATERIAL=M\n*BOUNDARY\nN, 1, 3\n" +
        "".join(f'*STEP, NAME="Case, {x}"\n*STATIC\n*DLOAD, OP=NEW\nE, GRAV, {x}, 1, 0, 0\nE, GRAV, {z}, 0, 0, 1\n'
                f"E, CENTRIF, {spin}, 0, 0, 0, 0, 0, 1\n*END STEP\n" for x, z, spin in cases))
    _, summary = summary_of(deck, "--fields", "none", ranks=ranks)
    for (x, z, spin), step in zip(cases, summary["steps"], strict=True):
        assert step["name"] == f"Case, {x}"
        assert_close(step["reactions"]["N"], -3 * np.array([x + spin / 2, spin / 2, z]))
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["job.dat", "job.json"]


def test_no_field_files(tmp_path):
    """Those of an earlier run go, since they would be taken for this one's."""
    case = write_case(tmp_path, mesh=BAR, materials=MATERIALS, boundaries=ROLLERS, loads=LOADS,
                      combinations={"a": {"pull": 1}, "b": {"pull": 2}})
    _, full = summary_of(case)
    assert_close(meshio.read(tmp_path / "results/case.step2.vtu").point_data["von_mises"], 20)
    _, brief = summary_of(case, "--fields", "none")
    assert brief["peaks"] == full["peaks"] and (full["field_files"], brief["field_files"]) == (True, False)
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["case.json"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_load_in_no_combination(tmp_path, ranks):
    loads = {name: LOADS["pull"] for name in ("dead", "snow", "wind")}
    case = write_case(tmp_path, mesh=BAR, materials=MATERIALS, boundaries=ROLLERS, loads=loads,
                      combinations={"a": {"dead": 1}, "b": {"dead": 1, "snow": 0}})
    [note] = summary_of(case, ranks=ranks)[1]["notes"]
    assert note.endswith("in no combination, and so never act: 'wind'")


@pytest.mark.parametrize("keys, message", [
    ({"physics": "flow", "loads": {"a": {"boundaries": {"xmin": {"velocity": [1, 0, 0]}}}}}, "do not apply to flow"),
    ({"loads": LOADS}, "only through 'combinations'"),
    ({"combinations": {"a": {"pull": 1}}}, "needs named loads"),
    ({"loads": LOADS, "combinations": {}}, "'combinations' is empty"),
    ({"loads": LOADS, "combinations": {"a": {"push": 1}}}, "unknown key 'push' in 'a'; the keys are 'weight', 'pull'"),
    ({"loads": LOADS, "combinations": {"a": {"pull": "x"}}}, "must not depend on x"),
    ({"loads": {"a": {}}, "combinations": {"a": {"a": 1}}}, "'a' has no load"),
    ({"loads": {"a": {"boundaries": ROLLERS}}, "combinations": {"b": {"a": 1}}}, "'a' has a prescribed value"),
    ({"loads": LOADS, "combinations": {"a": {}}, "steps": [{}]}, "'combinations' cannot stand beside 'steps'"),
    ({"loads": {"a": {"boundaries": {"xmin": {"film": {"coefficient": 1, "ambient": 0}}}}}, "physics": "heat",
      "combinations": {"b": {"a": 1}}}, "'a' has a film"),
])
def test_refusal(tmp_path, keys, message):
    case = write_case(tmp_path, mesh=BAR, materials=MATERIALS, **keys)
    assert message in failure(run("solve", case, "--output", tmp_path), 2)
