"""A bar of two unit bricks along x, and ways to vary its deck. Nodes 1 to 4 are at x = 0, and 9 to 12 at x = 2."""
POINTS = [(x, y, z) for x in (0, 1, 2) for y, z in ((0, 0), (1, 0), (1, 1), (0, 1))]
BRICKS = "1, 1, 5, 6, 2, 4, 8, 7, 3\n2, 5, 9, 10, 6, 8, 12, 11, 7\n"  # face 4 looks along x, and face 2 along z
NODES = "".join(f"{n}, {x:.1f}, {y:.1f}, {z:.1f}\n" for n, (x, y, z) in enumerate(POINTS, 1))
MESH = f"""*NODE, NSET=NALL
{NODES}*ELEMENT, TYPE=C3D8, ELSET=EALL
{BRICKS}*NSET, NSET=ROOT
1, 2, 3, 4
*NSET, NSET=TIP
9, 10, 11, 12
*SURFACE, NAME=END
2, S4
"""
MATERIAL = "*MATERIAL, NAME=STEEL\n*ELASTIC\n200., 0.25\n*DENSITY\n2.\n*CONDUCTIVITY\n4.\n"
SECTION = "*SOLID SECTION, ELSET=EALL, MATERIAL=STEEL\n"
LOADS = "*BOUNDARY\nROOT, 1, 3\n*CLOAD\nTIP, 2, 1.5\n*DLOAD\n2, P4, 0.5\n"


def static(cards="", procedure="*STATIC\n"):
    return f"*STEP\n{procedure}{cards}*END STEP\n"


def heat(cards=""):
    return static(cards, "*HEAT TRANSFER, STEADY STATE\n")


def deck(*steps, model=""):
    return MESH + MATERIAL + SECTION + model + "".join(steps or [static(LOADS)])


def assembly(instances, *steps, part="", sets=""):
    """`instances` maps their names to their placements."""
    placed = "".join(f"*Instance, name={name}, part=Bar\n{lines}*End Instance\n" for name, lines in instances.items())
    return (f"*Part, name=Bar\n{MESH}{SECTION},\n{part}*End Part\n*Assembly, name=Assembly\n{placed}{sets}"
            f"*End Assembly\n{MATERIAL}{''.join(steps)}")


def swap(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def line_of(text, start):
    """The number of the last line that starts so."""
    return [n for n, line in enumerate(text.splitlines(), 1) if line.startswith(start)][-1]


CLEAN = deck()
SQUARE = f"""*NODE
1, 1., 0.
2, 2., 0.
3, 2., 1.
4, 1., 1.
*ELEMENT, TYPE=CPS4, ELSET=EALL
1, 1, 2, 3, 4
{MATERIAL}{SECTION}"""
