"""What only decks can state, and CalculiX does not solve exactly, against exact solutions."""
import json
import re
from collections import Counter

import meshio
import numpy as np
import pytest
from blocks import block, card
from harness import assert_close, failure, run, set_ups

meshio._mesh.topological_dimension.setdefault("wedge15", 3)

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


def solve(folder, text, *words, ranks=1):
    """The terminal, the summary's steps and the last step's fields."""
    done = attempt(folder, text, *words, ranks=ranks)
    assert (done.returncode, done.stderr) == (0, "")
    return (done.stdout, json.loads((folder / "out/job.json").read_text())["steps"],
            meshio.read(max((folder / "out").glob("*.vtu"))))


@pytest.mark.parametrize("ranks", [1, 3])
def test_heated_lamina_pulled_off_its_axes(tmp_path, ranks):
    steps = PULL.replace("*END", "*TEMPERATURE\nNALL, 50\n*EL PRINT, ELSET=A, GLOBAL=YES\nE\n*END")
    material = LAMINA + "*EXPANSION, TYPE=ORTHO\n1e-3, 8e-3, 5e-3\n"
    text = strip(material, steps, thicknesses=(2, 2), axes="4, 3, 0, 0, 1, 0")
    _, _, vtu = solve(tmp_path, text, ranks=ranks)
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


FACES = {4: "012 013 123 023", 6: "012 345 0143 1254 2035", 8: "0123 4567 0154 1265 2376 3047",
         -3: "01 12 20", -4: "01 12 23 30"}  # by the number of corners, negative in 2D
CORNERS = {"C3D4": 4, "C3D10": 4, "C3D6": 6, "C3D15": 6, "3": -3, "6": -3, "4": -4, "8": -4, "8R": -4}


def surface(kind, mesh):
    """The nodes' positions, and each outer face's cell, number, nodes of that cell, and normal if it is flat."""
    nodes, cells = ([np.double(row.split(",")) for row in part.replace(",\n", ",").splitlines()[1:]]
                    for part in mesh.split("*")[1:3])
    x = {int(row[0]): row[1:] for row in nodes}
    corners = CORNERS.get(kind if "3D" in kind else kind[3:], 8)
    faces = [(int(cell), number, [int(node) for node in own], tuple(int(own[int(c)]) for c in face))
             for cell, *own in cells for number, face in enumerate(FACES[corners].split(), 1)]
    uses = Counter(frozenset(face[3]) for face in faces)
    outer = []
    for cell, number, own, face in (face for face in faces if uses[frozenset(face[3])] == 1):
        edges = [x[node] - x[face[0]] for node in face[1:]] + [[0, 0, 1]]
        normal = np.cross(*edges[:2])
        normal /= np.linalg.norm(normal) * np.sign(normal @ (x[face[0]] - np.mean([x[node] for node in own], axis=0)))
        outer.append((cell, number, own, normal if len(face) < 4 or abs(normal @ edges[2]) < 1e-12 else None))
    return x, outer


@pytest.mark.parametrize("kinds, ranks", [
    ("C3D4 C3D6 C3D8", 1), ("C3D10 C3D15 C3D20 C3D20R", 3),
    ("CPS3 CPS4 CPE3 CPE4 CAX3 CAX4", 3), ("CPS6 CPS8 CPS8R CPE6 CPE8 CPE8R CAX6 CAX8 CAX8R", 1)])
