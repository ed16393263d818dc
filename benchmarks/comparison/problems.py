"""What is measured, at the full size and at a small one."""
import importlib.util
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import meshio
import numpy as np
from common import decks, tutorials

from . import peers
from .bench import Bench
from .peers import Setting
from .programs import Deck, HeatingDeck, ModalDeck, Model, NewtonDeck, Plugged, Program, complaint
from .race import Fault, Progress, alone, race
from .results import OURS, Record

Measure = Callable[[Bench, Record, Progress], None]
Make = Callable[[Bench], Program]


@dataclass(frozen=True)
class Problem:
    title: str
    measure: Measure


def bracket_mesh(bench: Bench, h: float = 1.6) -> Path:
    return bench.mesh("bracket", h=16 if bench.small else h)


def bracket(h: float, *words: object) -> Make:
    return lambda bench: Model(bench, bench.ranks, "-mesh", bracket_mesh(bench, h), *words)


def flange(bench: Bench) -> Program:
    return Model(bench, bench.ranks, "-mesh", bench.mesh("flange", h=25 if bench.small else 4.7), "-pulled", "end")


def channel(bench: Bench) -> Program:
    return Model(bench, bench.ranks, "-mesh", bench.mesh("channel", h=12 if bench.small else 2.5))


def poisson(bench: Bench, ranks: int | None = None) -> Program:
    walls = ",".join(axis + end for axis in "xyz" for end in ("min", "max"))
    return Model(bench, ranks or bench.ranks, "-box", 12 if bench.small else 100, "-heat", "-held", walls)


def membrane(bench: Bench) -> Program:
    mesh = bench.mesh("cook", size=4 if bench.small else 0.5)
    return Model(bench, bench.ranks, "-mesh", mesh, "-held", "clamped", "-pulled", "loaded")


def beam(bench: Bench) -> Program:
    model = Model(bench, bench.ranks, "-box", "50,1,1" if bench.small else "600,3,3", "-element", "hex20")
    model.tolerance = 1e-4  # at 200:1, rounding the matrix to fp64 moves the answer by several times 1e-6
    return model


