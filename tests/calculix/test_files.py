"""The .frd and .dat files against CalculiX's own: every character of the layout, and the values."""
import os
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from blocks import block
from harness import COFEM, assert_close, failure, run
from tables import read_dat, read_frd

MATERIALS = """*MATERIAL, NAME=Soft
*ELASTIC
70000, {poisson}
*EXPANSION
2e-5
*CONDUCTIVITY
200
*MATERIAL, NAME=Hard
*ELASTIC
210000, {poisson}
*EXPANSION
1e-5
*CONDUCTIVITY
50
*SOLID SECTION, ELSET=NEAR, MATERIAL=Hard{orientation}
{thickness}*SOLID SECTION, ELSET=FAR, MATERIAL=Soft
{thickness}*INITIAL CONDITIONS, TYPE=TEMPERATURE
NALL, 0
"""
STATIC = """*STEP
*STATIC
*BOUNDARY
FIX, 1, {directions}
*CLOAD
TIP, 1, 3
TIP, 2, -1
*NODE FILE{axes}
U, RF
*EL FILE{axes}
S, E, NOE
*NODE PRINT, NSET=TIP
U
*NODE PRINT, NSET=Fix, TOTALS=YES
RF
*EL PRINT, ELSET=EALL
S, E
{more}*END STEP
"""
HEAT_THEN_STATIC = """*STEP
*HEAT TRANSFER, STEADY STATE
0.25, 0.25
*BOUNDARY
FIX, 11, 11, 20
*CFLUX
TIP, 11, 100
*NODE FILE
NT, RFL
*EL FILE
HFL
*NODE PRINT, NSET=FIX, TOTALS=YES
NT, RFL
*EL PRINT, ELSET=EALL
HFL
*END STEP
*STEP
*STATIC
12345.5, 12345.5
*BOUNDARY
FIX, 1, {directions}
*NODE FILE
U, NT
*EL FILE
S, E, ME, NOE
*NODE PRINT, NSET=TIP
NT, U
*EL PRINT, ELSET=FAR
ME, S
*END STEP
"""


def deck(kind, steps=STATIC, model="", orientation="", poisson=0.3, axes="", more="", **mesh):
    solid = "3D" in kind
    thickness = "" if solid or kind.startswith("CAX") else "0.5\n"
    return (block(kind, **mesh) + model +
            MATERIALS.format(poisson=poisson, orientation=orientation, thickness=thickness) +
            steps.format(directions=3 if solid else 2, axes=axes, more=more))


def solve(folder, text, ranks=1):
    (folder / "job.inp").write_text(text, encoding="utf-8")
    done = run("solve", folder / "job.inp", "--output", folder / "ours", "--rtol", "1e-11", ranks=ranks)
    assert done.returncode == 0, done.stderr
    return read_frd(folder / "ours/job.frd"), read_dat(folder / "ours/job.dat")


def assert_like_calculix(folder, text, ranks=1, tolerance=2e-6, unlike=()):
    """CalculiX extrapolates to the nodes with weights of three to five digits."""
    ours = solve(folder, text, ranks)
    subprocess.run([os.environ["CCX"], "job"], cwd=folder, env={"OMP_NUM_THREADS": "1"}, check=True,
                   stdout=subprocess.DEVNULL)
    theirs = read_frd(folder / "job.frd"), read_dat(folder / "job.dat")
    for got, expected, digits in zip(ours, theirs, (2e-5, 2e-6)):
        assert got.text == expected.text
        assert len(expected.tables) > 2
        for (title, rows), (_, expected_rows) in zip(got.tables, expected.tables):
            extrapolated = title in ("STRESS", "TOSTRAIN", "MESTRAIN", "FLUX")
            if not title.startswith(unlike):
                assert_close(rows, expected_rows, max(tolerance, digits, 1e-3 * extrapolated))
    return ours, theirs


@pytest.mark.parametrize("kind", ["C3D4", "C3D10", "C3D8", "C3D20", "C3D20R", "C3D15", "CPE3", "CPE4", "CPE6", "CPE8",
                                  "CPE8R"])
def test_elements(tmp_path, kind):
    assert_like_calculix(tmp_path, "*HEADING\nA block\n" + deck(kind))


