"""Writes the mesh of a deck: a warped block of any type of element, with ids that are sparse and in no order."""
import itertools
import random
import re

import numpy as np

SQUARE = ["000", "100", "110", "010"]
TRIANGLES = [["000", "100", "110"], ["000", "110", "010"]]
TETRAHEDRA = [["000", a, b, "111"] for a, b in itertools.pairwise(["100", "110", "010", "011", "001", "101", "100"])]


def extruded(face):
    return face + [corner[:2] + "1" for corner in face]


# By the number of nodes: the corners of the elements in one brick, and the edges that have a node.
SOLIDS = {4: (TETRAHEDRA, ""), 10: (TETRAHEDRA, "01 12 20 03 13 23"),
          6: (list(map(extruded, TRIANGLES)), ""), 15: (list(map(extruded, TRIANGLES)), "01 12 20 34 45 53 03 14 25"),
          8: ([extruded(SQUARE)], ""), 20: ([extruded(SQUARE)], "01 12 23 30 45 56 67 74 04 15 26 37")}
PLANES = {3: (TRIANGLES, ""), 6: (TRIANGLES, "01 12 20"), 4: ([SQUARE], ""), 8: ([SQUARE], "01 12 23 30")}


def card(title, rows):
    """A line holds 16 entries."""
    return title + "\n" + "".join(
        ",\n".join(", ".join(map(str, row[i:i + 16])) for i in range(0, len(row), 16)) + "\n" for row in rows)


def block(kind, bricks=(3, 2, 2), first_id=1):
    """Sets of nodes: NALL, and FIX and TIP at the ends in x. Sets of elements: EALL, and its halves NEAR and FAR."""
    solid = "3D" in kind
    elements, edges = (SOLIDS if solid else PLANES)[int(re.search(r"(\d+)R?$", kind)[1])]
    cells = []
    for brick in itertools.product(*map(range, bricks[:2]), range(bricks[2] if solid else 1)):
        for element in elements:
            corners = [tuple(b + int(c) for b, c in zip(brick, corner)) for corner in element]
            cells.append([(c, c) for c in corners] +
                         [tuple(sorted(corners[int(end)] for end in edge)) for edge in edges.split()])
    nodes = sorted({node for cell in cells for node in cell})
    chance = random.Random(1)
    node_id = dict(zip(nodes, chance.sample(range(first_id, first_id + 2 * len(nodes)), len(nodes))))
    cell_id = chance.sample(range(first_id, first_id + 2 * len(cells)), len(cells))

    def position(node):
        x, y, z = np.transpose(node)
        return np.mean([1 + x + x * y / 8, y + x * x / 16, z * (1 + x / 4)], axis=1)

    half = len(cells) // 2
    return "".join([
        card("*NODE, NSET=NALL", [[node_id[n], *position(n)] for n in nodes]),
        card(f"*ELEMENT, TYPE={kind}, ELSET=EALL", [[i, *map(node_id.get, cell)] for i, cell in zip(cell_id, cells)]),
        card("*NSET, NSET=Fix", [[node_id[n]] for n in nodes if n[1][0] == 0]),
        card("*NSET, NSET=TIP", [[node_id[n]] for n in nodes if n[0][0] == bricks[0]]),
        card("*ELSET, ELSET=NEAR", [[i] for i in cell_id[:half]]),
        card("*ELSET, ELSET=FAR", [[i] for i in cell_id[half:]])])
