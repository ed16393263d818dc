"""What cards mean: the totals of steps, the constants of materials, instances and requests."""
import numpy as np
import pytest
from decks import CLEAN, MESH, POINTS, SQUARE, assembly, deck, heat, static, swap

U, RF, NT, RFL, S, E, ME, HFL = range(8)
RAMP = "*AMPLITUDE, NAME=RAMP\n0, 0, 10, 10\n*AMPLITUDE, NAME=TOTAL, TIME=TOTAL TIME\n0, 0\n10, 10\n"


@pytest.fixture
def steps(parse):
    """One list of each step. Steps that are given as cards alone are static."""
    def run(key, *cards, model=RAMP):
        return [step[key] for step in parse(deck(*(c if c.startswith("*STEP") else static(c) for c in cards),
                                                 model=model))["steps"]]
    return run


def test_forces_add_in_a_step_and_are_replaced_in_the_next(steps):
    assert steps("loads", "*CLOAD\n9, 1, 1.\n10, 1, 2.\n*CLOAD\n9, 1, 4.\n", "", "*CLOAD\n9, 1, 8.\n9, 1, 8.\n",
                 "*CLOAD\n11, 1, 1.\n*CLOAD, OP=NEW\n", "*CLOAD, OP=NEW\n12, 3, 1.\n*CLOAD, OP=NEW\n") == [
        [[9, 0, 5], [10, 0, 2]], [[9, 0, 5], [10, 0, 2]], [[9, 0, 16], [10, 0, 2]],
        [[9, 0, 16], [10, 0, 2], [11, 0, 1]], [[12, 2, 1]]]


def test_repeats_in_a_set_count_only_for_calculix(parse, steps):
    twice, load = "*NSET, NSET=TWICE\n9, 9\n", "*CLOAD\nTWICE, 1, 1.\n"
    assert steps("loads", load, model=twice) == [[[9, 0, 2]]]
    assert parse(assembly({"A": ""}, static(load), part=twice))["steps"][0]["loads"] == [[9, 0, 1]]


def test_supports(steps):
    assert steps("holds", "*BOUNDARY\n1, 1, 1, 2.\nONE, 1, 2, 3.\n", "*BOUNDARY, FIXED\n1, 2\n",
                 "*BOUNDARY, OP=NEW\nONE, 3\n", model="*NSET, NSET=ONE\n1\n*BOUNDARY\n2, 1\n") == [
        [[2, 0, 0, "single nodes"], [1, 0, 3, "single nodes"], [1, 1, 3, "ONE"]],
        [[2, 0, 0, "single nodes"], [1, 0, 3, "single nodes"], [1, 1, "frozen", "ONE"]], [[1, 2, 0, "ONE"]]]


@pytest.mark.parametrize("name, held", [("PINNED", [0, 1, 2]), ("XSYMM", [0]), ("YSYMM", [1]), ("ZSYMM", [2]),
                                        ("XASYMM", [1, 2]), ("YASYMM", [0, 2]), ("ZASYMM", [0, 1]), ("2, 11", [1, 2])])
def test_named_supports(steps, name, held):
    assert [component for _, component, _, _ in steps("holds", f"*BOUNDARY\n1, {name}\n")[0]] == held


def test_each_physics_has_its_own_supports_and_loads(steps):
    cards = (heat("*BOUNDARY\n1, 11, 11, 5.\n2, 1\n*CFLUX\n9, 11, 1.\n*CLOAD\n10, 1, 2.\n"), "*CLOAD\n11, 1, 3.\n",
             heat("*CLOAD, OP=NEW\n"))
    assert [[hold[:3] for hold in holds] for holds in steps("holds", *cards)] == [[[1, 0, 5]], [[2, 0, 0]], [[1, 0, 5]]]
    assert steps("loads", *cards) == [[[9, 0, 1]], [[10, 0, 2], [11, 0, 3]], [[9, 0, 1]]]


def test_amplitudes(steps):
    first = static("*CLOAD, AMPLITUDE=RAMP\n9, 1, 1.\n*CLOAD, AMPLITUDE=TOTAL\n10, 1, 1.\n*CLOAD\n10, 1, 100.\n"
                   "*CLOAD, AMPLITUDE=RAMP, TIME DELAY=0.5\n11, 1, 1.\n", "*STATIC\n0.1, 2.\n")
    cards = first, "", static("", "*STATIC, TIME RESET\n"), static("", "*STATIC, TOTAL TIME AT START=20.\n")
    assert steps("time", *cards) == [2, 3, 3, 21]
    assert [[value for _, _, value in loads] for loads in steps("loads", *cards)] == [
        [2, 102, 1.5], [2, 103, 1.5], [2, 103, 1.5], [2, 110, 1.5]]