def test_linear_wedges(tmp_path):
    """CalculiX's nodal values for these are wrong."""
    assert_like_calculix(tmp_path, deck("C3D6"), unlike=("STRESS", "TOSTRAIN"))


def test_plane_stress(tmp_path):
    """CalculiX's layer of solids is in plane stress only if it does not contract."""
    assert_like_calculix(tmp_path, deck("CPS8", poisson=0))


def test_ring(tmp_path):
    """Its forces are those on two degrees in the .dat file, and on the whole ring in the .frd file. CalculiX's
    radial ones include a part of the hoop forces on the segment's faces, even at free nodes."""
    ours, theirs = assert_like_calculix(tmp_path, deck("CAX8R"), tolerance=1e-2, unlike=("FORC", " forces", " total"))
    for got, expected, title in zip(ours, theirs, ("FORC", " forces")):
        assert_close(got.values(title)[0][:, 1], expected.values(title)[0][:, 1], 2e-3)


def test_heated_ring(tmp_path):
    """Its heat flows are those through two degrees in both files."""
    assert_like_calculix(tmp_path, deck("CAX4", HEAT_THEN_STATIC), ranks=2, tolerance=1e-2)


def test_heat_then_static_on_one_and_three_ranks(tmp_path):
    text = deck("C3D10", HEAT_THEN_STATIC)
    on_one, _ = assert_like_calculix(tmp_path, text)
    for got, expected, last_digit in zip(solve(tmp_path, text, ranks=3), on_one, (1e-5, 1e-6)):
        assert got.text == expected.text
        for table, expected_table in zip(got.values(""), expected.values("")):
            assert_close(table, expected_table, last_digit)


def test_requests_last_until_they_are_replaced(tmp_path):
    changes = ["*CLOAD\nTIP, 1, 7\n", "*NODE FILE\nU\n*NODE PRINT, NSET=FIX\nU\n",
               "*EL FILE\nE\n*EL PRINT, ELSET=NEAR\nE\n", "*EL FILE\n*NODE PRINT, NSET=FIX\n"]
    steps = STATIC + "".join(f"*STEP\n*STATIC\n{change}*END STEP\n" for change in changes)
    assert_like_calculix(tmp_path, deck("C3D8", steps))


def test_no_temperatures_are_made_up(tmp_path):
    text = deck("C3D8", more="*NODE FILE\nNT\n*NODE PRINT, NSET=TIP\nNT\n")
    assert_like_calculix(tmp_path, text.replace("*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 0\n", ""), ranks=2)


@pytest.mark.parametrize("axes, ranks", [("", 1), (", GLOBAL=NO", 3)])
def test_local_axes(tmp_path, axes, ranks):
    model = ("*TRANSFORM, NSET=TIP, TYPE=C\n0, 0, 0, 1, 2, 9\n*TRANSFORM, NSET=FIX\n1, 1, 0, -1, 1, 1\n"
             "*ORIENTATION, NAME=Wound, SYSTEM=CYLINDRICAL\n0, 0, 0, 0, 1, 3\n")
    more = ("*NODE PRINT, NSET=TIP, GLOBAL=YES\nU\n*NODE PRINT, NSET=TIP, TOTALS=ONLY\nRF\n"
            "*EL PRINT, ELSET=NEAR, GLOBAL=YES\nS\n")
    text = deck("C3D20R", model=model, orientation=", ORIENTATION=Wound", axes=axes, more=more)
    assert_like_calculix(tmp_path, text, ranks)


def test_nodes_in_no_element(tmp_path):
    model = ("*NODE, NSET=LOOSE\n901, 5, 1, 1\n902, 0, 0, 0\n903, 9, 9, 9\n"
             "*RIGID BODY, NSET=TIP, REF NODE=901, ROT NODE=902\n")
    more = "*BOUNDARY\n901, 3, 3, 1e-3\n*CLOAD\n902, 1, 40\n*NODE PRINT, NSET=LOOSE, TOTALS=YES\nU, RF\n"
    text = deck("C3D8", STATIC.replace("TIP, 1,", "901, 1,").replace("TIP, 2,", "901, 2,"), model, more=more)
    assert_like_calculix(tmp_path, text, ranks=2)


