"""Measure the most that any GPU could gain: the CPU back end's time over what is left on the host when the emulated
device's work is taken out. Count the bytes on the bus, and predict an H100 beside 16 cores.

The exit status is 1 if a run fails or the back ends' answers differ, and 2 if the call is at fault. A missed target is
shown, and is no failure.
"""
import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from common import ROOT, Refusal, make_mesh, make_once, tutorials

from . import figures, prediction, problems
from .runs import LIBRARY, LINK, MODULE, PROBE, STATISTICS, Comparison, Failure, Runner

# The sizes of the bracket's elements, and ex56's nodes on a side
FULL: dict[str, float] = {"h": 1.6, "dynamics": 3, "nodes": 48}
SMALL: dict[str, float] = {"h": 16, "dynamics": 16, "nodes": 10}
USUAL = ["bracket", "ex56"]
INPUTS = "headroom"  # a folder of the build, which keeps the mesh and ex56


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/headroom", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--problem", choices=[*USUAL, *problems.DYNAMICS], nargs="+", default=USUAL,
        help="by default the first two; the others take minutes each")
    add("--small", action="store_true", help="sizes that take seconds, and whose times mean nothing")
    add("--mesh", type=Path, metavar="FILE", help="a mesh of meshes/bracket.geo; by default one is made, and kept")
    add("--nodes", type=int, metavar="N", help=f"of a side of ex56, an even number (default: {FULL['nodes']})")
    add("--repeats", type=int, default=3, metavar="N", help="runs on each back end, in turn (default: 3)")
    add("--statistic", choices=STATISTICS, default="best", help="of those runs (default: best)")
    add("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine (default: wall)")
    add("--one-rank", action="store_true", help="leave out the runs with several ranks on the device")
    add("--events", action="store_true", help="also show the times of each stage and event of -log_view")
    add("--options", type=shlex.split, default=[], metavar="WORDS", help="PETSc's, for both back ends")
    add("--emulated-options", type=shlex.split, default=[], metavar="WORDS",
        help="for the emulated one alone, as in --emulated-options='-pc_cofem_cycles 5'")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="default: build/")
    arguments = parser.parse_args(words)
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.nodes is not None and (arguments.nodes < 4 or arguments.nodes % 2):
        parser.error("--nodes must be even, and at least 4")
    return arguments


def prepare(name: str, arguments: argparse.Namespace) -> problems.Problem:
    build, sizes = arguments.build.resolve(), SMALL if arguments.small else FULL
    if name == "ex56":
        make_once(build / INPUTS / "ex56", tutorials.compile_ex56_with_true_axes)
        return problems.ex56(build / INPUTS / "ex56", f"{LINK}/{LIBRARY}", arguments.nodes or int(sizes["nodes"]))
    h = sizes["h" if name == "bracket" else "dynamics"]
    mesh = arguments.mesh.resolve(strict=True) if arguments.mesh else build / INPUTS / f"bracket-{h}.msh"
    make_once(mesh, partial(make_mesh, "bracket", h=h))
    return problems.bracket(build, mesh) if name == "bracket" else problems.dynamics(name, build, mesh)


def measure(arguments: argparse.Namespace) -> list[Comparison]:
    for name in ("benchmark-solve", LIBRARY, PROBE, MODULE):
        if not (arguments.build / name).exists():
            raise Refusal(f"{arguments.build} has no {name}; run: ninja -C {arguments.build} product {MODULE}")
    chosen = [prepare(name, arguments) for name in arguments.problem]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, LINK).symlink_to(arguments.build.resolve())
        runner = Runner(Path(folder), arguments.clock, arguments.options, arguments.emulated_options)
        return [runner.compare(problem, arguments.repeats, not arguments.one_rank, arguments.statistic)
                for problem in chosen]


def page(comparisons: Sequence[Comparison], arguments: argparse.Namespace) -> str:
    return "\n\n".join([
        "## Measured in emulation: no GPU has run",
        f"Host is the {arguments.clock} time less the emulated device's work. Each time is the {arguments.statistic} "
        f"of {arguments.repeats}. The back ends' solutions agree to {max(c.difference for c in comparisons):.0e}.",
        figures.times(comparisons), figures.counts(comparisons), *[figures.events(comparisons)] * arguments.events,
        "## A prediction, not a measurement", prediction.section(comparisons)])


def main(words: list[str]) -> int:
    arguments = parse(words)
    try:
        print(page(measure(arguments), arguments))
    except (Refusal, OSError, Failure, subprocess.CalledProcessError) as error:
        print(f"headroom: {error}", file=sys.stderr)
        return 2 if isinstance(error, (Refusal, OSError)) else 1
    except KeyboardInterrupt:
        return 130
    return 0