@pytest.mark.parametrize("amplitude, factor", [
    ("\n5, 7", 7), ("\n0, 0, .5, 3", 3), ("\n0, 0, .5, 1, 1.5, 3, 2, 0", 2), (", SHIFTX=0.5, SHIFTY=1\n0, 0, 1, 4", 3),
    (", DEFINITION=SMOOTH STEP\n0, 0, 4, 1", 0.103515625)])
def test_shapes_of_amplitudes(steps, amplitude, factor):
    assert steps("loads", "*CLOAD, AMPLITUDE=A\n9, 1, 1.\n",
                 model=f"*AMPLITUDE, NAME=A{amplitude}\n") == [[[9, 0, factor]]]


@pytest.mark.parametrize("cards, noted", [
    ("*CLOAD\nN, 1, 1.\n", "set 'N' lists node 9"), ("*DLOAD\nE, P4, 1.\n", "set 'E' lists element 2"),
    ("*DLOAD\nE, BX, 1.\n", "set 'E' lists element 2"),
    ("*DSLOAD\nS, P, 1.\n", "surface 'S' lists face 4 of element 2"),
    ("*NODE PRINT, NSET=N, TOTALS=ONLY\nRF\n", "set 'N' lists node 9"),
    ("*BOUNDARY\nN, 1\n*DLOAD\nE, GRAV, 1., 1\n*CLOAD\nTIP, 1, 1.\n", None)])
def test_repeats_that_count_are_noted(parse, cards, noted):
    repeats = "*NSET, NSET=N\nTIP, 9\n*ELSET, ELSET=E\n2, 1, 2\n*SURFACE, NAME=S\n2, S4\n2, S4\n"
    notes = parse(deck(static(cards), static(cards), model=repeats))["notes"]
    assert [f"{noted} more than once" in note for note in notes] == ([True] if noted else [])
    assert parse(assembly({"A": ""}, static(cards), part=repeats))["notes"] == []


def test_pressures_and_tractions(steps):
    sides = steps("sides", "*DLOAD\n2, P4, 1.\n1, P2, 7.\n*DSLOAD\nEND, P, 2.\n",
                  "*DLOAD\n1, P2, 0.\n2, TRVEC4, 10., 0, 3, 4\n", "*DSLOAD, OP=NEW\n")
    assert [[(cell, kind, value) for cell, _, kind, value in step] for step in sides] == [
        [(2, "pressure", [3, 0, 0]), (1, "pressure", [7, 0, 0])],
        [(2, "pressure", [3, 0, 0]), (2, "traction", pytest.approx([0, 6, 8]))], []]


def test_films_replace_and_fluxes_add(steps):
    [sides] = steps("sides", heat("*FILM\n2, F4, 1., 2.\n*SFILM, AMPLITUDE=A, FILM AMPLITUDE=B\nEND, F, 20., 3.\n"
                                  "*DFLUX\n2, S4, 1.\n*DSFLUX\nEND, S, 2.\n"),
                    model="*AMPLITUDE, NAME=A\n0, 2\n*AMPLITUDE, NAME=B\n0, 10\n")
    assert [side[2:] for side in sides] == [["flux", [3, 0, 0]], ["film", [30, 40, 0]]]


def test_gravity(parse, steps):
    cards = "*DLOAD\nEALL, GRAV, 1., 0, 0, 2\n", "*DLOAD\nEALL, GRAV, 2., 0, 0, 1\n", "*DLOAD\nEALL, GRAV, 3., 1\n"
    assert [[body[2] for body in step[::2]] for step in steps("bodies", *cards, "*DLOAD, OP=NEW\n")] == [
        [[0, 0, 1]], [[0, 0, 2]], [[0, 0, 2], [3, 0, 0]], []]
    last = parse(assembly({"A": ""}, *(static(swap(card, "EALL", "")) for card in cards)))["steps"][-1]
    assert last["bodies"] == [[cell, "gravity", [3, 0, 0]] for cell in (1, 2)]


def test_loads_in_cells(steps):
    assert steps("bodies", "*DLOAD\nEALL, BX, 2.\nEALL, BY, 2.\n1, CENTRIF, 9., 1, 2, 3, 0, 0, 5\n",
                 heat("*DFLUX\nEALL, BF, 1.\n2, BF, 2.\n")) == [
        [[1, "centrifugal", [9, 0, 0], [1, 2, 0], [0, 0, 1]],
         *([cell, "force", force] for force in ([2, 0, 0], [0, 2, 0]) for cell in (1, 2))],
        [[1, "source", [1, 0, 0]], [2, "source", [3, 0, 0]]]]


