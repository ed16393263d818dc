"""The problems, as case files of a wanted size. Each but the wind stays the same body under the same loads,
on a finer mesh."""
import functools
import itertools
import math
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from common import ROOT, Refusal

# Gmsh gives the bracket about this many unknowns over the cube of the elements' size, in mm.
BRACKET_DENSITY = 5e6
# Larger elements no longer make a smaller mesh, only a worse one.
LARGEST_ELEMENT = 20.0
# Unknowns of the mesh before it is refined: some 50 cells, with which METIS can balance the ranks.
FEWEST_PER_RANK = 250
WIND_STEPS = 600


@dataclass(frozen=True)
class Size:
    unknowns: int  # of all ranks
    load: int  # the unknowns that one rank has room for
    ranks: int  # the most that will share the case


@dataclass(frozen=True)
class Case:
    keys: dict[str, Any]
    refine: int = 0
    mesh: bytes = b""  # of the file that keys["mesh"] names


def cube(nodes: float) -> dict[str, Any]:
    side = max(2, int(nodes ** (1 / 3)))
    sides = min(([side + (d < longer) for d in range(3)] for longer in range(4)),
                key=lambda sides: abs(math.prod(sides) - nodes))
    return {"box": [1, 1, 1], "cells": [side - 1 for side in sides], "element": "hex8"}


def poisson(size: Size) -> Case:
    walls = {axis + end: {"temperature": 0} for axis in "xyz" for end in ("min", "max")}
    return Case({"mesh": cube(size.unknowns), "physics": "heat",
                 "materials": {"body": {"conductivity": 1, "source": 1}}, "boundaries": walls})


def elasticity(size: Size) -> Case:
    return Case({"mesh": cube(size.unknowns / 3), "physics": "solid",
                 "materials": {"body": {"young": 1, "poisson": 0.3}},
                 "boundaries": {"xmin": {"displacement": [0, 0, 0]}, "xmax": {"force": [0, 0, -1]}}})


@dataclass(frozen=True)
class Mesh:
    file: bytes
    counts: list[int]  # of corners, edges, faces and cells
    sound: bool  # Gmsh had no warning, such as of an element that curving has turned inside out


@functools.cache
def mesh_bracket(h: float) -> Mesh:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bracket.msh")
        done = subprocess.run(["gmsh", "-3", "-v", "2", "-bin", "-setnumber", "h", str(h), "-o", str(path),
                               ROOT / "meshes" / "bracket.geo"], stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise Refusal(f"Gmsh could not mesh the bracket with h = {h}:\n{done.stderr.decode(errors='replace')}")
        corners = np.sort(meshio.read(path, "gmsh").cells_dict["tetra10"][:, :4])
        parts = (corners[:, list(itertools.combinations(range(4), k))].reshape(-1, k) for k in range(1, 5))
        return Mesh(path.read_bytes(), [len(np.unique(part, axis=0)) for part in parts], b"Warning" not in done.stderr)


def refined_unknowns(counts: list[int], refine: int) -> int:
    """Nodes divide each edge into equal steps, and a simplex has a binomial number of them inside it."""
    steps = 2 << refine
    return 3 * sum(count * math.comb(steps - 1, dimension) for dimension, count in enumerate(counts))


def find_element_size(unknowns: int, refine: int) -> float:
    """By the secant method on logarithms. The holes keep the count from falling with the cube of large sizes."""
    def excess(h: float) -> float:
        return math.log(refined_unknowns(mesh_bracket(h).counts, refine) / unknowns)

    tried: list[float] = []
    h, power = (BRACKET_DENSITY * 8 ** refine / unknowns) ** (1 / 3), 2.5
    for _ in range(8):
        h = round(min(h, LARGEST_ELEMENT), 3)
        if tried and h != tried[-1]:
            power = min(3, max(1.3, (excess(tried[-1]) - excess(h)) / math.log(h / tried[-1])))
        tried.append(h)
        if abs(excess(h)) < 0.02 and mesh_bracket(h).sound:
            break
        h = min(h * math.exp(excess(h) / power), LARGEST_ELEMENT) * (1 if mesh_bracket(h).sound else 0.99)
    return min(tried, key=lambda h: (not mesh_bracket(h).sound, abs(excess(h))))


def bracket(size: Size) -> Case:
    """One rank reads and partitions the mesh, so refinement has to keep that mesh within one rank's load."""
    refine = max(1, math.ceil(math.log2(size.unknowns / size.load) / 3))
    while refine > 1 and size.unknowns / 8 ** refine < FEWEST_PER_RANK * size.ranks:
        refine -= 1
    h = find_element_size(size.unknowns, refine)
    unknowns = refined_unknowns(mesh_bracket(h).counts, refine)
    if unknowns > 1.25 * size.unknowns:
        raise Refusal(f"the refined bracket has at least {unknowns} unknowns, not {size.unknowns}; raise --load, or "
                      "leave it out of --problems")
    keys = {"mesh": f"bracket-{h}.msh", "physics": "solid", "materials": {"body": {"young": 210000, "poisson": 0.3}},
            "boundaries": {"bolts": {"displacement": [0, 0, 0]}, "pin": {"force": [-1000, 500, 0]}}}
    return Case(keys, refine, mesh_bracket(h).file)


def wind(size: Size) -> Case:
    """An unknown is a cell. The ranks' blocks lie side by side across the wind, so the domain and its row of buildings
    grow that way, and each rank keeps its faces. The time step is given, so that all runs take WIND_STEPS."""
    side = max(8, round((size.load / 4) ** (1 / 3)))
    planes = max(side, round(size.unknowns / (4 * side * side)))
    width = max(3, side // 4)
    lots = min(planes // side, 1000)
    row = {f"b{k}": {"box": {"from": [side, y, 0], "to": [side + width, y + width, width]}}
           for k in range(lots) for y in [k * planes // lots + side // 3]}
    return Case({"physics": "wind", "domain": {"from": [0, 0, 0], "to": [4 * side, planes, side], "spacing": 1},
                 "buildings": row, "inflow": {"speed": 1, "height": side, "roughness": 0.01},
                 "sources": {"road": {"from": [side / 2, 0, 1], "to": [side / 2, planes, 1], "rate": 1}},
                 "time": {"end": 0.05 * (WIND_STEPS - 1), "average_from": 0, "step": 0.05}})


PROBLEMS: dict[str, Callable[[Size], Case]] = {"poisson": poisson, "elasticity": elasticity, "bracket": bracket,
                                               "wind": wind}
