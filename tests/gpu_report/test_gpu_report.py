"""benchmarks/gpu-report: its rehearsal, its limits and its arithmetic."""
import os
import re
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from common import ROOT
from common.dense import BACKEND, CORES, PRELOADED, Timing, find_hpcc
from common.solves import Solves
from common.tutorials import Log, installed_sources
from gpu import runner
from gpu.runner import Failure, Run, Step
from gpu.setting import REAL
from gpu.steps import require_close
from gpu.targets import TARGETS, cells

COMMAND = [ROOT / "benchmarks/gpu-report", "--build", os.environ.get("COFEM_BUILD", ROOT / "build")]


def with_tool(folder, name, script):
    """An environment in which this script stands in for a tool."""
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}


def outcomes(report):
    return dict(re.findall(r"^\| ([^|]+) \| (passed|failed|skipped|interrupted|not run) \|", report, re.MULTILINE))


@pytest.mark.skipif(not installed_sources().is_dir(), reason="PETSc's tutorials are not installed")
def test_rehearsal_goes_on_past_a_failure(tmp_path):
    with_tool(tmp_path, "nvidia-smi", "true")
    environment = with_tool(tmp_path, "compute-sanitizer", """
        [ "$2" = racecheck ] && { echo a planted race; exit 9; }
        while [ "${1#--}" != "$1" ]; do shift 2; done
        exec "$@" """)
    done = subprocess.run([*COMMAND, "--rehearse", "--seconds", "10000"], cwd=tmp_path, env=environment)
    report = (tmp_path / "gpu-report.md").read_text()
    found = outcomes(report)
    assert done.returncode == 1 and found.pop("racecheck") == "failed" and "a planted race" in report
    assert found.pop("linpack, HPL") == ("passed" if find_hpcc() else "skipped")
    assert set(found.values()) == {"passed"} and {"memcheck", "cuSPARSE", "ex56, GPU"} <= set(found), report
    assert "emulated" in report.splitlines()[0]
    assert report.count("| not measured: emulated |") == len(TARGETS) - (not find_hpcc())
    assert "GB/s" not in report and report.count("## Where the time goes") == 2
    assert re.search(r"^\|  \| Cofem\w+ \|  (\| withheld ){4}\|$", report, re.MULTILINE)


