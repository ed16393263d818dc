"""Runs a problem with the probe preloaded, on the CPU back end and the emulated one in turn."""
import json
import math
import re
import shlex
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from common import answers
from common.process import run_limited
from common.solves import Solves

from .problems import ANSWER, Problem

# In the build. The programs reach them through a link in their folder, since a path in LD_PRELOAD or in -dll_append
# cannot have spaces or colons.
PROBE, MODULE = "benchmarks/host_time/libbenchmark_probe.so", "tests/backend/emulation/libcofem_emulated.so"
LIBRARY, LINK = "libcofem.so", "build"
OWNER_EVENT = "CofemOwner"
LONGEST_SECONDS = 3600


class Failure(Exception):
    """A run failed, or gave a wrong answer."""


@dataclass
class Run:
    solved: Solves
    counts: dict[str, Counter[str]]  # of all ranks, by stage; work before the first stage counts in that
    host_peaks: list[int]  # bytes by rank, within the stages; zero on one rank
    solutions: list[Sequence[float]]


@dataclass
class Comparison:
    problem: Problem
    cpu: list[Run]
    emulated: list[Run]
    shared: Optional[Run]  # emulated, with several ranks on the device
    difference: float  # the largest between the two back ends' solutions
    statistic: Callable[[Iterable[float]], float]

    def seconds(self, runs: Sequence[Run], stages: Sequence[str]) -> float:
        return self.statistic(sum(run.solved.seconds[stage] for stage in stages) for run in runs)

    def counts(self, stages: Iterable[str]) -> Counter[str]:
        return sum((self.emulated[0].counts[stage] for stage in stages), Counter())

    def owner_seconds(self, stages: Sequence[str]) -> Optional[float]:
        """CPU time. None unless several ranks ran, and their log has the event."""
        if not self.shared or not any(OWNER_EVENT in events for events in self.shared.solved.events.values()):
            return None
        return sum(self.shared.solved.events[stage].get(OWNER_EVENT, 0) for stage in stages)


STATISTICS: dict[str, Callable[[Iterable[float]], float]] = {"best": min, "median": statistics.median}


def read_records(path: Path, output: str, ranks: int) -> tuple[dict[str, Counter[str]], list[int]]:
    names = dict(re.findall(r"^--- Event Stage (\d+): (.*)", output, re.MULTILINE))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    before: list[Counter[str]] = [Counter() for _ in range(ranks)]
    peaks = [0] * ranks
    for record in map(json.loads, path.read_text().splitlines()):
        if record["edge"] == "end":
            rank, total = record["rank"], Counter(record["counts"])
            counts[names.get(str(record["stage"]), "")] += total - before[rank]
            before[rank], peaks[rank] = total, max(peaks[rank], record["host_peak"])
    return counts, peaks


@dataclass
class Runner:
    folder: Path  # with the link to the build
    clock: str
    options: list[str]
    emulated_options: list[str]

    def command(self, problem: Problem, emulated: bool, ranks: int) -> list[object]:
        """Several ranks may outnumber the cores, so they always use the CPU clock."""
        launcher = ["mpiexec", "--oversubscribe", "--bind-to", "none", "-n", ranks]
        settings = [f"LD_PRELOAD={LINK}/{PROBE}", "COFEM_PROBE_RECORDS=records", "COFEM_EMULATED_DEVICES=1",
                    f"COFEM_PROBE_CLOCK={self.clock if ranks == 1 else 'cpu'}"]
        settings += [f"COFEM_PROBE_MODULE={LINK}/{MODULE}"] * emulated
        settings += ["COFEM_PROBE_MEMORY=1", "OMPI_MCA_mpi_yield_when_idle=1"] * (ranks > 1)
        backend = [f"{LINK}/{MODULE}", *self.emulated_options] if emulated else ["cpu"]
        return [*launcher, "env", *settings, *problem.command, *self.options, "-cofem_backend", *backend]

    def run(self, problem: Problem, emulated: bool, ranks: int = 1) -> Run:
        command, records = self.command(problem, emulated, ranks), self.folder / "records"
        records.unlink(missing_ok=True)
        done = run_limited(command, self.folder, LONGEST_SECONDS, math.inf)
        try:
            if done.status:
                raise ValueError("it ran out of time" if done.exceeded else f"its exit status is {done.status}")
            solved = problem.read(done.output)
            if solved.backend != ("cuda-emulated" if emulated else "cpu"):
                raise ValueError(f"it ran on the back end {solved.backend}")
        except ValueError as error:
            raise Failure(f"{problem.name}: {error}\n$ {shlex.join(map(str, command))}\n{done.output}") from None
        return Run(solved, *read_records(records, done.output, ranks), answers.read_vectors(self.folder / ANSWER))

    def compare(self, problem: Problem, repeats: int, share: bool, statistic: str) -> Comparison:
        """Several ranks number the unknowns in another order, so only the norms of their solutions are compared."""
        pairs = [(self.run(problem, False), self.run(problem, True)) for _ in range(repeats)]
        shared = self.run(problem, True, problem.shared_ranks) if share and problem.shared_ranks else None
        differences = [answers.difference(actual, expected) for cpu, emulated in pairs
                       for actual, expected in zip(emulated.solutions, cpu.solutions)]
        if shared:
            differences += [abs(math.hypot(*actual) / math.hypot(*expected) - 1)
                            for actual, expected in zip(shared.solutions, pairs[0][0].solutions)]
        if wrong := [value for value in differences if not value < answers.TOLERANCE]:
            raise Failure(f"{problem.name}: the two back ends' solutions differ by {wrong[0]:.1e}")
        return Comparison(problem, [pair[0] for pair in pairs], [pair[1] for pair in pairs], shared, max(differences),
                          STATISTICS[statistic])
