"""cofem-ccx, called as pre-processors call CalculiX."""
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import COFEM, assert_close
from parts import NU, E, Parts, at, static
from tables import read_frd

LAUNCHER = Path(COFEM).with_name("cofem-ccx")
DECK = Parts().add("A", "C3D8", [0, 0, 0], [3, 1, 1],
                   [3, 1, 1]).nset("ROOT", at(0, 0)).deck() + "*BOUNDARY\nROOT, 1, 3\n" + static(
    "*DLOAD\nEALL, GRAV, 1, 0, 0, -1\n*NODE FILE\nU\n")
SHELL = DECK.replace("*MATERIAL",
                     "*ELEMENT, TYPE=S4, ELSET=SKIN\n9, 1, 2, 3, 4\n*SHELL SECTION, ELSET=SKIN, MATERIAL=STEEL\n0.1\n"
                     "*MATERIAL")


def launch(folder, *words, program=LAUNCHER, **variables):
    done = subprocess.run([program, *words], cwd=folder, env=os.environ | {"COFEM_CCX": os.environ["CCX"]} | variables,
                          capture_output=True, text=True, timeout=200)
    assert done.stderr == ""
    return done


def test_it_introduces_itself(tmp_path):
    assert "CalculiX" in launch(tmp_path).stdout
    assert re.search(r"(\d+).(\d+)", launch(tmp_path, "-v").stdout).groups() == ("2", "20")


@pytest.mark.parametrize("words, ranks", [(("-i ", "my job"), 1), (("-i", "{}/my job"), 3), (("my job",), 1)])
def test_the_files_of_calculix(tmp_path, words, ranks):
    (tmp_path / "my job.inp").write_text(DECK)
    (tmp_path / "my job.json").write_text("the user's")
    done = launch(tmp_path, *(word.format(tmp_path) for word in words), OMP_NUM_THREADS=str(ranks),
                  COFEM_BACKEND=os.environ["COFEM_EMULATED_BACKEND"])
    assert done.returncode == 0 and "*ERROR" not in done.stdout and f"on {ranks} rank" in done.stdout
    assert {path.name[7:] for path in tmp_path.iterdir()} == {"inp", "frd", "dat", "sta", "cvg", "json", "cofem.json"}
    assert json.loads((tmp_path / "my job.cofem.json").read_text())["backend"] != "cpu"
    (tmp_path / "theirs.inp").write_text(DECK)
    subprocess.run([os.environ["CCX"], "theirs"], cwd=tmp_path, check=True, capture_output=True)
    assert_close(*(read_frd(tmp_path / f"{job}.frd").values("DISP")[0] for job in ("my job", "theirs")), 2e-5)
    assert (tmp_path / "my job.sta").read_text() == (tmp_path / "theirs.sta").read_text()
    assert (tmp_path / "my job.cvg").read_text().startswith((tmp_path / "theirs.cvg").read_text())


@pytest.mark.parametrize("ranks", ["1", "2"])
def test_shells_go_to_calculix(tmp_path, ranks):
    (tmp_path / "job.inp").write_text(SHELL)
    done = launch(tmp_path, "-i", "job", OMP_NUM_THREADS=ranks)
    assert done.returncode == 0 and "not supported: *SHELL SECTION" in done.stdout and "goes to CalculiX" in done.stdout
    assert "CalculiX" in (tmp_path / "job.frd").read_text()


def test_a_link_named_ccx_does_not_call_itself(tmp_path):
    (tmp_path / "job.inp").write_text(SHELL)
    (tmp_path / "ccx").symlink_to(LAUNCHER)
    done = launch(tmp_path, "job", program=tmp_path / "ccx", COFEM_CCX=str(tmp_path / "ccx"))
    assert done.returncode == 201 and " *ERROR" in done.stdout and "there is no ccx" in done.stdout


@pytest.mark.parametrize("text, words", [
    (DECK.replace("*DLOAD", "*DLAOD"), "*DLAOD"), (SHELL.replace("*DLOAD", "*DLOAD, AMPLITDUE=A"), "AMPLITDUE"),
    (DECK.replace("GRAV", "GRAF"), "GRAF"), (DECK.replace("ROOT, 1, 3", "ROOT, 1"), "not held"),
    (DECK.replace("*SOLID SECTION, ELSET=EALL", "*ELSET, ELSET=TWO\n1, 3\n*SOLID SECTION, ELSET=TWO"),
     " *ERROR in calinput: no material was assigned\n        to element 2\n"),
    (DECK.replace("\n1, 1, 2, 3, 4, 5, 6, 7, 8", "\n1, 5, 6, 7, 8, 1, 2, 3, 4"),
     " *ERROR in e_c3d: nonpositive jacobian\n        determinant in element 1\n"),
], ids=["keyword", "parameter", "label", "supports", "material", "jacobian"])
def test_a_faulty_deck_does_not(tmp_path, text, words):
    (tmp_path / "job.inp").write_text(text)
    (tmp_path / "job.frd").write_text("an earlier result")
    done = launch(tmp_path, "-i", "job")
    assert done.returncode == 201 and " *ERROR" in done.stdout and words in done.stdout
    assert "goes to CalculiX" not in done.stdout and not (tmp_path / "job.frd").exists()


@pytest.mark.parametrize("ranks", ["1", "2"])
def test_a_free_body_with_balanced_loads(tmp_path, ranks):
    parts = Parts().add("A", "C3D10", [-2, -1, -1], [2, 1, 1], [3, 2, 2]).surface("ENDS", lambda x, y, z: abs(x) == 2)
    (tmp_path / "job.inp").write_text(parts.deck() + static("*DSLOAD\nENDS, P, -5\n") +
                                      "*STEP\n*FREQUENCY\n8, 1e-12\n*END STEP\n")
    done = launch(tmp_path, "job", OMP_NUM_THREADS=ranks)
    assert done.returncode == 0 and "is not held against all rigid motions" in done.stdout
    frd = read_frd(tmp_path / "job.frd")
    assert_close(frd.values("DISP")[0], np.array(frd.tables[0][1]) * [5, -5 * NU, -5 * NU] / E, 2e-5)
    assert len(frd.values("DISP")) == 1 + 2
