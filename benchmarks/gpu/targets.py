"""The figures of the report, and their targets for one H100 with 16 cores."""
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Optional

from common import dense, solves

from .setting import TARGET_RANKS, Setting

BLOCKS = "3 x 3 blocks"


@dataclass
class Target:
    figure: str
    least: Optional[float]
    unit: str
    steps: list[str]
    measure: Callable[..., float]  # of those steps' results
    all_ranks: bool = True  # the target holds only for the full number of ranks
    optional: tuple[str, ...] = ()  # steps whose results are measured too, if they have passed


def share_of_copy(products: dict[str, Any], *others: dict[str, Any]) -> float:
    """Of the quickest copy. The step with cuSPARSE also times cudaMemcpy."""
    def rate(line: dict[str, Any]) -> float:
        return float(line["bytes"] / line["seconds"])

    copies = [line for lines in (products, *others) for line in lines.values() if line["kind"] == "bandwidth"]
    return 100 * rate(products[BLOCKS]) / max(map(rate, copies))


def lattice_share_of_copy(lattice: dict[str, Any], *products: dict[str, Any]) -> float:
    """Of the quickest copy in any step."""
    copies = [line["bytes"] / line["seconds"] for lines in products for line in lines.values()
              if line["kind"] == "bandwidth"]
    return 100 * float(lattice["bytes_per_second"] / max([lattice["copy_bytes_per_second"], *copies]))


def lead_over_cusparse(products: dict[str, Any]) -> float:
    return float(min(line["seconds"] for name, line in products.items() if name.startswith("cuSPARSE"))
                 / products[BLOCKS]["seconds"])


def solve(summary: dict[str, Any]) -> float:
    return float(summary["seconds"]["solve"])


def with_setup(summary: dict[str, Any]) -> float:
    return float(sum(summary["seconds"][phase] for phase in ("assemble", "setup", "solve")))


def speed_up(stages: tuple[str, ...]) -> Callable[[solves.Solves, solves.Solves], float]:
    return lambda cpu, gpu: cpu.total(stages) / gpu.total(stages)


def over_the_cores(side: str) -> Callable[[dict[str, dense.Timing]], float]:
    return lambda timings: timings[dense.CORES].seconds / timings[side].seconds


BRACKET, TWICE, EX56 = ([f"{problem}, CPU", f"{problem}, GPU"] for problem in ("bracket", "bracket twice", "ex56"))
TARGETS = [
    Target("Block-sparse product against copy bandwidth", 80, "%", ["sparse products"], share_of_copy, all_ranks=False,
           optional=("cuSPARSE",)),
    Target("The same against cuSPARSE's best format", 1, "×", ["cuSPARSE"], lead_over_cusparse, all_ranks=False),
    Target("fp32 tet10 product", 15, " G unknowns/s", ["matrix-free product"],
           lambda products: 1e-9 * float(products["matrix-free"]["unknowns"] / products["matrix-free"]["seconds"]),
           all_ranks=False),
    Target("Refined bracket, solve to 1e-8", 15, " M unknowns/s", ["bracket, GPU"],
           lambda gpu: 1e-6 * float(gpu["unknowns"]) / solve(gpu)),
    Target("The same against the CPU back end", 4, "×", BRACKET, lambda cpu, gpu: solve(cpu) / solve(gpu)),
    Target("Its assembly + set-up + solve against the CPU back end", 3, "×", BRACKET,
           lambda cpu, gpu: with_setup(cpu) / with_setup(gpu)),
    Target("A further solve of it against the CPU back end", 8, "×", TWICE, speed_up(solves.BRACKET_AGAIN)),
    Target("ex56, set-up + solve, against the CPU back end", 3, "×", EX56, speed_up(solves.FIRST)),
    Target("ex56 again with new values, against the CPU back end", None, "×", EX56, speed_up(solves.UPDATE)),
    Target("A further solve of ex56 against the CPU back end", 8, "×", EX56, speed_up(solves.EX56_AGAIN)),
    Target("ex56, set-up + solve, against GAMG", 5, "×", ["ex56, GAMG", "ex56, GPU"],
           lambda gamg, gpu: float((gamg.setup + gamg.solve) / gpu.total(solves.FIRST))),
    Target("DGEMM with libcofem_blas.so, against the cores", None, "×", ["linpack, DGEMM"],
           over_the_cores(dense.PRELOADED)),
    Target("The same against NVBLAS", 1, "×", ["linpack, NVBLAS", "linpack, DGEMM"],
           lambda nvblas, ours: float(nvblas.seconds / ours[dense.PRELOADED].seconds)),
    Target("A small HPL with libcofem_blas.so, against the cores", None, "×", ["linpack, HPL"],
           over_the_cores(dense.PRELOADED)),
    Target("A direct solve of the bracket, against one core", None, "×", ["linpack, direct"],
           over_the_cores(dense.BACKEND)),
    Target("The lattice's step against copy bandwidth", 80, "%", ["lattice"], lattice_share_of_copy, all_ranks=False,
           optional=("sparse products", "cuSPARSE")),
    Target("The lattice's step", None, " G cell updates/s", ["lattice"],
           lambda lattice: 1e-9 * float(lattice["updates_per_second"]), all_ranks=False),
]


def cells(target: Target, results: dict[str, Any], setting: Setting) -> list[str]:
    """A rehearsal works each figure out, and withholds it. Fewer ranks would flatter the GPU, so they get no
    verdict."""
    row = [target.figure, "" if target.least is None else f"{target.least}{target.unit}"]
    if missing := [step for step in target.steps if step not in results]:
        return row + [f"not measured: see the step '{missing[0]}'", ""]
    try:
        value = target.measure(*(results[step] for step in (*target.steps, *target.optional) if step in results))
    except (ArithmeticError, LookupError, ValueError) as error:
        return row + [f"not measured: {error!r}", ""]
    if setting.emulated:
        return row + ["not measured: emulated", ""]
    row.append(f"{value:.2f}{target.unit}")
    if target.least is None:
        return row + [""]
    if target.all_ranks and setting.ranks < TARGET_RANKS:
        return row + [f"not judged: fewer than {TARGET_RANKS} ranks"]
    return row + ["yes" if value >= target.least else "no"]
