"""The Slurm scripts, with stand-ins for sbatch and the launcher that note their arguments."""
import json
import os
import shlex
import subprocess

import pytest

AWKWARD = "a b'c\"$(touch oops)`touch oops`;%j*\n#SBATCH --nodes=9"


def stand_in(path, then=""):
    path.write_text(f"#!/bin/bash\nprintf '%s\\0' \"$@\" >>\"$0.words\"\n{then}\n")
    path.chmod(0o755)
    return lambda: path.with_suffix(".words").read_text().split("\0")


def header(script):
    """As sbatch reads it: up to the first command."""
    lines = script.read_text().splitlines()[1:]
    end = next(k for k, line in enumerate(lines) if not line.startswith("#"))
    return dict(line.removeprefix("#SBATCH --").partition("=")[::2] for line in lines[:end])


@pytest.mark.parametrize("job, nodes, per_node, gres", [
    ("cpu-16", "1", "16", None), ("cuda-8", "1", "8", "gpu:1"), ("cuda-16", "1", "16", "gpu:2"),
    ("cuda-33", "2", None, "gpu:3"), ("cuda-4096", "128", "32", "gpu:4")])
def test_resources(command, tmp_path, job, nodes, per_node, gres):
    backend, ranks = job.split("-")
    assert command("slurm", tmp_path, "--problems", "poisson", "--ranks", ranks, "--backends", backend,
                   "--ranks-per-node", 32, "--gpus-per-node", 4)[0] == 0
    asked = header(tmp_path / job / "job.sh")
    assert [asked.get(key) for key in ("ntasks", "nodes", "ntasks-per-node", "gres")] == [ranks, nodes, per_node, gres]


def test_text_stays_text(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    submitted, launched = stand_in(tmp_path / "sbatch", 'bash "${!#}"'), stand_in(tmp_path / "launcher")
    folder, module, quoted = tmp_path / AWKWARD, tmp_path / f"{AWKWARD}.so", shlex.quote(AWKWARD)
    module.touch()
    assert command("slurm", folder, "--problems", "poisson", "--ranks", 2, "--repeats", 1, "--ranks-per-node", 2,
                   "--backends", module, f"--sbatch=--comment {quoted}", f"--launcher=./launcher {quoted}",
                   f"--options=-ksp_view {quoted}")[0] == 0
    subprocess.run([folder / "submit.sh"], env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, check=True)
    assert submitted() == [f"--output={folder}/module1-2/slurm.log".replace("%", "%%"), "--comment", AWKWARD,
                           f"{folder}/module1-2/job.sh", ""]
    assert launched()[5:] == [AWKWARD, "-n", "2", os.environ["COFEM"], "solve", f"{folder}/cases/poisson-2.yaml",
                              "--backend", str(module), "--refine", "0", "--output",
                              f"{folder}/module1-2/output/poisson-1", "-ksp_view", AWKWARD, ""]
    assert header(folder / "module1-2" / "job.sh")["nodes"] == "1" and not list(tmp_path.rglob("oops"))


def test_collecting_as_jobs_end(command, tmp_path):
    def failures():
        status = command("collect", tmp_path)[0]
        return status, [run["failure"] for run in json.loads((tmp_path / "study.json").read_text())["runs"]]

    command("slurm", tmp_path, "--problems", "poisson", "--load", 2000, "--repeats", 2, "--ranks-per-node", 2)
    subprocess.run([tmp_path / "cpu-1" / "job.sh"], check=True)
    assert failures() == (1, ["", "has not run"])
    (tmp_path / "cpu-1" / "output" / "poisson-2.status").unlink()  # as when the time is up
    assert failures() == (1, ["repeat 2 has not finished", "has not run"])
    assert len(json.loads((tmp_path / "study.json").read_text())["results"]) == 1
