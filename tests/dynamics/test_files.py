"""The files of runs with modes and times, and what is left of a run that is cut off."""
import json
import signal
import subprocess
import time
from contextlib import contextmanager
from xml.etree import ElementTree

import meshio
import pytest
from blocks import block
from harness import COFEM, MPIEXEC, SANITIZED, failure, run, write_case
from pytest import approx
from runs import series, solve_case, summary_of
from tables import read_frd

SOURCE = {"physics": "heat", "mesh": {"box": [1, 1], "cells": [2, 2], "element": "quad4"}, "initial_temperature": 0,
          "materials": {"body": {"conductivity": 1, "density": 1, "specific_heat": 1, "source": 1}}}


def deck(folder, end, every=20):
    """Its temperature is the time."""
    (folder / "job.inp").write_text(
        block("C3D8") + "*MATERIAL, NAME=M\n*CONDUCTIVITY\n1\n*DENSITY\n1\n*SPECIFIC HEAT\n1\n"
        "*SOLID SECTION, ELSET=EALL, MATERIAL=M\n*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 0\n"
        f"*STEP\n*HEAT TRANSFER, DIRECT\n1, {end}\n*DFLUX\nEALL, BF, 1\n*NODE FILE, FREQUENCY={every}\nNT\n*END STEP\n")
    return folder / "job.inp"


def listed(pvd):
    return {float(entry.get("timestep")): pvd.parent / entry.get("file")
            for entry in ElementTree.parse(pvd).findall("Collection/DataSet")}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if "incomplete" not in path.name}


@contextmanager
def long_run(folder, ranks=1):
    """It has kept a few results."""
    command = [MPIEXEC, "-n", str(ranks)] * (ranks > 1) + [COFEM, "solve", deck(folder, 1e7), "--output",
                                                           folder / "results"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            while not (folder / "results/job.incomplete.step1.frame3.vtu").exists():
                assert process.poll() is None
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def assert_kept(results):
    summary = json.loads((results / "job.incomplete.json").read_text())
    step = summary["steps"][0]
    assert summary["incomplete"] and series(step, "max_temperature") == approx(series(step, "time"))
    for when, path in listed(results / "job.incomplete.pvd").items():
        assert meshio.read(path).point_data["temperature"] == approx(when)
    return step


def test_each_time_has_a_file_and_a_shorter_run_removes_the_others(tmp_path):
    for outputs in 30, 2:
        solve_case(tmp_path, **SOURCE, time={"end": 60, "outputs": outputs})
        frames = listed(tmp_path / "results/case.pvd")
        assert list(frames) == approx([60 * (k + 1) / outputs for k in range(outputs)])
        assert {path.name for path in (tmp_path / "results").iterdir()} == {
            "case.pvd", "case.json", *(f"case.step1.frame{k + 1}.vtu" for k in range(outputs))}
    assert meshio.read(frames[30]).point_data["temperature"] == approx(30)


def test_modes_give_way_to_a_static_result(tmp_path):
    model = {"mesh": SOURCE["mesh"], "materials": {"body": {"young": 1, "poisson": 0, "density": 1}},
             "boundaries": {"xmin": {"displacement": [0, 0]}}}
    solve_case(tmp_path, **model, frequencies=3)
    assert [path.name for path in listed(tmp_path / "results/case.pvd").values()] == [
        f"case.step1.mode{k}.vtu" for k in (1, 2, 3)]
    solve_case(tmp_path, **model)
    assert set(contents(tmp_path / "results")) == {"case.json", "case.vtu"}


def test_probe_may_be_named_like_the_history(tmp_path):
    step = solve_case(tmp_path, **SOURCE, time={"end": 2, "step": 1},
                      probes={"history": [0, 0], '"history": null': [1, 1]})
    assert series(step["steps"][0], "probes", '"history": null', "temperature") == approx([1, 2])


@pytest.mark.parametrize("number, ranks", [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGUSR1, 2)])
def test_interrupt_keeps_the_increments_and_spares_earlier_results(tmp_path, number, ranks):
    results = tmp_path / "results"
    summary_of(deck(tmp_path, 100))
    earlier = contents(results)
    with long_run(tmp_path, ranks) as process:
        process.send_signal(number)
        terminal, errors = process.communicate(timeout=100)
    assert process.returncode == 1 and "cofem: interrupted at the time" in errors and "job.incomplete.json" in terminal
    assert contents(results) == earlier
    step = assert_kept(results)
    assert (results / "job.incomplete.frd").read_text().endswith(" -3\n 9999\n")
    assert [block.max()
            for block in read_frd(results / "job.incomplete.frd").values("NDTEMP")] == approx(series(step, "time"),
                                                                                              1e-5)
    assert int((results / "job.incomplete.sta").read_text().splitlines()[-1].split()[1]) == step["increments"] == \
        round(step["time"])
    summary_of(deck(tmp_path, 40))
    assert len(list(results.iterdir())) == 7


def test_killed_run_leaves_results_and_a_second_run_must_wait(tmp_path):
    with long_run(tmp_path):
        assert "another run is writing" in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path / "results"),
                                                   2)
    assert_kept(tmp_path / "results")
    summary_of(deck(tmp_path, 40))
    assert not [path for path in (tmp_path / "results").iterdir()
                if "incomplete" in path.name and path.suffix != ".tmp"]


def test_failure_of_a_later_step_keeps_the_earlier_ones(tmp_path):
    case = write_case(tmp_path, **{key: SOURCE[key] for key in ("physics", "mesh", "materials")},
                      steps=[{"initial_temperature": 0, "time": {"end": 5}}, {"boundaries": {}}])
    assert "(in step 2)" in failure(run("solve", case.rename(tmp_path / "job.yaml"), "--output", tmp_path, ranks=2), 2)
    assert assert_kept(tmp_path)["time"] == 5 and not (tmp_path / "job.json").exists()


@pytest.mark.skipif(SANITIZED, reason="freed memory is held back")
def test_memory_stays_flat(tmp_path):
    peaks = [summary_of(deck(tmp_path, end, 1), "--fields", "none")["accounting"]["memory"]["largest_rank"]
             for end in (500, 10000)]
    assert peaks[1] - peaks[0] < 1e6