def test_without_a_gpu(tmp_path):
    done = subprocess.run(COMMAND, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    report = (tmp_path / "gpu-report.md").read_text()
    assert done.returncode == 1 and outcomes(report)["device"] == "failed"
    assert report.count("| not measured: see the step") == len(TARGETS)


def test_an_interruption_leaves_a_report_and_no_process(tmp_path):
    started = tmp_path / "started"
    environment = with_tool(tmp_path, "nvidia-smi", f"echo $$ >'{started}'; exec sleep 600")
    with subprocess.Popen([*COMMAND, "--rehearse", "--seconds", "10000"], cwd=tmp_path, env=environment) as process:
        while not (started.exists() and started.read_text()):
            assert process.poll() is None
            time.sleep(0.01)
        pid = int(started.read_text())
        while ") S " not in Path(f"/proc/{process.pid}/stat").read_text():  # until it waits for that
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
    found = outcomes((tmp_path / "gpu-report.md").read_text())
    assert process.returncode == 130 and not Path(f"/proc/{pid}").exists()
    assert [found[name] for name in ("device", "driver", "conformance")] == ["passed", "interrupted", "not run"]


def test_hangs_end_and_later_steps_run(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "OVERRUN_SECONDS", 0.5)
    run = Run([Step("program hangs", 1, lambda job: job.run("sleep", 600)),
               Step("script hangs", 1, lambda job: time.sleep(600)),
               Step("raises", 10, lambda job: {}["key"]),
               Step("depends", 10, lambda job: 1, ["raises"]),
               Step("works", 1000, lambda job: job.run("echo", "done"))], tmp_path)
    states = [(outcome.state, outcome.reason) for _, outcome in run.within(100)]
    assert states == [("failed", "out of time")] * 2 + [
        ("failed", "KeyError('key')"), ("skipped", "it needs the step 'raises'"), ("passed", "")]
    assert run.results == {"works": "done\n"}


def test_a_slow_start_leaves_later_steps_a_share(tmp_path, monkeypatch):
    clock, given = [0], []
    monkeypatch.setattr(runner.time, "monotonic", lambda: clock[0])

    def take(seconds):
        def work(job):
            given.append(job.deadline - clock[0])
            clock[0] += seconds
        return work

    run = Run([Step("cold", 10, take(400), patience=0.5), Step("next", 330, take(200)), Step("last", 660, take(0))],
              tmp_path)
    assert [outcome.state for _, outcome in run.within(1000)] == ["passed"] * 3
    assert given == pytest.approx([500, 200, 400])


@pytest.mark.parametrize("actual", [[3, 4.001], [3, float("nan")], [3]])
def test_wrong_answers_fail(actual):
    require_close("it", [3, 4.00001], [3, 4])
    with pytest.raises(Failure, match="wrong answer"):
        require_close("it", actual, [3, 4])


def test_figures_of_made_up_results():
    def line(kind, size, seconds):
        return {"kind": kind, "bytes": size, "seconds": seconds, "unknowns": 8e9}

    def bracket(solve):
        return {"unknowns": 7e6, "seconds": {"read": 9, "assemble": 0.5, "setup": 1, "solve": solve}}

    def solves(*seconds):
        return Solves(6e6, "", dict(zip(("Setup", "Solve", "2nd Setup", "2nd Solve", "3rd Solve"), seconds)), {}, {})

    sparse = {"copy": line("bandwidth", 100, 2), "3 x 3 blocks": line("product", 300, 4)}
    results = {
        "sparse products": sparse,
        "cuSPARSE": sparse | {"cudaMemcpy": line("bandwidth", 100, 1), "cuSPARSE CSR 1": line("product", 900, 8),
                              "cuSPARSE BSR": line("product", 300, 5)},
        "matrix-free product": {"matrix-free": line("product", 1, 0.5)},
        "bracket, CPU": bracket(2.5), "bracket, GPU": bracket(0.5),
        "bracket twice, CPU": solves(1, 3, 0, 2.7), "bracket twice, GPU": solves(1, 1, 0, 0.3),
        "ex56, CPU": solves(10, 10, 5, 10, 7), "ex56, GPU": solves(4, 1, 2, 1, 1), "ex56, GAMG": Log(50, 20, 10, 0),
        "linpack, DGEMM": {CORES: Timing(8), PRELOADED: Timing(0.5)}, "linpack, NVBLAS": Timing(0.75),
        "linpack, HPL": {CORES: Timing(9), PRELOADED: Timing(3)},
        "linpack, direct": {CORES: Timing(4), BACKEND: Timing(2)},
        "lattice": {"bytes_per_second": 85, "copy_bytes_per_second": 90, "updates_per_second": 2e10}}
    assert [cells(target, results, replace(REAL, ranks=16))[2:] for target in TARGETS] == [
        ["75.00%", "no"], ["1.25×", "yes"], ["16.00 G unknowns/s", "yes"], ["14.00 M unknowns/s", "no"],
        ["5.00×", "yes"], ["2.00×", "no"], ["9.00×", "yes"], ["4.00×", "yes"], ["5.00×", ""], ["7.00×", "no"],
        ["6.00×", "yes"], ["16.00×", ""], ["1.50×", "yes"], ["3.00×", ""], ["2.00×", ""],
        ["85.00%", "yes"], ["20.00 G cell updates/s", ""]]

    del results["cuSPARSE"]
    on_one_rank = [cells(target, results, replace(REAL, ranks=1))[2:] for target in TARGETS]
    assert on_one_rank[:2] == [["150.00%", "yes"], ["not measured: see the step 'cuSPARSE'", ""]]
    assert on_one_rank[4] == ["5.00×", "not judged: fewer than 16 ranks"]