def test_temperatures(parse, steps):
    cards = ("*TEMPERATURE\n1, 5.\n1, 6.\n*TEMPERATURE, AMPLITUDE=TOTAL\n2, 1.\n", "", heat(), "",
             "*TEMPERATURE, OP=NEW\n3, 1.\n")
    assert steps("temperatures", *cards) == [[[1, 0, 6], [2, 0, 1]], [[2, 0, 2]], [], [], [[3, 0, 1]]]
    assert steps("reset", *cards) == [False, False, False, False, True]
    initial = parse(deck(model="*INITIAL CONDITIONS, TYPE=TEMPERATURE\nROOT, 20.\n2, 30., 0.\n"))["initial"]
    assert initial == [[1, 0, 20], [2, 0, 30], [3, 0, 20], [4, 0, 20]]


def test_requests(parse, steps):
    cards = ("*NODE FILE\nU\n*NODE FILE\nRF\n*EL FILE\nS, NOE\n*NODE PRINT, NSET=TIP, TOTALS=ONLY\nRF\n"
             "*EL PRINT, ELSET=EALL\nE\n",
             "*EL FILE\nME, HFL\n*NODE PRINT, NSET=ROOT\nU, NT\n", heat(), "*Output, field, variable=PRESELECT\n")
    filed = [{q for q in range(8) if bits >> q & 1} for bits in steps("filed", *cards)]
    assert filed == [{U, RF, S}, {U, RF, ME}, {HFL}, {U, RF, NT, S, E}]
    assert steps("tables", *cards)[:3] == [
        [[RF, "TIP", [9, 10, 11, 12], 2], [E, "EALL", [1, 2], 0]],
        [[E, "EALL", [1, 2], 0], [U, "ROOT", [1, 2, 3, 4], 0],
         [NT, "ROOT", [1, 2, 3, 4], 0]], [[NT, "ROOT", [1, 2, 3, 4], 0]]]
    notes = parse(deck(static("*EL FILE\nENER\n*SECTION PRINT\nSOF\n*NODE PRINT, NSET=NONE\nU\n"
                              "*BOUNDARY\n1, 11\n")))["notes"]
    assert all(word in note for word,
               note in zip(["ENER", "*SECTION PRINT", "'NONE'", "*TEMPERATURE"], notes, strict=True))


@pytest.mark.parametrize("text, note", [
    (deck(static("*CLOAD\n9, 1, 1.\n*CLOAD, OP=NEW\n")), "OP=NEW clears nothing"),
    (deck(static("*BOUNDARY\nNONE, 1\n"), model="*NSET, NSET=NONE\n"), "set 'NONE' is empty"),
    (deck(heat("*CLOAD\n9, 1, 1.\n")), "*CLOAD has no effect on heat steps"),
    (deck(static("*TEMPERATURE\nTIP, 5.\n")), "no initial temperatures"),
    (deck(heat(), static()), "no initial temperatures")], ids=range(5))
def test_what_may_surprise_is_noted(parse, text, note):
    [said] = parse(text)["notes"]
    assert note in said


def test_nonlinear_mechanics_do_not_matter_to_heat(parse):
    text = swap(deck(heat("*DLOAD\n1, P1NU\n")), "*STEP", "*STEP, NLGEOM", "*DENSITY", "*PLASTIC\n1, 0\n*DENSITY")
    assert parse(text)["materials"][0]["conductivity"] == 4


def stiffness(parse, cards):
    matrix = np.zeros((6, 6))
    matrix[np.triu_indices(6)] = parse(swap(CLEAN, "*ELASTIC\n200., 0.25", cards))["materials"][0]["stiffness"]
    return matrix + np.triu(matrix, 1).T


def test_orders_of_stiffness(parse):
    """The value of D1123 is written as 1123, and so on."""
    ours, theirs = [11, 22, 33, 12, 23, 13], [11, 22, 33, 12, 13, 23]
    values = [f"{theirs[i]}{theirs[j]}." for j in range(6) for i in range(j + 1)]
    full = stiffness(parse, "*ELASTIC, TYPE=ANISO\n" + "\n".join(", ".join(values[i:i + 8]) for i in (0, 8, 16)))
    assert all(full[i, j] in (100 * a + b, 100 * b + a) for i, a in enumerate(ours) for j, b in enumerate(ours))
    full[3:, :3] = full[:3, 3:] = full[3:, 3:][~np.eye(3, dtype=bool)] = 0
    assert (stiffness(parse,
                      "*ELASTIC, TYPE=ORTHO\n1111, 1122, 2222, 1133, 2233, 3333, 1212, 1313\n2323") == full).all()


