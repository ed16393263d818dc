"""The command line, the terminal, the result files and the exit status."""
import json
import os
import re

import pytest
from harness import COFEM, HERE, failure, run, solve, write_case


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path, mesh={"box": [4, 1, 1], "cells": [8, 3, 3], "element": "hex20"},
                      materials={"body": {"young": 1000, "poisson": 0.3}}, probes={"tip": [4, 1, 1]},
                      boundaries={"xmin": {"displacement": [0, 0, 0]}, "xmax": {"force": [0, 0, -7]}})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_keeps_promise(got, stored):
    assert type(got) is type(stored)
    if isinstance(stored, list):
        assert len(got) == len(stored)
        for pair in zip(got, stored):
            assert_keeps_promise(*pair)
    if isinstance(stored, dict):
        for key in stored:
            assert_keeps_promise(got[key], stored[key])


def test_summary_and_fields(case):
    solution = solve(case, ranks=2)
    summary, stored = solution.summary, json.loads((HERE / "summary_format_1.json").read_text())
    assert_keeps_promise(summary, stored)
    for key in "format", "unknowns", "ranks", "backend", "method":
        assert summary[key] == stored[key]
    assert summary["seconds"].pop("total") == pytest.approx(sum(summary["seconds"].values()))
    assert min(summary["seconds"].values()) > 0
    assert set(solution.vtu.point_data) == {"displacement", "stress", "von_mises", "principal_stress", "stress_error",
                                            "node_id"}
    assert set(contents(case.parent / "results")) == {"case.json", "case.vtu"}


def test_terminal(case):
    solution = solve(case, ranks=2)
    for line in (r"Back end +cpu, on 2 ranks", r"Mesh +488 nodes, 72 cells", r"1464 unknowns",
                 rf"Largest displacement +{solution.step['max_displacement']:.6g} at \(4, ", r" 7 +xmin",
                 r" -7 +loads\n", r"xx +yy +zz +xy +yz +zx\n.* stress\n",
                 r"Seconds +read .* solve .* total", r"Summary .*case\.json"):
        assert len(re.findall(line, solution.terminal)) == 1, line
    residuals = [float(value) for value in re.findall(r"iteration +\d+ +residual (\S+)", solution.terminal)]
    assert residuals and residuals == sorted(residuals, reverse=True)


def test_options_reach_the_solver(case):
    loose = solve(case, "--rtol=1e-2", "-ksp_converged_reason", "-log_view")
    assert loose.step["iterations"] < solve(case, "--method", "multigrid").step["iterations"]
    assert "CONVERGED_RTOL" in loose.terminal and "Performance Summary" in loose.terminal


def test_output_folders(case):
    assert run("solve", case.name, cwd=case.parent).returncode == 0
    assert run("solve", "--output", "a/b c/", case.name, cwd=case.parent).returncode == 0
    assert set(contents(case.parent)) == {"case.yaml", "case.json", "case.vtu"}
    assert set(contents(case.parent / "a/b c")) == {"case.json", "case.vtu"}


def test_help_version_and_devices():
    assert run("solve", "--help").stdout.startswith("usage: cofem solve MODEL")
    assert re.fullmatch(r"cofem \d+\.\d+\.\d+\n", run("--version").stdout)
    devices = run("devices", ranks=2)
    assert devices.returncode == 0 and re.search(r"(?is)rank 0.*rank 1", devices.stdout)


WRONG_CALLS = {
    "": "give a command",
    "slove case.yaml": "unknown command 'slove'",
    "solve case.yaml other.yaml": "unexpected argument 'other.yaml'",
    "solve -log_view case.yaml": "needs a MODEL",
    "solve missing.yaml": "missing.yaml: cannot read",
    "solve job.INP": "job.INP: cannot open the deck",
    "solve case.yaml --refine": "--refine needs a value",
    "solve case.yaml --refine -1": "--refine must be",
    "solve case.yaml -refine 1": "two dashes",
    "solve case.yaml --rtol 0,001": "--rtol must be",
    "solve case.yaml --tolerance 1": "unknown option --tolerance",
    "solve case.yaml --method guess": "guess",
    "solve case.yaml --backend abacus": "abacus",
    "solve case.yaml --output case.yaml/results": "cannot write .*Not a directory",
    "solve case.yaml -cofem_backnd cuda": "unused option '-cofem_backnd'",
    "solve case.yaml -ksp_rtol tiny": "tiny",
    "solve case.yaml -ksp_type guess": "guess",
    "solve case.yaml -options_file missing": "missing",
}


