"""benchmarks/compare at its small size, on stored results, and with made-up programs."""
import importlib.util
import json
import os
import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from common.process import resident_bytes, run_limited
from common.tutorials import installed_sources
from comparison.command import main
from comparison.page import BEGIN, END
from comparison.peers import CHOLESKY, Setting
from comparison.problems import PROBLEMS, Problem, against, fenicsx
from comparison.race import Fault, race
from comparison.results import Record, Run

STORED = Path(__file__).with_name("results_format_1.json")
LIBCEED_RUNS = Path(os.environ["COFEM"]).with_name("benchmark-ceed").exists()
needs_tutorials = pytest.mark.skipif(not installed_sources().is_dir(), reason="PETSc's tutorials are not installed")
needs_fenicsx = pytest.mark.skipif(not importlib.util.find_spec("dolfinx") or "COFEM_SANITIZER" in os.environ,
                                   reason="dolfinx is not installed, or would load the sanitizer too late")
needs_ccx = pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX is not installed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("compare")


def compare(folder, problems, *words, ranks=1):
    status = main(["--small", "--build", str(Path(os.environ["COFEM"]).parent), "--output", str(folder), "--ranks",
                   str(ranks), "--only", *problems.split(), *words])
    return status, json.loads((folder / "results.json").read_text())["records"]


@pytest.mark.parametrize("problem, ranks, unknowns, peers", [
    ("beam", 2, 3 * (51 * 8 + 50 * 4), {"GAMG", "BoomerAMG", "MUMPS", "libCEED"}),
    ("poisson", 1, 13 ** 3, {"GAMG", "BoomerAMG", "MUMPS"}),
    pytest.param("ex56", 1, 3 * 8 ** 3, {"GAMG", "BoomerAMG", "MUMPS"}, marks=needs_tutorials),
])
def test_the_peers_agree(folder, monkeypatch, problem, ranks, unknowns, peers):
    monkeypatch.setattr("comparison.race.NEVER_BEFORE_SECONDS", 500)
    status, records = compare(folder, problem, ranks=ranks)
    ours, *theirs = records[problem]["runs"]
    assert (status, ours["unknowns"]) == (0, unknowns)
    assert {run["solver"] for run in theirs} == peers
    theirs = [run for run in theirs if run["solver"] != "libCEED" or LIBCEED_RUNS]
    assert all(run["outcome"] == "solved" and 0 < run["difference"] < 1e-6 for run in theirs), theirs


@needs_fenicsx
def test_fenicsx_agrees_with_a_direct_solver(folder, monkeypatch):
    monkeypatch.setitem(PROBLEMS, "p2-modes", Problem("", against(fenicsx(1, "-components", 3, "-modes"), [CHOLESKY])))
    status, records = compare(folder, "p2-modes")
    assert status == 0 and 0 < records["p2-modes"]["runs"][1]["difference"] < 1e-6


@needs_tutorials
def test_a_second_set_up_is_of_the_same_unknowns(folder):
    status, records = compare(folder, "reuse")
    [run] = records["reuse"]["runs"]
    assert (status, run["unknowns"]) == (0, 3 * 8 ** 3) and run["again"] > 0


@pytest.mark.parametrize("problem", ["membrane", pytest.param("ex45", marks=needs_tutorials),
                                     pytest.param("deck", marks=needs_ccx)])
def test_a_wrong_answer_is_caught(folder, problem, capsys):
    status, records = compare(folder, problem, "--", "-ksp_rtol", "0.3")
    assert (status, records[problem]["runs"][-1]["outcome"]) == (1, "differs")
    assert f"compare: {problem}: the answers of cofem and" in capsys.readouterr().err
    assert "does not count**: the answers" in (folder / "comparison.md").read_text()


def test_a_later_call_keeps_the_earlier_results(tmp_path):
    assert compare(tmp_path, "products")[0] == 0
    status, records = compare(tmp_path, "memory", "--", "-no_such_option")
    assert (status, list(records)) == (1, ["memory", "products"])
    assert "PETSc did not use -no_such_option" in records["memory"]["fault"]
    assert "memory's bandwidth | 80% | not measured" in (tmp_path / "comparison.md").read_text()