def test_engineering_constants(parse):
    compliance = np.diag(1 / np.array([100., 50, 20, 7, 9, 8]))
    for i, j, ratio in (0, 1, 0.3), (0, 2, 0.2), (1, 2, 0.1):
        compliance[i, j] = compliance[j, i] = -ratio * compliance[i, i]
    got = stiffness(parse, "*ELASTIC, TYPE=ENGINEERING CONSTANTS\n100, 50, 20, .3, .2, .1, 7, 8\n9")
    np.testing.assert_allclose(got, np.linalg.inv(compliance), atol=1e-12)


def test_orders_of_conductivity(parse):
    for text, values in (deck(heat()), "11, 22, 33, 12, 13, 23"), (assembly({"A": ""}, heat()),
                                                                   "11, 12, 22, 13, 23, 33"):
        [material] = parse(swap(text, "*CONDUCTIVITY\n4.", "*CONDUCTIVITY, TYPE=ANISO\n" + values))["materials"]
        assert material["conductivities"] == [11, 22, 33, 12, 23, 13]


def test_tables_of_temperature(parse):
    [material] = parse(swap(CLEAN, "200., 0.25",
                            "200,0.25,-20\n100,0.25,300\n*EXPANSION, TYPE=ORTHO\n1,2,3,0\n1,2,4,9"))["materials"]
    assert (material["young"], material["poisson"]) == ([[-20, 200], [300, 100]], 0.25)
    assert material["expansions"] == [1, 2, [[0, 3], [9, 4]], 0, 0, 0]


@pytest.mark.parametrize("kind, line, plane, thickness",
                         [("CPS4", "", 1, 1), ("CPE4", "0.5,\n", 0, 0.5), ("CAX4", "0.5\n", 2, 1)])
def test_plane_sections(parse, kind, line, plane, thickness):
    [material] = parse(swap(SQUARE, "CPS4", kind) + line + static())["materials"]
    assert (material["plane"], material["thickness"]) == (plane, thickness)


def test_one_section_with_two_rules(parse):
    more = "".join(f"*ELEMENT, TYPE={kind}, ELSET=EALL\n{n}, 1, 2, 3, 4, 5, 6\n" for n,
                   kind in [(3, "C3D6"), (4, "C3D6")])
    assert [(m["cells"], m["reduced"]) for m in parse(deck(model=more))["materials"]] == [([0, 1], False),
                                                                                          ([2, 3], True)]


def test_instances_take_their_axes_along(parse):
    """B is shifted by 1 along x, and then turned about the line x = 0, y = 2."""
    text = assembly({"A": "", "B": "1., 0., 0.\n0., 2., 0., 0., 2., 7., 90.\n"},
                    static("*Cload\nA.9, 1, 1.\nB.9, 1, 1.\nB.1, 1, 1.\n"), sets="*Node\n1, 5., 5., 5.\n",
                    part="*Transform, nset=Tip\n0, 1, 0, 0, 0, 1\n*Orientation, name=O\n1, 0, 0, 0, 1, 0\n1, 90.\n")
    model = parse(swap(text, "MATERIAL=STEEL", "MATERIAL=STEEL, ORIENTATION=O"))
    assert model["nodes"] == [*range(1, 13), *range(101, 113), 121] and model["cells"] == [1, 2, 101, 102]
    assert model["x"][12:] == [[2 - y, 3 + x, z] for x, y, z in POINTS] + [[5, 5, 5]]
    assert [m["axes"] for m in model["materials"]] == [[[1, 0, 0], [0, 0, 1], [0, -1, 0]],
                                                       [[0, 1, 0], [0, 0, 1], [1, 0, 0]]]
    assert model["steps"][0]["loads"] == [[9, 1, 1], [109, 0, -1], [101, 0, 1]]


def test_a_mesh_inside_its_instance(parse):
    text = swap(assembly({"A": "0, 0, 1\nMESH"}, static()), MESH, "", "MESH", MESH)
    assert parse(text)["x"] == [[x, y, z + 1] for x, y, z in POINTS]


def test_equations_with_sets(parse):
    model = parse(deck(model="*NSET, NSET=BACK, UNSORTED\n4, 3, 2, 1\n"
                       "*EQUATION\n3\nTIP, 1, 1., BACK, 2, -1.\n5, 3, 2.\n"
                       "2\n5, 11, 1., 6, 0, -1.\n"))
    assert model["equations"] == [[[9 + k, 0, 1], [4 - k, 1, -1], [5, 2, 2]] for k in range(4)]
    assert model["heat equations"] == [[[5, 0, 1], [6, 0, -1]]]


def test_nodes_of_elements(steps):
    assert steps("loads", "*CLOAD\nN, 1, 1.\n",
                 model="*NSET, NSET=N, ELSET=EALL\n") == [[[n, 0, 1] for n in range(1, 13)]]