def ex56(bench: Bench) -> Program:
    """It takes a cube of ranks. Given two, it leaves one of them idle."""
    nodes = 8 if bench.small else 48
    ranks = max(side ** 3 for side in range(1, nodes // 2) if nodes % side == 0 and side ** 3 <= bench.ranks)
    return Plugged(bench, ranks, bench.tutorial("ex56"), *tutorials.ex56(nodes).split())


def ex45(bench: Bench) -> Program:
    return Plugged(bench, bench.ranks, bench.tutorial("ex45"), *tutorials.ex45(13 if bench.small else 129).split())


def fenicsx(h: float, *words: object) -> Make:
    """On one rank, since the partition of FEniCSx, and with it the order of the answer, differs from run to run."""
    def make(bench: Bench) -> Program:
        if not importlib.util.find_spec("dolfinx"):
            raise Fault("it needs FEniCSx 0.5; install python3-dolfinx")
        mesh, arrays = meshio.read(bench.mesh("bar", h=0.3 if bench.small else h), "gmsh"), bench.scratch / "bar.npz"
        np.savez(arrays, points=mesh.points, cells=mesh.cells_dict["tetra"])
        return Plugged(bench, 1, sys.executable, Path(__file__).with_name("fenicsx_bar.py"), "-mesh",
                       arrays.name, *words, *tutorials.OPTIONS.split())
    return make


def deck(bench: Bench) -> Program:
    return Deck(bench, bracket_mesh(bench, 3))


def frequencies(bench: Bench) -> Program:
    return ModalDeck(bench, bracket_mesh(bench, 3), 10)


def heating(bench: Bench) -> Program:
    return HeatingDeck(bench, bracket_mesh(bench, 3))


def plastic(h: float) -> Make:
    return lambda bench: NewtonDeck(bench, bracket_mesh(bench, h), decks.write_plastic_deck)


def contact(h: float) -> Make:
    return lambda bench: NewtonDeck(bench, bench.mesh("bracket_on_plate", h=16 if bench.small else h),
                                    decks.write_contact_deck)


def against(make: Make, settings: list[Setting]) -> Measure:
    def measure(bench: Bench, record: Record, show: Progress) -> None:
        program = make(bench)
        record.timed, record.ranks = program.timed, program.ranks
        race(program, [setting for setting in settings if setting.since <= bench.petsc], record, show)
    return measure


def add_alone(program: Program, setting: Setting, record: Record, show: Progress) -> None:
    record.timed, record.ranks = program.timed, program.ranks
    record.runs.append(alone(program, setting)[0])
    show(record.runs[-1])


def on_one_rank(*sizes: tuple[float, float]) -> Measure:
    """The bracket alone, with each of these pairs of a full and a small size of its elements."""
    def measure(bench: Bench, record: Record, show: Progress) -> None:
        meshes = {h: bench.mesh("bracket", h=h) for h in (small if bench.small else full for full, small in sizes)}
        for h, mesh in meshes.items():
            add_alone(Model(bench, 1, "-mesh", mesh), Setting(OURS, f"h = {h}", ""), record, show)
    return measure


def at_sizes(make: Callable[[float], Make], *sizes: float) -> Measure:
    def measure(bench: Bench, record: Record, show: Progress) -> None:
        for h in sizes:
            add_alone(make(h)(bench), Setting(OURS, f"h = {h}", ""), record, show)
    return measure


def poisson_on_one_rank(bench: Bench, record: Record, show: Progress) -> None:
    add_alone(poisson(bench, 1), Setting(OURS, "", ""), record, show)


def many_modes(bench: Bench, record: Record, show: Progress) -> None:
    add_alone(ModalDeck(bench, bracket_mesh(bench), 20), Setting(OURS, "", ""), record, show)


def new_values(bench: Bench, record: Record, show: Progress) -> None:
    add_alone(ex56(bench), Setting(OURS, "", "-two_solves"), record, show)


def products(bench: Bench, record: Record, _: Progress) -> None:
    lines = bench.scratch / "products.json"
    done = bench.run([bench.build / "benchmark-kernels", "-mesh", bracket_mesh(bench), "-assembled", "-scalar", 0,
                      "-json", lines.name, *(["-copy_mib", 8] if bench.small else []), *bench.options])
    if done.status:
        raise Fault(f"it exceeded the limit on {done.exceeded}" if done.exceeded else complaint(done))
    record.timed, record.products = "one product", [json.loads(line) for line in lines.read_text().splitlines()]


PROBLEMS = {
    "bracket": Problem("Bracket, tet10", against(bracket(1.6), peers.BRACKET)),
    "flange": Problem("Flange, hex20", against(flange, peers.FLANGE)),
    "channel": Problem("Thin-walled channel, tet10", against(channel, peers.DIRECT_FIRST_3D)),
    "poisson": Problem("Poisson, hex8", against(poisson, peers.POISSON)),
    "ex56": Problem("Plugin in ex56, true axes", against(ex56, peers.EX56)),
    "ex45": Problem("Plugin in ex45", against(ex45, peers.EX45)),
    "p2-modes": Problem("FEniCSx, P2 elasticity", against(fenicsx(0.09, "-components", 3, "-modes"), peers.P2_SOLID)),
    "p2-no-modes": Problem("FEniCSx, the same without modes", against(fenicsx(0.09, "-components", 3), peers.P2_SOLID)),
    "p2-poisson": Problem("FEniCSx, P2 Poisson", against(fenicsx(0.05, "-components", 1), peers.P2_POISSON)),
    "deck": Problem("Bracket deck", against(deck, peers.CALCULIX)),
    "frequencies": Problem("Bracket deck, 10 frequencies", against(frequencies, peers.CALCULIX_MODES)),
    "heating": Problem("Bracket deck, 100 steps of heat", against(heating, peers.CALCULIX_HEAT)),
    "plastic": Problem("Bracket deck, large plastic strains", against(plastic(4), peers.CALCULIX_NEWTON)),
    "contact": Problem("Bracket deck, with friction on a plate", against(contact(4.6), peers.CALCULIX_CONTACT)),
    "coarse": Problem("Coarse bracket", against(bracket(12), peers.DIRECT_FIRST_3D)),
    "membrane": Problem("2D membrane, tri6", against(membrane, peers.DIRECT_FIRST)),
    "beam": Problem("Beam of 200:1, hex20", against(beam, peers.DIRECT_FIRST_3D)),
    "rubber": Problem("Bracket, ν = 0.4999", against(bracket(4, "-poisson", 0.4999), peers.DIRECT_FIRST_3D)),
    "memory": Problem("Bracket on one rank", on_one_rank((1.6, 16))),
    "poisson-memory": Problem("Poisson on one rank", poisson_on_one_rank),
    "growth": Problem("Bracket at ten times the size", on_one_rank((1.6, 16), (0.71, 7))),
    "plastic-growth": Problem("Plastic bracket at ten times the size", at_sizes(plastic, 4, 1.62)),
    "contact-growth": Problem("Bracket on a plate at ten times the size", at_sizes(contact, 4.6, 1.75)),
    "modes": Problem("Twenty frequencies of the bracket", many_modes),
    "reuse": Problem("ex56 with new values", new_values),
    "products": Problem("Products of the bracket", products),
}