def test_patches(tmp_path, kinds, ranks):
    """A uniform heat flux, and then a uniform stress from tractions and a pressure, in a warped block of each kind.
    Cells with a face that is not flat are held, as is one end."""
    meshes, flux, heated, traction, moved, exact = [], [], [], [], [], {}
    for i, kind in enumerate(kinds.split()):
        meshes.append(block(kind, first_id=1 + 1000 * i))
        x, outer = surface(kind, meshes[-1])
        stress = np.array({"C3D": [[3, 1, -2], [1, -4, 5], [-2, 5, 6]], "CPS": [[3, 1, 0], [1, -4, 0], [0, 0, 0]],
                           "CPE": [[3, 1, 0], [1, -5, 0], [0, 0, -0.5]], "CAX": np.diag([3, -4, 3])}[kind[:3]])
        strain = (1.25 * stress - 0.25 * stress.trace() * np.eye(3)) / 1000
        slope = np.array([2 * (kind[:3] != "CAX"), 3, 5 * ("3D" in kind)])
        exact |= {node: np.r_[slope @ at, strain @ at, stress.flat[[0, 4, 8, 1, 5, 2]]] for node, at in x.items()}
        held = {node for node in x if x[node][0] == 1}
        for cell, number, own, normal in outer:
            if normal is None:
                held |= set(own)
                continue
            pull = stress @ normal + 7 * normal
            flux.append([cell, f"S{number}", f"{4 * slope @ normal:.13g}"])
            traction += [[cell, f"P{number}", 7],
                         [cell, f"TRVEC{number}", *(f"{value:.13g}" for value in (np.linalg.norm(pull), *pull))]]
        heated += [[node, 11, 11, f"{exact[node][0]:.13g}"] for node in held]
        moved += [[node, d, d, f"{exact[node][d]:.13g}"] for node in held for d in (1, 2, 3)]
    _, _, solid = solve(tmp_path, "".join([
        *meshes, "*MATERIAL, NAME=M\n*ELASTIC\n1000, 0.25\n*CONDUCTIVITY\n4\n",
        "*SOLID SECTION, ELSET=EALL, MATERIAL=M\n0.5\n*STEP\n*HEAT TRANSFER, STEADY STATE\n",
        card("*BOUNDARY", heated), card("*DFLUX", flux), "*END STEP\n*STEP\n*STATIC\n",
        card("*BOUNDARY", moved), card("*DLOAD", traction), "*END STEP\n"]), ranks=ranks)
    expected = np.array([exact[node] for node in solid.point_data["node_id"].flat])
    for field, part in zip(("temperature", "displacement", "stress"), np.hsplit(expected, [1, 4])):
        assert_close(solid.point_data[field].reshape(part.shape), part)


def test_loads_on_a_ring_of_linear_triangles(tmp_path):
    """A cylinder of radius 2 and height 1, which is held throughout: its supports take the loads' totals."""
    text = ("*NODE, NSET=ALL\n1, 0, 0\n2, 2, 0\n3, 2, 1\n4, 0, 1\n"
            "*ELEMENT, TYPE=CAX3, ELSET=A\n1, 1, 2, 3\n2, 3, 4, 1\n"
            f"*MATERIAL, NAME=M\n{ELASTIC}*DENSITY\n3\n*CONDUCTIVITY\n4\n*SOLID SECTION, ELSET=A, MATERIAL=M\n"
            "*STEP\n*HEAT TRANSFER, STEADY STATE\n*BOUNDARY\nALL, 11, 11, 10\n*CFLUX\n3, 11, 1\n*DFLUX\nA, BF, 7\n"
            "*FILM\n1, F2, 15, 6\n*END STEP\n*STEP\n*STATIC\n*BOUNDARY\nALL, 1, 2\n*CLOAD\n3, 2, 1\n"
            "*DLOAD\nA, GRAV, 5, 0, 1, 0\nA, CENTRIF, 9, 0, 0, 0, 0, 1, 0\n*END STEP\n")
    _, (heat, solid), _ = solve(tmp_path, text)
    assert_close(-heat["reactions"]["ALL"], 1 + 4 * np.pi * (7 + 6 * 5))
    assert_close(solid["reactions"]["ALL"], [-3 * 9 * 2 * np.pi * 8 / 3, -1 - 3 * 5 * 4 * np.pi, 0])


@pytest.mark.parametrize("by_flux", [False, True])
@pytest.mark.parametrize("low, high, ranks", [(1, 5, 1), (20, 1, 1), (1, 1000, 3)])
def test_conductivity_that_varies(tmp_path, low, high, ranks, by_flux):
    """Its integral over the temperature is linear in x."""
    flow = (low + high) / 2 * 100 / 6
    steps = HEAT.replace("RIGHT, 11, 11, 100", f"*DFLUX\n6, S2, {flow}") if by_flux else HEAT
    terminal, [step], vtu = solve(tmp_path, strip(f"*CONDUCTIVITY\n{low}, 0\n{high}, 100\n", steps), ranks=ranks)
    temperature = vtu.point_data["temperature"].ravel()
    assert_close(low * temperature + (high - low) * temperature ** 2 / 200, flow * vtu.points[:, 0], 1e-6)
    assert_close(step["reactions"]["LEFT"], -flow, 1e-6)
    assert "too coarse" not in terminal


SAPPHIRE = np.array([[20, 2], [110, 4], [2900, 10], [15700, 20], [20700, 30], [5200, 50], [960, 80], [450, 100],
                     [82, 200], [46, 300]])


