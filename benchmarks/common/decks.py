"""The bracket as a deck: nodes with 13 digits, C3D10 elements, the supports and a force at each node of the pin."""
from pathlib import Path
from typing import Any

import numpy as np

STEEL = "*ELASTIC\n210000, 0.3\n"
PULLED = "*BOUNDARY\nBOLTS, 1, 3\n*CLOAD\nPIN, 1, -1.\n*NODE FILE\nU\n*EL FILE\nS\n"
DENSITY = "*DENSITY\n7.85e-9\n"


def nodes_of(mesh: Any, group: str) -> Any:
    return np.unique(mesh.cells_dict["triangle6"][mesh.cell_sets_dict[group]["triangle6"]]) + 1


def write_deck(mesh: Any, path: Path, copies: int = 1, procedure: str = "*STATIC", elastic: str = STEEL,
               cards: str = "", loading: str = PULLED, step: str = "*STEP") -> None:
    """`cards` are added to the model, before its step. `loading` has the step's supports, loads and requests."""
    points, cells = mesh.points, mesh.cells_dict["tetra10"] + 1
    firsts = [copy * len(points) for copy in range(copies)]
    with path.open("w") as deck:
        deck.write("*NODE, NSET=NALL\n")
        for copy, first in enumerate(firsts):
            rows = np.column_stack([first + 1 + np.arange(len(points)), points + [0, 100 * copy, 0]])
            np.savetxt(deck, rows, "%d, %.13g, %.13g, %.13g")
        deck.write("*ELEMENT, TYPE=C3D10, ELSET=EALL\n")
        for copy, first in enumerate(firsts):
            rows = np.column_stack([copy * len(cells) + 1 + np.arange(len(cells)), first + cells])
            np.savetxt(deck, rows, "%d", ", ")
        for group in ("bolts", "pin"):
            deck.write(f"*NSET, NSET={group.upper()}\n")
            np.savetxt(deck, np.add.outer(firsts, nodes_of(mesh, group)).ravel(), "%d,")
        deck.write(f"*MATERIAL, NAME=STEEL\n{elastic}*SOLID SECTION, ELSET=EALL, MATERIAL=STEEL\n{cards}"
                   f"{step}\n{procedure}\n{loading}*END STEP\n")


def write_modal_deck(mesh: Any, path: Path, modes: int) -> None:
    write_deck(mesh, path, procedure=f"*FREQUENCY\n{modes}", elastic=STEEL + DENSITY,
               loading="*BOUNDARY\nBOLTS, 1, 3\n*NODE FILE\nU\n*EL FILE\nS\n")


def write_heating_deck(mesh: Any, path: Path, solver: str = "", steps: int = 100) -> None:
    """The pin is heated in steps of two seconds, of which every tenth is written."""
    write_deck(mesh, path, procedure=f"*HEAT TRANSFER, DIRECT{solver}\n2., {2. * steps}",
               elastic=DENSITY + "*CONDUCTIVITY\n45\n*SPECIFIC HEAT\n4.6e8\n",
               cards="*INITIAL CONDITIONS, TYPE=TEMPERATURE\nNALL, 20\n",
               loading="*BOUNDARY\nBOLTS, 11, 11, 20\n*CFLUX\nPIN, 11, 50\n*NODE FILE, FREQUENCY=10\nNT\n")


def pulled(mesh: Any, newtons: float, supports: str = "BOLTS, 1, 3") -> str:
    return (f"*BOUNDARY\n{supports}\n*CLOAD\nPIN, 1, {-newtons / len(nodes_of(mesh, 'pin')):.9g}\n"
            "*NODE FILE, FREQUENCY=1000\nU\n*EL FILE, FREQUENCY=1000\nS\n")


def write_plastic_deck(mesh: Any, path: Path, solver: str = "") -> None:
    """At large strain, with a plastic zone that goes through the foot between the rib and the bolts."""
    write_deck(mesh, path, step="*STEP, NLGEOM", procedure=f"*STATIC{solver}\n0.5, 1.", loading=pulled(mesh, 8000),
               elastic=STEEL + "*PLASTIC\n250, 0\n450, 0.1\n")


def surface(mesh: Any, group: str) -> str:
    cells = mesh.cells_dict["tetra10"]
    inside = np.isin(cells[:, :4] + 1, nodes_of(mesh, group))
    lines = [f"{cell + 1}, S{face + 1}\n" for face, corners in enumerate([[0, 1, 2], [0, 1, 3], [1, 2, 3], [0, 2, 3]])
             for cell in np.flatnonzero(inside[:, corners].all(axis=1))]
    return f"*SURFACE, NAME={group.upper()}\n" + "".join(lines)


def write_contact_deck(mesh: Any, path: Path, formulation: str = "") -> None:
    """Of meshes/bracket_on_plate.geo. The bracket's heel presses on the plate and slips, and the foot lifts off."""
    cards = (surface(mesh, "foot") + surface(mesh, "top") + "*NSET, NSET=GROUND\n"
             + "".join(f"{node},\n" for node in nodes_of(mesh, "ground"))
             + "*SURFACE INTERACTION, NAME=DRY\n*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n1e6\n"
             "*FRICTION\n0.2, 1e5\n"
             f"*CONTACT PAIR, INTERACTION=DRY, TYPE={formulation or 'SURFACE TO SURFACE'}\nFOOT, TOP\n")
    write_deck(mesh, path, cards=cards, loading=pulled(mesh, 5000, "BOLTS, 1, 3\nGROUND, 1, 3"))


def read_frequencies(dat: Path) -> Any:
    return np.array([float(row[39:55]) for row in dat.read_text().split("\n\n")[2].splitlines()])


def read_temperatures(frd: Path) -> Any:
    """The last NDTEMP block, by the nodes' ids."""
    block = frd.read_text().rpartition(" -4  NDTEMP")[2].partition("\n -3")[0]
    return np.array([float(row[13:25]) for row in sorted(block.splitlines()) if row.startswith(" -1")])


def read_displacements(frd: Path) -> Any:
    """The last DISP block, a row for each node in the order of their ids."""
    block = frd.read_text().rpartition(" -4  DISP")[2].partition("\n -3")[0]
    rows = sorted(line for line in block.splitlines() if line.startswith(" -1"))
    return np.array([[float(row[k:k + 12]) for k in (13, 25, 37)] for row in rows])