def test_more_ranks_than_cells(tmp_path):
    assert_like_calculix(tmp_path, deck("C3D8", bricks=(2, 1, 1)), ranks=3)


def test_long_ids_and_exponents_keep_their_columns(tmp_path):
    plain = solve(tmp_path, deck("C3D8"))
    extreme = solve(tmp_path, deck("C3D8", first_id=2147483000).replace("0000, 0.3", "0000e110, 0.3"))
    for got, expected, title in zip(extreme, plain, ("DISP", "displacements")):
        assert list(map(len, got.text)) == list(map(len, expected.text))
        assert_close(got.values(title), np.multiply(expected.values(title), 1e-110), 1e-4)
        assert min(int(line[3:13]) for line in extreme[0].text if line.startswith(" -1")) >= 2147483000


def test_text_stays_in_its_line(tmp_path):
    frd, _ = solve(tmp_path, "*HEADING\nTräger %s\t" + "é" * 99 + "\nMaterial test\n" + deck("C3D8"))
    assert frd.text[1:3] == ["    1UTr?ger %s " + "?" * 56, "    1U Material test".ljust(72)]


def test_times_rise(tmp_path):
    settings = ["TIME RESET", "TIME RESET", "", "TIME RESET", "TOTAL TIME AT START=-5"]
    frd, _ = solve(tmp_path, deck("C3D8", STATIC.replace("*STATIC", "*STATIC, TIME RESET") +
                                  "".join(f"*STEP\n*STATIC, {setting}\n*END STEP\n" for setting in settings)))
    listed = ElementTree.parse(tmp_path / "ours/job.pvd").iter("DataSet")
    for times in ([float(line[12:24]) for line in frd.text if line.startswith("  100CL")][::4],
                  [float(step.get("timestep")) for step in listed]):
        assert_close(times, [0, 0, 0, 1, 1, 1])
        assert min(np.diff([0, *times])) > 0


@pytest.mark.parametrize("victim, ranks", [(".frd", 1), (".dat", 1), (".frd", 2)])
def test_full_disk(tmp_path, victim, ranks):
    solve(tmp_path, deck("C3D4"))
    before = {path: path.read_bytes() for path in (tmp_path / "ours").iterdir()}
    (tmp_path / "job.inp").write_text(deck("C3D20", HEAT_THEN_STATIC))
    launcher = ["env", f"LD_PRELOAD={os.environ['COFEM_FULL_DISK']}", f"FULL_DISK_FOR={victim}"]
    done = run("solve", tmp_path / "job.inp", "--output", tmp_path / "ours", ranks=ranks, launcher=launcher)
    assert f"job{victim}: No space left" in failure(done, 1)
    assert {path: path.read_bytes() for path in (tmp_path / "ours").iterdir()} == before


def test_a_later_step_that_fails_leaves_nothing(tmp_path):
    (tmp_path / "job.inp").write_text(deck("C3D8", STATIC + "*STEP\n*STATIC\n*BOUNDARY, OP=NEW\nFIX, 1\n*END STEP\n"))
    assert "not held" in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path / "ours"), 2)
    assert not list((tmp_path / "ours").iterdir())


def run_until_second_step(folder, *launcher):
    """It cannot finish until its output is read, which is longer than the pipe."""
    (folder / "job.inp").write_text(deck("C3D8", STATIC + 40 * "*STEP\n*STATIC\n*END STEP\n"))
    process = subprocess.Popen([*launcher, COFEM, "solve", "job.inp", "--output", "ours"], cwd=folder, bufsize=0,
                               stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, pipesize=4096)
    assert any(line.startswith(b"Step       2") for line in process.stdout)
    assert list((folder / "ours").iterdir())
    return process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
def test_a_signal_leaves_nothing(tmp_path, number):
    with run_until_second_step(tmp_path, "env", "--default-signal") as process:
        process.send_signal(number)
        assert process.wait() == -number
    assert not list((tmp_path / "ours").iterdir())


def test_nohup(tmp_path):
    with run_until_second_step(tmp_path, "nohup") as process:
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 0
    assert len(read_frd(tmp_path / "ours/job.frd").values("DISP")) == 41
