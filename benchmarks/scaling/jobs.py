"""A job is a shell script for one back end and one number of ranks. Slurm and this machine run the same scripts."""
import json
import math
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .study import Run, Study

# About what the solver keeps for an unknown, so that caches help the bandwidth test as much as they help it.
PROBE_BYTES_PER_UNKNOWN = 400
MOST_PROBE_BYTES = 10 ** 9


@dataclass
class Slurm:
    ranks_per_node: int
    gpus_per_node: int
    minutes: int
    options: list[str]

    def header(self, run: Run) -> list[str]:
        """Slurm does not read these lines as a shell does, so none of the user's text goes into them."""
        nodes = math.ceil(run.ranks / self.ranks_per_node)
        per_node = math.ceil(run.ranks / nodes)
        gpus = 0 if run.backend == "cpu" else math.ceil(self.gpus_per_node * per_node / self.ranks_per_node)
        settings = [f"job-name=cofem-{run.job}", f"nodes={nodes}", f"ntasks={run.ranks}", f"time={self.minutes}",
                    "exclusive", "mem=0"]
        if run.ranks % nodes == 0:
            settings.append(f"ntasks-per-node={per_node}")
        if gpus:
            settings.append(f"gres=gpu:{gpus}")
        return [f"#SBATCH --{setting}" for setting in settings]

    def submission(self, job: Path) -> str:
        """Slurm takes the log's whole path for a pattern, in which one backslash turns off every percent sign."""
        log = str(job / "slurm.log")
        special = "\\" if "\\" in log else "%"
        return shlex.join(["sbatch", f"--output={log.replace(special, 2 * special)}", *self.options,
                           str(job / "job.sh")])


def by_job(study: Study) -> dict[str, list[Run]]:
    jobs: dict[str, list[Run]] = {}
    for run in study.runs:
        jobs.setdefault(run.job, []).append(run)
    return jobs


def case_name(run: Run) -> str:
    return f"{run.problem}-{run.ranks}"


def commands(study: Study, runs: list[Run], folder: Path, build: Path) -> list[str]:
    job, ranks = folder / runs[0].job, runs[0].ranks
    launch = shlex.join([*study.launcher, "-n", str(ranks)])
    load = study.load * (min(run.ranks for run in study.runs) / ranks if study.mode == "strong" else 1)
    probe = [str(build / "benchmark-machine"), str(min(MOST_PROBE_BYTES, math.ceil(PROBE_BYTES_PER_UNKNOWN * load)))]
    lines = [f"cd {shlex.quote(os.getcwd())} || exit", f"job={shlex.quote(str(job))}",
             "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1", "",
             'rm -rf "$job/output" && mkdir "$job/output" || exit',
             f'{launch} {shlex.join(probe)} >"$job/output/machine.txt" 2>&1',
             f"for repeat in $(seq {study.repeats}); do"]
    for run in runs:
        output = f'"$job/output/{run.problem}-$repeat"'
        solve = [str(build / "cofem"), "solve", str(folder / "cases" / f"{case_name(run)}.yaml"),
                 "--backend", run.backend, "--refine", str(run.refine)]
        lines += [f"  {launch} {shlex.join(solve)} --output {output} {shlex.join(study.options)} \\",
                  f"    >{output}.log 2>{output}.errors",
                  f"  echo $? >{output}.status",
                  f"  rm -f {output}/*.vtu"]
    return [*lines, "done"]


def write_script(path: Path, lines: list[str]) -> None:
    path.write_bytes(os.fsencode("\n".join(["#!/bin/bash", *lines, ""])))
    path.chmod(0o755)


def write_scripts(study: Study, folder: Path, build: Path, slurm: Slurm | None) -> None:
    for job, runs in by_job(study).items():
        (folder / job).mkdir()
        header = slurm.header(runs[0]) if slurm else []
        write_script(folder / job / "job.sh", header + commands(study, runs, folder, build))
    if slurm:
        write_script(folder / "submit.sh", ["set -e", *(slurm.submission(folder / job) for job in by_job(study))])


class Failure(Exception):
    pass


def text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def read_machine(run: Run, folder: Path) -> dict[str, Any]:
    """Launchers and MPI add lines of their own."""
    name = f"{run.job}/output/machine.txt"
    lines = [line for line in text(folder / name).splitlines() if line.startswith('{"ranks"') and line.endswith("}")]
    if not lines:
        raise Failure(f"the machine was not measured; see {name}")
    machine: dict[str, Any] = json.loads(lines[0])
    if machine["ranks"] != run.ranks:
        raise Failure(f"the launcher started jobs of {machine['ranks']} rank(s), not one of {run.ranks}")
    return machine


def read_summary(run: Run, repeat: int, folder: Path) -> dict[str, Any]:
    name = f"{run.job}/output/{run.problem}-{repeat}"
    status = text(folder / f"{name}.status").strip()
    if not status:
        raise Failure(f"repeat {repeat} has not finished")
    if status != "0":
        ours = [line for line in text(folder / f"{name}.errors").splitlines() if line.startswith("cofem: ")]
        raise Failure(ours[0] if ours else f"exit status {status}; see {name}.errors")
    try:
        summary: dict[str, Any] = json.loads(text(folder / name / f"{case_name(run)}.json"))
    except ValueError as error:
        raise Failure(f"the summary in {name} is missing or damaged") from error
    return summary


def collect(study: Study, folder: Path) -> None:
    """A run whose output is gone keeps what the study has stored."""
    for run in study.runs:
        if not (folder / run.job / "output").exists():
            continue
        run.failure, run.machine, run.summaries = "", {}, []
        try:
            run.machine = read_machine(run, folder)
            for repeat in range(1, study.repeats + 1):
                run.summaries.append(read_summary(run, repeat, folder))
        except Failure as failure:
            run.failure = str(failure)
