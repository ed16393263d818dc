"""What only decks can state, and CalculiX does not solve exactly, against exact solutions."""
import json
import re

import meshio
import numpy as np
import pytest
from blocks import card
from harness import assert_close, failure, run

ELASTIC = "*ELASTIC\n1000, 0\n"
LAMINA = "*ELASTIC, TYPE=ENGINEERING CONSTANTS\n150, 10, 12, 0.3, 0.25, 0.4, 5, 6\n4\n"
PULL = "*STEP\n*STATIC\n*BOUNDARY\nLEFT, 1\n1, 2\n*CLOAD\nRIGHT, 1, 3\n*END STEP\n"
HEAT = "*STEP\n*HEAT TRANSFER, STEADY STATE\n*BOUNDARY\nLEFT, 11, 11, 0\nRIGHT, 11, 11, 100\n*END STEP\n"


def strip(material, steps, kinds=("CPS4", "CPS4"), thicknesses=(1, 1), axes="1, 0, 0, 0, 1, 0", start=0):
    """Six unit squares along x, in the halves A and B."""
    halves = zip("AB", (0, 3), kinds, thicknesses)
    return "".join([
        card("*NODE, NSET=NALL", [[1 + n, start + n // 2, n % 2] for n in range(14)]),
        f"*NSET, NSET=LEFT\n1, 2\n*NSET, NSET=RIGHT\n13, 14\n*MATERIAL, NAME=M\n{material}",
        f"*ORIENTATION, NAME=AXES\n{axes}\n*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 0\n",
        *(card(f"*ELEMENT, TYPE={kind}, ELSET={name}",
               [[1 + e, *(2 * e + n for n in (1, 3, 4, 2))] for e in range(first, first + 3)]) +
          f"*SOLID SECTION, ELSET={name}, MATERIAL=M, ORIENTATION=AXES\n{thickness}\n"
          for name, first, kind, thickness in halves), steps])


def attempt(folder, text, *words, ranks=1):
    (folder / "job.inp").write_text(text)
    return run("solve", folder / "job.inp", "--output", folder / "out", "--rtol", "1e-11", *words, ranks=ranks)


def solve(folder, text, ranks=1):
    """The terminal, the summary's steps and the last step's fields."""
    done = attempt(folder, text, ranks=ranks)
    assert (done.returncode, done.stderr) == (0, "")
    return (done.stdout, json.loads((folder / "out/job.json").read_text())["steps"],
            meshio.read(max((folder / "out").glob("*.vtu"))))


@pytest.mark.parametrize("ranks", [1, 3])
def test_heated_lamina_pulled_off_its_axes(tmp_path, ranks):
    steps = PULL.replace("*END", "*TEMPERATURE\nNALL, 50\n*EL PRINT, ELSET=A, GLOBAL=YES\nE\n*END")
    material = LAMINA + "*EXPANSION, TYPE=ORTHO\n1e-3, 8e-3, 5e-3\n"
    text = strip(material, steps, thicknesses=(2, 2), axes="4, 3, 0, 0, 1, 0")
    _, _, vtu = solve(tmp_path, text, ranks)
    axes = np.array([[0.8, 0.6], [-0.6, 0.8]])
    (s1, s12), (_, s2) = axes @ np.diag([3, 0]) @ axes.T
    local = [[(s1 - 0.3 * s2) / 150 + 0.05, s12 / 10], [s12 / 10, s2 / 10 - 0.3 * s1 / 150 + 0.4]]
    (xx, xy), (_, yy) = axes.T @ local @ axes
    x, y, _ = vtu.points.T
    assert_close(vtu.point_data["displacement"][:, :2], np.c_[xx * x, yy * y + 2 * xy * x])
    assert_close(vtu.point_data["stress"], [3, 0, 0, 0, 0, 0])
    last_row = (tmp_path / "out/job.dat").read_text().split()[-6:]
    assert_close(np.double(last_row), [xx, yy, 0.25 - 0.25 * s1 / 150 - 0.4 * s2 / 10, xy, 0, 0], 1e-6)


def test_sections_of_different_kinds(tmp_path):
    steps = PULL + "*STEP\n*HEAT TRANSFER, STEADY STATE\n*BOUNDARY\nLEFT, 11, 11, 0\n*DFLUX\n6, S2, 8\n*END STEP\n"
    _, steps, _ = solve(tmp_path, strip(ELASTIC + "*CONDUCTIVITY\n4\n", steps, ("CPS4", "CPE4"), (2, 0.5)), ranks=2)
    assert_close(steps[0]["max_displacement"], 6 / 1000 * (3 / 2 + 3 / 0.5))
    assert_close(steps[0]["reactions"]["LEFT"], [-6, 0, 0])
    assert_close(steps[1]["max_temperature"], 8 * 0.5 / 4 * (3 / 2 + 3 / 0.5))
    assert_close(steps[1]["reactions"]["LEFT"], -8 * 0.5)


def test_uniform_pressure_on_a_ring_of_linear_triangles(tmp_path):
    text = ("*NODE\n1, 0, 0\n2, 2, 0\n3, 2, 1\n4, 0, 1\n*ELEMENT, TYPE=CAX3, ELSET=A\n1, 1, 2, 3\n2, 3, 4, 1\n"
            f"*MATERIAL, NAME=M\n{ELASTIC}*SOLID SECTION, ELSET=A, MATERIAL=M\n"
            "*STEP\n*STATIC\n*BOUNDARY\n1, 1, 2\n2, 2\n4, 1\n*DLOAD\n2, P1, 5\n*END STEP\n")
    assert_close(solve(tmp_path, text)[2].point_data["stress"], [0, -5, 0, 0, 0, 0])


@pytest.mark.parametrize("by_flux", [False, True])
@pytest.mark.parametrize("low, high, ranks", [(1, 5, 1), (20, 1, 1), (1, 1000, 3)])
def test_conductivity_that_varies(tmp_path, low, high, ranks, by_flux):
    """Its integral over the temperature is linear in x."""
    flow = (low + high) / 2 * 100 / 6
    steps = HEAT.replace("RIGHT, 11, 11, 100", f"*DFLUX\n6, S2, {flow}") if by_flux else HEAT
    _, [step], vtu = solve(tmp_path, strip(f"*CONDUCTIVITY\n{low}, 0\n{high}, 100\n", steps), ranks)
    temperature = vtu.point_data["temperature"].ravel()
    assert_close(low * temperature + (high - low) * temperature ** 2 / 200, flow * vtu.points[:, 0], 1e-6)
    assert_close(step["reactions"]["LEFT"], -flow, 1e-6)


def test_set_up_follows_a_modulus_that_varies(tmp_path):
    temperatures = [0, 50, 50, 200]
    steps = "".join(PULL.replace("*END", f"*TEMPERATURE\nNALL, {t}\n*END") for t in temperatures)
    terminal, steps, _ = solve(tmp_path, strip("*ELASTIC\n1000, 0, 0\n200, 0, 100\n", steps), ranks=2)
    assert re.findall(r"shared with step (\d)", terminal) == ["2"]
    assert_close([step["max_displacement"] for step in steps], 36 / np.array([1000, 600, 600, 200]))


def test_frozen_support_takes_over_a_load(tmp_path):
    frozen = "*STEP\n*STATIC\n*BOUNDARY, FIXED\nRIGHT, 1\n*CLOAD\nRIGHT, 1, 1\n*END STEP\n"
    _, steps, _ = solve(tmp_path, strip(ELASTIC + "*CONDUCTIVITY\n4\n", PULL + HEAT + frozen), ranks=3)
    assert_close(steps[2]["max_displacement"], 36 / 1000)
    assert_close(steps[2]["reactions"]["RIGHT"], [4, 0, 0])


WEIGHT = PULL.replace("*END", "*DLOAD\nB, GRAV, 1, 1, 0, 0\n*END")
FAULTS = {
    "indefinite stiffness": (strip(LAMINA.replace("0.4", "1.4"), PULL), r"inp:\d+: .*(definite|stable)"),
    "indefinite conductivity": (strip("*CONDUCTIVITY, TYPE=ANISO\n1, 1, 1, 2, 0, 0\n", HEAT), r"inp:\d+: .*definite"),
    "incompressible when hot": (strip("*ELASTIC\n9, 0.3, 0\n9, 0.6, 99\n", PULL), r"inp:\d+: the Poisson ratio"),
    "fibres out of the plane": (strip(LAMINA, PULL, axes="1, 0, 1, 0, 1, 0"), r"inp:\d+: .*out of the plane"),
    "negative radius": (strip(ELASTIC, PULL, ("CAX4", "CAX4"), ("", ""), start=-1), r"inp:\d+: .*negative radius"),
    "no elastic constants": (strip("*CONDUCTIVITY\n4\n", PULL), r"inp:\d+: .*elastic constants for 'M'"),
    "no conductivity": (strip(ELASTIC, HEAT), r"inp:\d+: .*conductivity for 'M'"),
    "no density": (strip(ELASTIC, WEIGHT), r"inp:\d+: .*density for 'M'"),
}


@pytest.mark.parametrize("name, ranks", [(name, 1) for name in FAULTS] +
                         [(name, 3) for name in ("fibres out of the plane", "negative radius", "no density")])
def test_refusal(tmp_path, name, ranks):
    text, cause = FAULTS[name]
    assert re.search(cause, failure(attempt(tmp_path, text, ranks=ranks), 2))


def test_decks_are_not_refined(tmp_path):
    assert "--refine does not apply" in failure(attempt(tmp_path, strip(ELASTIC, PULL), "--refine", 1), 2)
