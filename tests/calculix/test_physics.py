"""Every kind of listed load and material against CalculiX, node by node, on warped meshes of each element."""
import os
import random
import re
import subprocess

import numpy as np
import pytest
from blocks import block, card
from harness import assert_close, run
from tables import read_dat, read_frd

SOFT = "*ELASTIC\n70000, 0.25\n*EXPANSION\n2e-5\n*CONDUCTIVITY\n200\n*DENSITY\n3\n"
HARD = {
    "isotropic": "*ELASTIC\n210000, 0.3\n*EXPANSION\n1e-5\n*CONDUCTIVITY\n50\n*DENSITY\n8\n",
    "tabled": """*ELASTIC
210000, 0.3, 20
190000, 0.32, 50
120000, 0.36, 90
*EXPANSION, ZERO=-15
1e-5, 0
1.4e-5, 60
1.5e-5, 200
*CONDUCTIVITY
50
*DENSITY
8, 0
6, 100
""",
    "orthotropic": """*ELASTIC, TYPE=ENGINEERING CONSTANTS
150000, 40000, 20000, 0.3, 0.2, 0.35, 9000, 7000
5000
*EXPANSION, TYPE=ORTHO
1e-5, 3e-5, 2e-5
*CONDUCTIVITY, TYPE=ORTHO
90, 20, 40
*DENSITY
8
""",
    "anisotropic": """*ELASTIC, TYPE=ANISO
150000, 21000, 90000, 17000, 13000, 70000, 1100, -2300
3700, 31000, 4100, 1900, -2900, 1300, 27000, -1700
3100, 2100, -1500, 2500, 23000
*EXPANSION, TYPE=ANISO
1e-5, 3e-5, 2e-5, 4e-6, -6e-6, 8e-6
*CONDUCTIVITY, TYPE=ANISO
90, 30, 40, 4, -7, 11
*DENSITY
8
""",
}
AXES = {"": "1, 0, 0, 0, 1, 0", "turned": "3, 1, 0, -1, 2, 0", "tilted": "3, 1, 2, -1, 2, 1",
        "wound": "0, -1, 0, 0.2, 0, 3"}
FACES = {"C3D4": 4, "C3D10": 4, "C3D6": 5, "C3D15": 5, "C3D8": 6, "C3D20": 6, "C3D20R": 6}
EXTRAPOLATED = ("STRESS", "TOSTRAIN", "MESTRAIN", "FLUX")


def ids(mesh, keyword):
    rows = re.search(rf"\*{keyword},.*\n([^*]*)", mesh)[1].replace(",\n", ",").splitlines()
    return [int(row.split(",")[0]) for row in rows]


def deck(kind, hard="isotropic", axes=""):
    """A step of heat, one of mechanical loads that takes its result, and one with temperatures of its own.

    Heat comes first, since CalculiX applies films and fluxes to faces that earlier steps have displaced.
    """
    chance = random.Random(2).randint
    mesh = block(kind)
    nodes, cells = ids(mesh, "NODE"), ids(mesh, "ELEMENT")
    faces = FACES.get(kind, 3 if kind[3] in "36" else 4)
    sides = [(cell, 1 + i % faces) for i, cell in enumerate(cells)]
    thickness = "0.5\n" if kind.startswith("CP") else ""
    spin = {"C3": "1, 2, 0, 0.6, 0, 0.8", "CP": "1, 2, 0, 0, 0, 1", "CA": "0, 0, 0, 0, 1, 0"}[kind[:2]]
    solid_output = "*NODE FILE\nU, RF\n*EL FILE\nS, E, ME, NOE\n*EL PRINT, ELSET=EALL, GLOBAL=YES\nS\n*END STEP\n"
    return "".join([
        mesh, f"*MATERIAL, NAME=SOFT\n{SOFT}*MATERIAL, NAME=HARD\n{HARD[hard]}",
        f"*ORIENTATION, NAME=AXES{', SYSTEM=CYLINDRICAL' * (axes == 'wound')}\n{AXES[axes]}\n",
        f"*SOLID SECTION, ELSET=NEAR, MATERIAL=HARD, ORIENTATION=AXES\n{thickness}",
        f"*SOLID SECTION, ELSET=FAR, MATERIAL=SOFT\n{thickness}",
        card("*INITIAL CONDITIONS, TYPE=TEMPERATURE", [[node, chance(15, 30)] for node in nodes]),
        "*STEP\n*HEAT TRANSFER, STEADY STATE\n*BOUNDARY\nFIX, 11, 11, 40\n*CFLUX\nTIP, 11, 30\n",
        card("*DFLUX", [[cell, f"S{face}", chance(-900, 900)] for cell, face in sides[::2]]), "FAR, BF, 200\n",
        card("*FILM", [[cell, f"F{face}", chance(0, 100), chance(9, 90)] for cell, face in sides[1::2]]),
        "*NODE FILE\nNT, RFL\n*EL FILE\nHFL, NOE\n*EL PRINT, ELSET=EALL, GLOBAL=YES\nHFL\n*END STEP\n",
        f"*STEP\n*STATIC\n*BOUNDARY\nFIX, 1, {3 if kind in FACES else 2}\n*CLOAD\nTIP, 2, 3\n",
        card("*DLOAD", [[cell, f"P{face}", chance(-90, 90)] for cell, face in sides]),
        f"EALL, GRAV, 2, 0, -1, 0\nNEAR, CENTRIF, 4, {spin}\n", solid_output,
        "*STEP\n*STATIC\n", card("*TEMPERATURE", [[node, chance(0, 100)] for node in nodes]), solid_output])


