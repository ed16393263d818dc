"""Decks and Gmsh meshes of several blocks, each with its own nodes."""
import itertools
import os
import re
import subprocess

import meshio
import numpy as np
from blocks import PLANES, SOLIDS, card
from runs import summary_of
from tables import read_frd

E, NU, RHO = 1000., 0.25, 2.
STEEL = f"*MATERIAL, NAME=STEEL\n*ELASTIC\n{E}, {NU}\n*DENSITY\n{RHO}\n*CONDUCTIVITY\n5\n*EXPANSION\n1e-3\n"
# By the dimension and the number of corners
FACES = {(3, 4): "123 124 234 134", (3, 8): "1234 5678 1265 2376 3487 4158", (3, 6): "123 456 1254 2365 3146",
         (2, 3): "12 23 31", (2, 4): "12 23 34 41"}
GMSH = {(2, 3): 2, (2, 4): 3, (3, 4): 4, (3, 8): 5, (1, 2): 1}


class Parts:
    def __init__(self):
        self.x = {}
        self.cells = {}  # by id: the part, the type, the number of corners, the nodes
        self.cards = ""
        self.groups = {}

    def add(self, name, kind, low, high, bricks, jitter=0., place=lambda x: x):
        """`jitter` moves the corners within the block and within its sides. `place` then maps all nodes."""
        self.dimension = dimension = len(bricks)
        elements, edges = (SOLIDS if dimension == 3 else PLANES)[int(re.search(r"(\d+)[RI]?$", kind)[1])]
        chance, corner_at, ids = np.random.default_rng(len(self.x)), {}, {}
        for corner in itertools.product(*(range(n + 1) for n in bricks)):
            moved = corner + jitter * chance.uniform(-1, 1, dimension) * (np.mod(corner, bricks) > 0)
            corner_at[corner] = np.add(low, np.subtract(high, low) * moved / bricks)
        for brick in itertools.product(*map(range, bricks)):
            for element in elements:
                corners = [tuple(b + int(c) for b, c in zip(brick, corner)) for corner in element]
                keys = [(c, c) for c in corners] + [tuple(sorted(corners[int(e)] for e in edge))
                                                    for edge in edges.split()]
                for key in keys:
                    if key not in ids:
                        ids[key] = len(self.x) + 1
                        self.x[ids[key]] = place(np.append((corner_at[key[0]] + corner_at[key[1]]) / 2,
                                                           [0] * (3 - dimension)))
                self.cells[len(self.cells) + 1] = (name, kind, len(corners), [ids[key] for key in keys])
        return self

    def nodes(self, where, part=None):
        own = {n for name, _, _, nodes in self.cells.values() if part in (None, name) for n in nodes}
        return [n for n in sorted(own) if where(*self.x[n])]

    def nset(self, name, where, part=None):
        self.cards += card(f"*NSET, NSET={name}", [[n] for n in self.nodes(where, part)])
        return self

    def surface(self, name, where, part=None, behind=lambda *x: True):
        """The faces whose corners are all there, of the elements whose centres are `behind`."""
        rows, self.groups[name] = [], []
        for cell, (own, _, corners, nodes) in self.cells.items():
            for number, face in enumerate(FACES[self.dimension, corners].split()):
                face = [nodes[int(k) - 1] for k in face]
                if part in (None, own) and all(where(*self.x[n])
                                               for n in face) and behind(*np.mean([self.x[n] for n in nodes], 0)):
                    rows.append([cell, f"S{number + 1}"])
                    self.groups[name].append(face)
        assert rows
        self.cards += card(f"*SURFACE, NAME={name}", rows)
        return self

    def deck(self, material=STEEL):
        text = card("*NODE, NSET=NALL", [[n, *(f"{v:.14g}" for v in x)] for n, x in self.x.items()])
        for (name, kind), cells in itertools.groupby(self.cells.items(), lambda item: item[1][:2]):
            text += card(f"*ELEMENT, TYPE={kind}, ELSET={name}", [[i, *cell[3]] for i, cell in cells])
            text += f"*ELSET, ELSET=EALL\n{name}\n"
        return text + self.cards + material + "*SOLID SECTION, ELSET=EALL, MATERIAL=STEEL\n"

    def prescribed(self, where, field):
        return card("*BOUNDARY", [[n, d + 1, d + 1, f"{value:.13g}"] for n in self.nodes(where)
                                  for d, value in enumerate(field(self.x[n])[:self.dimension])])

    def write_gmsh(self, folder):
        """Of linear cells. Its groups are `body` and the surfaces."""
        groups = [(self.dimension, "body", [cell[3] for cell in self.cells.values()])]
        groups += [(self.dimension - 1, name, faces) for name, faces in self.groups.items()]
        elements = [(GMSH[d, len(nodes)], 2, tag + 1, tag + 1, *nodes) for tag, (d, _, all_) in enumerate(groups)
                    for nodes in all_]
        sections = {"PhysicalNames": [(d, tag + 1, f'"{name}"') for tag, (d, name, _) in enumerate(groups)],
                    "Nodes": [(n, *x) for n, x in self.x.items()],
                    "Elements": [(i + 1, *row) for i, row in enumerate(elements)]}
        (folder / "parts.msh").write_text("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n" + "".join(
            f"${name}\n{len(rows)}\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows) + f"$End{name}\n"
            for name, rows in sections.items()))
        return "parts.msh"


def at(axis, value):
    return lambda *x: abs(x[axis] - value) < 1e-9


def static(cards=""):
    return f"*STEP\n*STATIC\n{cards}*END STEP\n"


def solve_deck(folder, text, *words, ranks=1):
    (folder / "job.inp").write_text(text)
    return summary_of(folder / "job.inp", "--rtol", "1e-11", *words, ranks=ranks)


def fields(folder, name="job"):
    return meshio.read(folder / "results" / f"{name}.vtu")


def against_calculix(folder, block="DISP"):
    """The last blocks of ours and of CalculiX's, after solve_deck."""
    subprocess.run([os.environ["CCX"], "job"], cwd=folder, check=True, capture_output=True)
    return [read_frd(where / "job.frd").values(block)[-1] for where in (folder / "results", folder)]