def conducting_bar(cells, table, start, flux, kind="CPS8"):
    """Of unit length, with CPS8 cells or pairs of CPS6. Node 3 i + 1 is at (i / (2 cells), 0), and the next two are
    above it."""
    nodes = [[3 * i + j + 1, i / (2 * cells), j / (2 * cells)] for i in range(2 * cells + 1) for j in range(3)]
    elements = [[e + 1, *(6 * e + n for n in (1, 7, 9, 3, 4, 8, 6, 2))] for e in range(cells)]
    if kind == "CPS6":
        halves = (1, 7, 9, 4, 8, 5), (1, 9, 3, 5, 6, 2)
        elements = [[h * cells + e + 1, *(6 * e + n for n in halves[h])] for h in range(2) for e in range(cells)]
    return (card("*NODE, NSET=NALL", nodes) + card(f"*ELEMENT, TYPE={kind}, ELSET=EALL", elements) +
            card("*MATERIAL, NAME=M\n*CONDUCTIVITY", table.tolist()) + "*SOLID SECTION, ELSET=EALL, MATERIAL=M\n"
            f"*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, {start}\n*NSET, NSET=LEFT\n1, 2, 3\n*STEP\n"
            f"*HEAT TRANSFER, STEADY STATE\n*BOUNDARY\nLEFT, 11, 11, {start}\n*DFLUX\n{cells}, S2, {flux}\n*END STEP\n")


def kirchhoff(table):
    """Temperatures from 4, and the integral of the conductivity up to each, which in a bar is the flux times x."""
    degrees = np.linspace(4, 304, 3001)
    conductivity = np.interp(degrees, table[:, 1], table[:, 0])
    return degrees, np.r_[0, np.cumsum(np.diff(degrees) * (conductivity[1:] + conductivity[:-1]) / 2)]


@pytest.mark.parametrize("kind, cells, ranks, shift, at_corners, anywhere", [
    ("CPS8", 1, 1, 0, 2e-3, 0.03), ("CPS8", 10, 1, 0, 2e-3, 0.04), ("CPS8R", 10, 1, 0, 0.01, 0.02),
    ("CPS8", 40, 3, 1e4, 2e-3, 2e-3), ("CPS6", 20, 1, 0, 0.025, 0.025)])
def test_steep_conductivity(tmp_path, kind, cells, ranks, shift, at_corners, anywhere):
    """Points that miss the table's peak would agree with themselves at a thousand degrees and more. One mean for a
    whole cell would put its middle nodes far off."""
    degrees, integral = kirchhoff(SAPPHIRE)
    flux = np.interp(120, degrees, integral)
    terminal, [step], vtu = solve(tmp_path, conducting_bar(cells, SAPPHIRE + [0, shift], 4 + shift, flux, kind),
                                  "--rtol", "1e-8", ranks=ranks)
    x = vtu.points[:, 0]
    ends = np.isclose(x * cells, np.rint(x * cells))
    temperature, exact = vtu.point_data["temperature"].ravel() - shift, np.interp(flux * x, integral, degrees)
    assert_close(temperature[ends], exact[ends], at_corners)
    assert_close(temperature, exact, anywhere)
    assert step["reactions"]["LEFT"] == pytest.approx(-flux / cells, rel=1e-5)
    assert "too coarse for the conductivity of 'M'" in terminal


@pytest.mark.parametrize("ranks", [1, 2])
def test_heat_step_is_cut_back(tmp_path, ranks):
    """The table has two peaks, and the passes do not settle under the whole load at once."""
    table, flux = np.array([[7, 80], [306, 95], [90, 110], [16, 125], [11, 140], [156, 145], [2, 170]]), 9340
    terminal, [step], _ = solve(tmp_path, conducting_bar(4, table, 0, flux), ranks=ranks)
    degrees, integral = kirchhoff(table)
    assert "Cut back" in terminal
    assert_close(step["max_temperature"], np.interp(flux - 4 * 7, integral, degrees), 1e-3)
    assert step["reactions"]["LEFT"] == pytest.approx(-flux / 4, rel=1e-5)


@pytest.mark.parametrize("ranks", [1, 3])
def test_cell_that_spans_a_whole_table(tmp_path, ranks):
    line = failure(attempt(tmp_path, conducting_bar(3, SAPPHIRE, 4, 3e6), ranks=ranks), 2)
    assert re.search(r"too coarse .* of element 1; mesh finer", line)


def test_set_up_follows_a_modulus_that_varies(tmp_path):
    temperatures = [0, 50, 50, 200]
    steps = "".join(PULL.replace("*END", f"*TEMPERATURE\nNALL, {t}\n*END") for t in temperatures)
    terminal, steps, _ = solve(tmp_path, strip("*ELASTIC\n1000, 0, 0\n200, 0, 100\n", steps), "-log_view", ranks=2)
    assert terminal.count("shared with step 1") == 3
    assert_close([step["max_displacement"] for step in steps], 36 / np.array([1000, 600, 600, 200]))