def solve_both(folder, text, ranks):
    """Yields each table's title, our values and CalculiX's."""
    (folder / "job.inp").write_text(text)
    done = run("solve", folder / "job.inp", "--output", folder / "ours", "--rtol", "1e-11", ranks=ranks)
    assert done.returncode == 0, done.stderr
    subprocess.run([os.environ["CCX"], "job"], cwd=folder, env={"OMP_NUM_THREADS": "1"}, check=True,
                   stdout=subprocess.DEVNULL)
    for read, name in (read_frd, "job.frd"), (read_dat, "job.dat"):
        ours, theirs = read(folder / "ours" / name).tables, read(folder / name).tables
        assert len(theirs) >= 3 and [title for title, _ in ours] == [title for title, _ in theirs]
        yield from ((title, got, expected) for (title, got), (_, expected) in zip(ours, theirs))


@pytest.mark.parametrize("kind, material, axes, ranks", [
    *((kind, "isotropic", "", 1) for kind in [*FACES, "CPE3", "CPE4", "CPE6", "CPE8", "CPE8R"]),
    ("C3D8", "tabled", "", 1), ("C3D20", "tabled", "", 3), ("C3D10", "tabled", "", 1),
    ("C3D20R", "orthotropic", "wound", 3), ("C3D15", "orthotropic", "tilted", 1), ("C3D10", "anisotropic", "tilted", 2),
    ("CPE8", "orthotropic", "turned", 3),
])
def test_solids_and_plane_strain(tmp_path, kind, material, axes, ranks):
    """CalculiX's nodal values of C3D6 are wrong, and so is the RFL that it files for plane elements."""
    unlike = EXTRAPOLATED if kind == "C3D6" else () if kind in FACES else ("RFL",)
    for title, got, expected in solve_both(tmp_path, deck(kind, material, axes), ranks):
        if title not in unlike:
            assert_close(got, expected, 1e-4 if title in EXTRAPOLATED else 1e-5)


@pytest.mark.parametrize("kind, material, axes, ranks", [
    ("CAX4", "isotropic", "", 1), ("CAX6", "tabled", "", 1), ("CAX8", "orthotropic", "turned", 3),
    ("CAX8R", "isotropic", "", 1),
])
def test_rings(tmp_path, kind, material, axes, ranks):
    """CalculiX solves a sector of two degrees. Its points lie off the plane, and its radial RF lacks the hoop force."""
    for title, got, expected in solve_both(tmp_path, deck(kind, material, axes), ranks):
        if title in ("DISP", "NDTEMP", "STRESS", "TOSTRAIN", "MESTRAIN"):
            assert_close(got, expected, 1e-3)
        if title == "FORC":
            assert_close(np.array(got)[:, 1], np.array(expected)[:, 1], 1e-3)
