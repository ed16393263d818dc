"""The problems, and their targets."""
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from common import solves

ANSWER = "answer"  # the file of the solutions


@dataclass(frozen=True)
class Phase:
    name: str
    stages: tuple[str, ...]
    least_in_emulation: Optional[float]  # the CPU back end's time over the host's, on one rank
    least_on_gpu: Optional[float]  # the speed-up of an H100 over the CPU back end, each with 16 ranks


@dataclass
class Problem:
    name: str
    command: Sequence[object]
    read: Callable[[str], solves.Solves]  # from the output
    phases: Sequence[Phase]  # the first has the set-up and the first solve
    shared_ranks: int  # the fewest above one among which it can divide its work; 0 for no such run
    most_bytes: Optional[float]  # to the device, for each unknown in the first phase
    large_unknowns: int  # the size on a real GPU, as in benchmarks/gpu-report


def bracket(build: Path, mesh: Path) -> Problem:
    phases = [Phase("assembly + set-up + solve", solves.FIRST, 6, 3),
              Phase("a further solve", solves.BRACKET_AGAIN, 10, 8),
              Phase("new coefficients + solve", solves.BRACKET_UPDATE, 8, None)]
    return Problem("Bracket", [build / "benchmark-solve", *solves.bracket_options(mesh, ANSWER)], solves.read_bracket,
                   phases, shared_ranks=2, most_bytes=None, large_unknowns=7_300_000)


def ex56(program: Path, library: str, nodes: int) -> Problem:
    phases = [Phase("set-up + solve", solves.FIRST, 4, 3), Phase("again with new values", solves.UPDATE, 6, None),
              Phase("a further solve", solves.EX56_AGAIN, None, 8)]
    return Problem("ex56", [program, *solves.ex56_options(nodes, library, ANSWER)], solves.read_ex56, phases,
                   shared_ranks=8, most_bytes=400, large_unknowns=6_000_000)


# The title, the options, the target and the unknowns on a real GPU. A step of heat is about a hundredth of the time in
# which the bracket heats up, and one of motion a twentieth of its first period.
DYNAMICS = {"frequencies": ("10 frequencies", "-modes 10", 5, 7_300_000),
            "heating": ("100 steps of heat", "-heat -steps 100 -length 3e-4", 6, 2_400_000),
            "motion": ("20 steps of motion", "-steps 20 -length 1.25", 6, 7_300_000),
            "plastic": ("large plastic strains", "-steps 2 -force -8000", 3, 7_300_000)}


def dynamics(name: str, build: Path, mesh: Path) -> Problem:
    title, options, least, large = DYNAMICS[name]
    command = [build / "benchmark-dynamics", "-mesh", mesh, *options.split(), "-answer", ANSWER, "-log_view"]
    return Problem(f"Bracket, {title}", command, solves.read_dynamics,
                   [Phase("with its set-up", ("Solve",), least, None)],
                   shared_ranks=0, most_bytes=None, large_unknowns=large)