@pytest.mark.parametrize("call, ranks", [(call, 1) for call in WRONG_CALLS] +
                         [(call, 3) for call in [*WRONG_CALLS][-5:]])
def test_wrong_call(case, call, ranks):
    before = contents(case.parent)
    assert re.search(WRONG_CALLS[call], failure(run(*call.split(), ranks=ranks, cwd=case.parent), 2))
    assert contents(case.parent) == before


def test_options_for_other_programs_only_warn(case):
    done = run("solve", case, cwd=case.parent, env={**os.environ, "PETSC_OPTIONS": "-ts_type beuler"})
    assert (done.returncode, done.stderr) == (0, "cofem: warning: the option -ts_type was not used\n")


def test_cuda_without_a_device_is_refused_before_solving(case):
    done = run("solve", case, "--backend", "cuda", ranks=2, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert re.search("(?i)cuda", failure(done, 2).replace(str(case), "")) and "Physics" not in done.stdout


def test_result_never_replaces_the_input(case):
    model = case.rename(case.with_suffix(".json"))
    assert "would replace an input" in failure(run("solve", model, cwd=model.parent), 2)


def test_folder_in_the_way_is_found_before_solving(case):
    case.with_suffix(".json").mkdir()
    done = run("solve", case, cwd=case.parent)
    assert "Is a directory" in failure(done, 2) and "Solved" not in done.stdout


def test_error_on_some_ranks_ends_all(case):
    done = run("solve", case, ":", "-n", 2, COFEM, "solve", case, "-pc_cofem_degree", "many", ranks=2,
               cwd=case.parent)
    assert done.returncode == 2
    assert done.stderr.count("cofem: ") == 1 and "many" in done.stderr and "PETSC ERROR" not in done.stderr


def test_no_convergence_keeps_earlier_results(case):
    solve(case)
    folder = case.parent / "results"
    before = contents(folder)
    assert "converge" in failure(run("solve", case, "--output", folder, "-ksp_max_it", 1, ranks=2), 1)
    assert contents(folder) == before


@pytest.mark.parametrize("setting, value, status, cause", [
    ("DEVICES", "0", 2, "no usable GPU"), ("MEMORY", "100000", 2, "MB of memory are needed"),
    ("FAILING_KERNEL", "100", 1, "a kernel failed"),
])
def test_failing_device_keeps_earlier_results(case, setting, value, status, cause):
    solve(case)
    folder = case.parent / "results"
    before = contents(folder)
    done = run("solve", case, "--output", folder, "--backend", os.environ["COFEM_EMULATED_BACKEND"], ranks=3,
               env={**os.environ, f"COFEM_EMULATED_{setting}": value})
    assert cause in failure(done, status)
    assert contents(folder) == before


@pytest.mark.parametrize("ranks, full", [(1, ".vtu"), (3, ".vtu"), (3, ".json")])
def test_full_disk_keeps_earlier_results(case, ranks, full):
    solve(case, "--rtol", "0.1")
    folder = case.parent / "results"
    before = contents(folder)
    launcher = ["env", f"LD_PRELOAD={os.environ['COFEM_FULL_DISK']}", f"FULL_DISK_FOR=case{full}"]
    message = failure(run("solve", case, "--output", folder, ranks=ranks, launcher=launcher), 1)
    assert f"case{full}" in message and "No space left" in message
    assert contents(folder) == before


@pytest.mark.parametrize("where", ["nowhere", "environment", "file"])
def test_start_without_a_launcher(tmp_path, where):
    """The command spares Open MPI its search for networks, but a choice of the user's stays, even a useless one."""
    environment = {name: value for name, value in os.environ.items() if "_MCA_" not in name or "tmpdir" in name}
    environment["HOME"] = str(tmp_path)
    if where == "environment":
        environment["OMPI_MCA_pml"] = "absent"
    if where == "file":
        (tmp_path / ".openmpi").mkdir()
        (tmp_path / ".openmpi/mca-params.conf").write_text("# mine\npml = absent\n")
    done = run("devices", env=environment)
    assert (done.returncode == 0, "absent" in done.stderr) == (where == "nowhere", where != "nowhere")
