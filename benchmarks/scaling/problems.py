"""The problems, as case files of a wanted size. Each stays the same body under the same loads, on a finer mesh."""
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
import yaml

from . import ROOT, Refusal

# Gmsh gives the bracket about this many unknowns over the cube of the elements' size, in mm.
BRACKET_DENSITY = 4e6
# Larger elements no longer make a smaller mesh, only a worse one.
LARGEST_ELEMENT = 20.0
# Unknowns of the mesh before it is refined: some 50 cells, with which METIS can balance the ranks.
FEWEST_PER_RANK = 250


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
    return Case({"mesh": cube(size.unknowns), "physics": "heat", "materials": {"body": {"conductivity": 1, "source": 1}},
                 "boundaries": walls})


def elasticity(size: Size) -> Case:
    return Case({"mesh": cube(size.unknowns / 3), "physics": "solid",
                 "materials": {"body": {"young": 1, "poisson": 0.3}},
                 "boundaries": {"xmin": {"displacement": [0, 0, 0]}, "xmax": {"force": [0, 0, -1]}}})


@functools.cache
def mesh_bracket(h: float) -> tuple[bytes, list[int]]:
    """The file, and its numbers of corners, edges, faces and cells."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bracket.msh")
        subprocess.run(["gmsh", "-3", "-v", "1", "-bin", "-setnumber", "h", str(h), ROOT / "meshes" / "bracket.geo",
                        "-o", path], stdin=subprocess.DEVNULL, check=True)
        corners = np.sort(meshio.read(path, "gmsh").cells_dict["tetra10"][:, :4])
        parts = (corners[:, list(itertools.combinations(range(4), k))].reshape(-1, k) for k in range(1, 5))
        return path.read_bytes(), [len(np.unique(part, axis=0)) for part in parts]


def refined_unknowns(counts: list[int], refine: int) -> int:
    """Nodes divide each edge into equal steps, and a simplex has a binomial number of them inside it."""
    steps = 2 << refine
    return 3 * sum(count * math.comb(steps - 1, dimension) for dimension, count in enumerate(counts))


def bracket(size: Size) -> Case:
    """One rank reads and partitions the mesh, so refinement has to keep that mesh within one rank's load."""
    refine = max(1, math.ceil(math.log2(size.unknowns / size.load) / 3))
    while refine > 1 and size.unknowns / 8 ** refine < FEWEST_PER_RANK * size.ranks:
        refine -= 1
    h, tried = (BRACKET_DENSITY * 8 ** refine / size.unknowns) ** (1 / 3), {}
    for _ in range(6):
        h = round(min(h, LARGEST_ELEMENT), 3)
        ratio = tried[h] = refined_unknowns(mesh_bracket(h)[1], refine) / size.unknowns
        if abs(ratio - 1) < 0.02:
            break
        h *= ratio ** 0.4
    h = min(tried, key=lambda h: abs(tried[h] - 1))
    if tried[h] > 1.25:
        raise Refusal(f"the refined bracket has at least {tried[h] * size.unknowns:.0f} unknowns, not {size.unknowns}; "
                      "raise --load, or leave it out of --problems")
    keys = yaml.safe_load((ROOT / "meshes" / "bracket.yaml").read_text())
    return Case(keys | {"mesh": f"bracket-{h}.msh"}, refine, mesh_bracket(h)[0])


PROBLEMS: dict[str, Callable[[Size], Case]] = {"poisson": poisson, "elasticity": elasticity, "bracket": bracket}