def test_stored_results_go_between_the_markers(tmp_path):
    shutil.copy(STORED, tmp_path / "results.json")
    page = tmp_path / "page.md"
    page.write_text(f"above\n{BEGIN}\noutdated\n{END}\nbelow\n")
    assert main(["--stored", "--output", str(tmp_path), "--page", str(page)]) == 0
    text = page.read_text()
    assert text.startswith(f"above\n{BEGIN}\n") and text.endswith(f"\n{END}\nbelow\n") and "outdated" not in text
    assert (tmp_path / "images" / "comparison.png").read_bytes().startswith(b"\x89PNG")
    runs = (tmp_path / "comparison.md").read_text()
    assert "| Solver |" not in text and "| Target |" not in runs
    for part in ["| Made-up bracket | 1000000 | 2 | 2.00 | 30.0 | over 60.0 | over 12 GiB | **15×** |",
                 "| Made-up channel | 300000 | 2 | 4.00 |  |  | 1.00 | **0.25×** |",
                 "| cofem | multigrid | 15 | 0.25 | 0.75 | 1.00 | 2.00 | 0.50 |  |",
                 r"| BoomerAMG | broken: a \| b c |", "(10.0, inexact)", "another machine: Products.",
                 "| 20× | 15.0× | **no** |", "| at most 400 | 350 | yes |", "| 8× | not measured |",
                 "| at most 0.50 | 0.25 | yes |", "| 15× | 16.0× | yes |", "| 80% | 75% | **no** |",
                 "| at most +25% | +30% | **no** |", "| at most +25% | -10% | yes |"]:
        assert part in text + runs


@pytest.mark.parametrize("results, words, message", [
    ('{"format": 2}', ["--stored"], "has format 2"),
    ("[", ["--stored"], "is damaged"),
    (STORED.read_text(), ["--small"], "results of the other size"),
    (STORED.read_text(), ["--page", __file__], "needs the line"),
], ids=["format", "damaged", "size", "page"])
def test_bad_calls_are_refused(tmp_path, capsys, results, words, message):
    (tmp_path / "results.json").write_text(results)
    assert main(["--output", str(tmp_path), *words]) == 2
    assert message in capsys.readouterr().err


class MadeUp:
    """A setting's options are its seconds and its answer. Each process takes one second more."""
    tolerance, bench = 1e-6, SimpleNamespace(small=False)

    def run(self, setting, seconds=900):
        need, answer = map(float, (setting.options or "1 1").split())
        if need + 1 > seconds:
            return Run(setting.solver, outcome="stopped", seconds=seconds), None
        return Run(setting.solver, seconds=need, process_seconds=need + 1), np.array([answer])


def made_up_race(*settings):
    record = Record("", "", 1, "", "")
    race(MadeUp(), [Setting(solver, "", options) for solver, options in settings], record, lambda run: None)
    return record


def test_slower_settings_are_stopped_and_short_winners_repeated():
    record = made_up_race(("A", "19 1"), ("A", "30 1"), ("B", "50 1"), ("B", "5 1"), ("C", "7 1"))
    assert [(run.outcome, run.seconds, len(run.repeats)) for run in record.runs] == [
        ("solved", 1, 3), ("solved", 19, 1), ("stopped", 21, 0), ("stopped", 29, 0), ("solved", 5, 2),
        ("solved", 7, 2)]
    assert record.lead == 5


@pytest.mark.parametrize("options, message", [("1 nan", "differ"), ("1 1.00001", "differ"), ("1000 1", "no peer")])
def test_an_unchecked_answer_is_a_fault(options, message):
    with pytest.raises(Fault, match=message):
        made_up_race(("A", options))


def test_a_child_that_takes_too_much_memory_is_ended(tmp_path):
    hog = "import os, time; print(os.getpid(), flush=True); memory = b'x' * 10 ** 8; time.sleep(500)"
    done = run_limited(["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", hog], tmp_path, 400, 8e7)
    assert done.exceeded == "memory"
    deadline = time.monotonic() + 100
    while resident_bytes(int(done.output.split()[0])):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_long_run_is_ended(tmp_path):
    assert run_limited(["sleep", 500], tmp_path, 0.1, 1e9).exceeded == "time"