def test_load_cases_that_restate_their_supports(tmp_path):
    """They share a set-up, also with skew supports, whatever the order."""
    supports = ["LEFT, 2\n1, 1\n", "1, 1\nLEFT, 2, 2, -0.5\n", "2, 2\n1, 1, 2\n"]
    steps = "".join(f"*STEP\n*STATIC, TIME RESET\n*BOUNDARY, OP=NEW\n{held}*CLOAD, OP=NEW\nRIGHT, 1, {force}\n"
                    "*END STEP\n" for force, held in enumerate(supports, 1))
    text = strip(ELASTIC, "*TRANSFORM, NSET=LEFT\n0, 1, 0, -1, 0, 0\n" + steps)
    terminal, steps, _ = solve(tmp_path, text, "-log_view", ranks=3)
    assert set_ups(terminal) == 1
    assert_close([step["max_displacement"] for step in steps], [0.012, 0.524, 0.036])


def test_frozen_supports(tmp_path):
    """One along a local axis takes over a load. A temperature stays as the last step of any kind left it."""
    steps = ("*TRANSFORM, NSET=RIGHT\n0, -1, 0, 1, 0, 0\n" + PULL.replace("RIGHT, 1", "RIGHT, 2") + HEAT +
             "*STEP\n*STATIC\n*BOUNDARY, FIXED\nRIGHT, 2\n*CLOAD\nRIGHT, 2, 1\n*TEMPERATURE\nRIGHT, 30\n*END STEP\n"
             "*STEP\n*HEAT TRANSFER, STEADY STATE\n*BOUNDARY, FIXED\nRIGHT, 11\n*END STEP\n")
    _, steps, _ = solve(tmp_path, strip(ELASTIC + "*CONDUCTIVITY\n4\n", steps), ranks=3)
    assert_close(steps[2]["max_displacement"], 36 / 1000)
    assert_close(steps[2]["reactions"]["RIGHT"], [4, 0, 0])
    assert_close(steps[3]["max_temperature"], 30)


COOLED = "*STEP\n*HEAT TRANSFER, STEADY STATE\n*CFLUX\nRIGHT, 11, 1\n*FILM\n1, F4, 20, {}\n*END STEP\n"
RINGS = ("CAX4", "CAX4"), ("", "")
WEIGHT = PULL.replace("*END", "*DLOAD\nB, GRAV, 1, 1, 0, 0\n*END")
FAULTS = {
    "indefinite stiffness": (strip(LAMINA.replace("0.4", "1.4"), PULL), r"inp:\d+: .*(definite|stable)"),
    "indefinite conductivity": (strip("*CONDUCTIVITY, TYPE=ANISO\n1, 1, 1, 2, 0, 0\n", HEAT), r"inp:\d+: .*definite"),
    "incompressible when hot": (strip("*ELASTIC\n9, 0.3, 0\n9, 0.6, 99\n", PULL), r"inp:\d+: the Poisson ratio"),
    "fibres out of the plane": (strip(LAMINA, PULL, axes="1, 0, 1, 0, 1, 0"), r"inp:\d+: .*out of the plane"),
    "negative radius": (strip(ELASTIC, PULL, *RINGS, start=-1), r"inp:\d+: .*negative radius"),
    "no elastic constants": (strip("*CONDUCTIVITY\n4\n", PULL), r"inp:\d+: .*elastic constants for 'M'"),
    "no conductivity": (strip(ELASTIC, HEAT), r"inp:\d+: .*conductivity for 'M'"),
    "film without a coefficient": (strip("*CONDUCTIVITY\n4\n", COOLED.format(0)), "not held"),
    "film on the axis": (strip("*CONDUCTIVITY\n4\n", COOLED.format(5), *RINGS), "not held"),
    "ring that can slide": (strip(ELASTIC, PULL.replace("1, 2\n", ""), *RINGS), "not held.*along y"),
    "loose sheet beside a ring": (block("CAX4") + block("CPS4", first_id=101) + f"*MATERIAL, NAME=M\n{ELASTIC}"
                                  "*SOLID SECTION, ELSET=EALL, MATERIAL=M\n*STEP\n*STATIC\n*BOUNDARY\nFIX, 2\n"
                                  "*END STEP\n", r"not held: .*element 1\d\d can move along x"),
    "no density": (strip(ELASTIC, WEIGHT), r"inp:\d+: .*density for 'M'"),
}


@pytest.mark.parametrize("name, ranks", [(name, 1) for name in FAULTS] +
                         [(name, 3) for name in ("fibres out of the plane", "negative radius", "film on the axis")])
def test_refusal(tmp_path, name, ranks):
    text, cause = FAULTS[name]
    assert re.search(cause, failure(attempt(tmp_path, text, ranks=ranks), 2))
