"""Each kind of fault is refused with its cause and its line."""
import os

import pytest
from decks import (BRICKS, CLEAN, LOADS, MATERIAL, MESH, SECTION, SQUARE, assembly, deck, heat, line_of, static, swap)


def changed(*pairs):
    return swap(CLEAN, *pairs)


def model(cards, loads=""):
    return deck(static(loads), model=cards)


def step(cards):
    return deck(static(cards))


def law(cards):
    return changed("*ELASTIC\n200., 0.25\n", cards)


BODY = "*NODE\n20, 3, 0, 0\n21\n*RIGID BODY, NSET=TIP, REF NODE=20, ROT NODE=21\n"
SKIN = "*ELEMENT, TYPE=CPS4, ELSET=SKIN\n8, 9, 10, 11, 12\n"
TWO = {"A": "", "B": "0, 5, 0\n"}

# The deck, how the line at fault starts, and a part of the message.
FAULTS = [
    ("", None, "empty"),
    ("** nothing\n", None, "empty"),
    (MESH + MATERIAL + SECTION, None, "no *STEP"),
    (MATERIAL + static(), None, "no *ELEMENT"),
    (changed(SECTION, ""), None, "no *SOLID SECTION"),
    (CLEAN[1:], "NODE", "expected a keyword line"),
    (changed("*MATERIAL", "*MATERAIL"), "*ELASTIC",
     f"also not supported: *MATERAIL (job.inp:{line_of(CLEAN, '*MAT')})"),
    (step("*NODE FILE\nU\n**CLOAD\nTIP, 2, 1.5\n"), "TIP, 2", "a keyword line may be missing"),
    (step("*EL FILE\n**DLOAD\n2, P4, 0.5\n"), "2, P4", "a keyword line may be missing"),
    (CLEAN[:CLEAN.index("1.5") + 1], "*STEP", "no *END STEP; the deck may be truncated"),
    (CLEAN[:CLEAN.index("12, 11, 7")], "2, 5,", "needs 8 nodes, but it ends after 5"),
    (changed("*END STEP\n", static()), "*STEP", "no *END STEP before"),
    (CLEAN + "*END STEP\n", "*END", "no *STEP before"),
    (CLEAN + "TIP, 1, 5.\n", "TIP, 1", "unexpected data line"),
    (CLEAN + "*BOUNDARY\nTIP, 1\n", "*BOUNDARY", "inside a step"),
    (model("*CLOAD\nTIP, 1, 1.\n"), "*CLOAD", "inside a step"),
    (changed("*STATIC\n", ""), "*STEP", "no procedure"),
    (step("*STATIC\n"), "*STATIC", "already has the procedure"),
    (changed("*BOUNDARY\n", ""), "ROOT, 1", "expected a number in *STATIC, found 'ROOT'"),
    (changed("*STATIC\n", "*STATIC\n1, -1\n"), "1, -1", "must not be negative"),
    (changed("NSET=TIP", "NSET=TIP, NSET=TOP"), "*NSET", "twice"),
    (changed("NSET, NSET=TIP", "NSET"), "*NSET", "needs the parameter NSET="),
    (changed("TYPE=C3D8, ", ""), "*ELEMENT", "needs the parameter TYPE="),

    *((changed("1.5", number), "TIP, 2", f"expected a number in *CLOAD, found '{number}'")
      for number in ["NaN", "inf", "1.5N", "1 500", "1.5.1", "1e", "1e+", ".", "-", "0x10", "\u22121", "1;5", "<F>",
                     "1_0"]),
    (changed("1.5", "1e999"), "TIP, 2", "beyond the range"),
    (changed("TIP, 2, 1.5", "TIP, 2, 1e308\n9, 2, 1e308"), "*STEP", "beyond the range"),
    (changed("TIP, 2, 1.5", "TIP, 2"), "TIP, 2", "too few values"),
    (changed("TIP, 2, 1.5", "TIP, 2., 1.5"), "TIP, 2", "whole number"),
    (changed("TIP, 2, 1.5", "TIP\t2\t1.5"), "TIP\t", "expected one in field 2; separate values with commas"),
    *((changed("\n1, 2, 3, 4\n", f"\n{ids}, 3, 4\n"), ids, "separate values with commas") for ids in ["1 2", "1\t2"]),
    (assembly(TWO, static("*CLOAD\nA.1 2, 1, 1.\n")), "A.1 2", "expected one id or name"),
    *((step(f"{card}\n{keyword}\nTIP, 2, 1.5\n"), keyword, "a keyword line starts with *") for card, keyword in [
        ("*CONTROLS", "CLOAD"), ("*OUTPUT, FIELD", "Cload, op=NEW"), ("*RESTART, WRITE", '"*CLOAD"'),
        ("*CONTACT PRINT\nCDIS", "\u2217CLOAD"), ("*SURFACE, NAME=UNUSED", "\u2003*CLOAD")]),
    *((changed(old, new), start, "comma") for old, new, start in [
        ("1.5", "1,5", "TIP, 2"), ("0.5", "0,5", "2, P4"), ("200., 0.25", "200, 0,25", "200"),
        ("200., 0.25", "200,0,25", "200"), ("\n2.\n", "\n7,85e-9\n", "7,85"),
        ("12, 2.0, 0.0, 1.0", "12, 2,5, 0,5, 1,5", "12,"), ("12, 2.0, 0.0, 1.0", "12, 2,5, 0, 0", "12,"),
        ("ROOT, 1, 3", "ROOT, 1, 3, 0,1", "ROOT"), ("2, P4, 0.5", "EALL, GRAV, 9,81, 0, -1, 0", "EALL")]),
    (SQUARE + "0,5\n" + static(), "0,5", "comma"),
    (step("*TEMPERATURE\nTIP, 20,5\n"), "TIP, 20", "comma"),

    (changed("\n1, 0.0", "\n0, 0.0"), "0, 0.0", "ids start at 1"),
    (model("*NODE\n3, 9, 9, 9\n"), "3, 9", "node 3 is defined twice"),
    (changed("\n2, 5,", "\n1, 5,"), "1, 5,", "element 1 is defined twice"),
    (changed("11, 7\n", "11, 77\n"), "2, 5,", "element 2 lists node 77, which is not defined"),
    (changed("7, 3\n", "7\n"), "1, 1, 5", "needs 8 nodes, but its lines have 16"),
    (changed("11, 7\n", "11, 7, 1\n"), "2, 5,", "needs 8 nodes"),
    (changed("ROOT, 1", "CLAMP, 1"), "CLAMP", "node set 'CLAMP' is not defined"),
    (changed("ROOT, 1", "EALL, 1"), "EALL, 1", "needs a set of nodes, but 'EALL' is one of elements"),
    (changed("ROOT, 1", "99, 1"), "99", "node 99 is not defined"),
    (changed("\n1, 2, 3, 4\n", "\n1, 2, 3, 44\n"), "1, 2, 3", "set 'ROOT' lists node 44, which is not defined"),
    (model("*NSET, NSET=A\n44\n*NSET, NSET=ROOT\nA\n", LOADS), "44", "lists node 44"),
    (model("*NSET, NSET=A, GENERATE\n9, 1\n"), "9, 1", "GENERATE needs"),
    (model("*NSET, NSET=A, GENERATE\n1, 9, 0\n"), "1, 9", "GENERATE needs"),

    (changed(SECTION, "*ELSET, ELSET=ONE\n1\n" + swap(SECTION, "EALL", "ONE")), "2, 5,", "element 2 has no material"),
    (changed("MATERIAL=STEEL", "MATERIAL=BRASS"), "*SOLID", "material 'BRASS' is not defined"),
    (changed("MATERIAL=STEEL", "MATERIAL=STEEL, ORIENTATION=O"), "*SOLID", "orientation 'O' is not defined"),
    (model("*MATERIAL, NAME=Steel\n"), "*MATERIAL", "already"),
    (model("*ELASTIC\n1., 0.\n"), "*ELASTIC", "a second *ELASTIC"),
    (changed("*MATERIAL, NAME=STEEL\n", ""), "*ELASTIC", "must follow a *MATERIAL"),
    (changed("*ELASTIC\n", ""), "200", "unexpected data line"),
    (law("*ELASTIC\n"), "*ELASTIC", "needs a data line"),
    (law("*ELASTIC\n200., 0.3, 20.\n100., 0.3, 20.\n"), "100.", "must rise"),
    (law("*ELASTIC, TYPE=ORTHO\n9., 1, 9, 1, 1, 9, 4, 4\n"), "9.", "needs another data line"),
    (law("*ELASTIC, TYPE=ORTHO\n9., 1, 9, 1\n1, 9, 4, 4, 4\n"), "9.", "expected 8 on this line"),
    (law("*ELASTIC, TYPE=ENGINEERING CONSTANTS\n9., 9, 9, .6, .6, .6, 4, 4\n4.5\n"), "4.5", "not positive definite"),
    (changed("MATERIAL=STEEL\n", "MATERIAL=STEEL, ORIENTATION=O\n*ORIENTATION, NAME=O\n1., 0, 0, 2, 0, 0\n"), "1.",
     "parallel"),
    (model("*TRANSFORM, NSET=TIP, TYPE=C\n1., 1, 1, 1, 1, 1\n"), "1.", "must differ"),
    (SQUARE + "*NSET, NSET=N\n1\n*TRANSFORM, NSET=N\n1., 0, 1, 0, 1, 0\n" + static(), "1.", "along z"),

    (step("*BOUNDARY\nTIP, 3, 1\n"), "TIP, 3", "below the first"),
    (step("*BOUNDARY\nTIP, 8\n"), "TIP, 8", "degree of freedom 8"),
    (step("*BOUNDARY\nTIP, CLAMPED\n"), "TIP, C", "CLAMPED"),
    (step("*BOUNDARY\nTIP, 4, 4, 0.1\n"), "TIP, 4", "would be lost: node 12 has no rotations"),
    (step("*CLOAD\n9, 5, 1.\n"), "9, 5", "would be lost: node 9 has no rotations"),
    (step("*CLOAD\n9, 11, 1.\n"), "9, 11", "needs the degree of freedom 1 to 6"),
    (model(BODY, "*CLOAD\n20, 5, 1.\n"), "20, 5", "ROT NODE"),
    (model("*NODE, NSET=TIP\n20\n", LOADS), "TIP, 2", "would be lost: node 20 is in no element"),
    (model("*NODE\n20\n", "*BOUNDARY\n20, 1, 1, 0.1\n"), "20, 1", "would be lost"),
    (model("*NSET, NSET=NONE\n", "*CLOAD\nNONE, 1, 1.\n"), "NONE", "is empty"),
    (model("*ELSET, ELSET=NONE\n", "*DLOAD\nNONE, P1, 1.\n"), "NONE", "is empty"),
    (model("*NSET, NSET=NONE\n", "*BOUNDARY\nNONE, 1, 1, 0.1\n"), "NONE", "is empty"),
    (model("*NSET, NSET=NONE\n", "*TEMPERATURE\nNONE, 50.\n"), "NONE", "is empty"),
    (deck(static("*DLOAD\nEALL, CENTRIF, 1., 0, 0, 0, 1\n"), static("*DLOAD\n2, CENTRIF, 4., 0, 0, 0, 1\n")), "2, CEN",
     "element 2 also has the CENTRIF load of line"),
    (model(SKIN, "*DLOAD\nSKIN, P1, 1.\n"), "SKIN", "element 8 has no section"),
    (model(SKIN, "*DLOAD\nSKIN, GRAV, 1., 1, 0, 0\n"), "SKIN", "would be lost"),
    (step("*DLOAD\n1, P7, 1.\n"), "1, P7", "has no face 7"),
    (step("*DSLOAD\nEALL, P, 1.\n"), "EALL, P", "surface 'EALL' is not defined"),
    (swap(step("*DSLOAD\nEND, P, 1.\n"), "2, S4", "2, SPOS"), "2, SPOS", "expected a face"),
    (swap(step("*DSLOAD\nEND, P, 1.\n"), "NAME=END", "NAME=END, TYPE=NODE"), "*SURFACE", "TYPE=NODE"),
    (step("*DLOAD\nEALL, GRAV, 9.8\n"), "EALL, G", "direction of GRAV is zero"),
    (step("*DFLUX\n2, S4, 1.\n"), "*DFLUX", "no heat step follows"),
    (deck(heat("*TEMPERATURE\nTIP, 1.\n")), "*TEMPERATURE", "is for static steps"),
    (deck(heat("*FILM\n2, F4, 20., -1.\n")), "2, F4", "must not be negative"),
    (SQUARE + static("*CLOAD\n2, 3, 1.\n"), "2, 3, 1", "would be lost"),
    (SQUARE + static("*DLOAD\nEALL, GRAV, 1., 0, 1, 1\n"), "EALL, G", "would be lost"),
    (SQUARE + static("*DLOAD\nEALL, CENTRIF, 1., 0, 0, 0, 0, 1, 1\n"), "EALL, C", "can only spin"),
    (swap(SQUARE, "CPS", "CAX") + static("*DLOAD\nEALL, CENTRIF, 1., 1, 0, 0, 0, 1, 0\n"), "EALL, C",
     "about the y axis"),
    (step("*CLOAD, AMPLITUDE=A\n"), "*CLOAD", "amplitude 'A' is not defined"),
    (step("*CLOAD, TIME DELAY=1\n"), "*CLOAD", "needs an amplitude"),
    (model("*AMPLITUDE, NAME=A\n0, 0, 1\n", "*CLOAD, AMPLITUDE=A\n"), "0, 0, 1", "pairs"),
    (model("*AMPLITUDE, NAME=A\n2., 0, 1, 1\n", "*CLOAD, AMPLITUDE=A\n"), "2., 0", "must not fall"),

    (model("*EQUATION\n3\n9, 1, 1., 10, 1, -1.\n"), "9, 1, 1", "has 2 of its 3 terms"),
    (model("*EQUATION\n1\n9, 1, 1., 10, 1, -1.\n"), "9, 1, 1", "too many values"),
    (model("*EQUATION\n9, 1, 1., 10, 1, -1.\n"), "9, 1, 1", "number of an equation's terms"),
    (model("*EQUATION\n2\n9, 1, 1., 10, 11, -1.\n"), "9, 1, 1", "temperatures and displacements"),
    (model("*EQUATION\n2\n9, 1, 1., 10, 4, -1.\n"), "9, 1, 1", "node 10 has no rotations"),
    (model("*EQUATION\n2\nTIP, 1, 1., NALL, 1, -1.\n"), "TIP, 1", "as many nodes as the first"),
    (SQUARE + "*NODE\n9\n*EQUATION\n2\n2, 1, 1., 9, 3, -1.\n" + static(), "2, 1, 1", "node 9 has only directions"),
    (model("*RIGID BODY, REF NODE=1\n"), "*RIGID", "needs an NSET or an ELSET"),
    (model("*RIGID BODY, NSET=TIP, REF NODE=ROOT\n"), "*RIGID", "must be one node"),
    (model("*RIGID BODY, NSET=TIP, ROT NODE=1\n"), "*RIGID", "a node of its own"),

    (swap(assembly(TWO, static()), "B, part=Bar", "B, part=Rod"), "*Instance", "part 'ROD' is not defined"),
    (swap(assembly(TWO, static()), "name=B,", "name=a,"), "*Instance", "already"),
    (swap(assembly(TWO, static()), "*End Part\n", ""), "*Instance, name=A", "*PART of line 1 has not ended"),
    (assembly({"A": "0, 0, 0\n1., 1, 1, 1, 1, 1, 90\n"}, static()), "1., 1", "must differ"),
    (assembly(TWO, static("*CLOAD\n9, 1, 1.\n")), "9, 1, 1", "node 9 is not defined"),
    (assembly(TWO, static("*Cload\nA.9, 1, 1.\n*Cload, op=NEW\n")), "*Cload", "must be on the step's first card"),
    (assembly(TWO, static("*CLOAD\nB.9, 4, 1.\n")), "B.9", "node B.9 has no rotations"),
    (assembly(TWO, static(), sets="*Nset, nset=N, instance=C\n"), "*Nset", "instance 'C' is not defined"),
    (assembly(TWO, static("*Dload\n, GRAV, 1., 0, 0, 1\n"), static("*Dsload, op=NEW\n")), "*Dsload",
     "Abaqus would keep"),
    (assembly(TWO, static("*Dload\nA.EALL, CENTRIF, 1., 0, 0, 0, 1\nA.EALL, CENTRIF, 1., 0, 0, 0, 0, 1\n")), "A.E",
     "another axis"),
]


@pytest.mark.parametrize("text, start, cause", FAULTS, ids=[cause for _, _, cause in FAULTS])
def test_fault(parse, text, start, cause):
    message = parse(text, refused=True)
    assert cause in message
    assert message.startswith(f"job.inp:{line_of(text, start)}: " if start else "job.inp: ")


def test_all_that_is_unsupported_is_named_at_once(parse):
    text = deck(static(LOADS + "1, P1NU, 1.\n*CLAOD\n*BOUNDARY, SUBMODEL\n*RESTART, READ\n"),
                static("", "*HEAT TRANSFER\n"), static("*EQUATION\n", "*FREQUENCY\n10\n"),
                model="*Gap\n*INITIAL CONDITIONS, TYPE=STRESS\n*SHELL SECTION\n*SHELL SECTION\n")
    text = swap(text, "C3D8", "C3D8H", "*DENSITY", "*CREEP\n1, 0\n*DENSITY", "*STEP\n*STATIC",
                "*STEP, SHOCK\n*STATIC")
    message = parse(text, refused=True)
    shell = line_of(text, "*SHELL")
    expected = {f"{what} (job.inp:{line_of(text, start)})" for what, start in [
        ("*CREEP", "*CREEP"), ("*GAP", "*Gap"), ("*INITIAL CONDITIONS, TYPE=STRESS", "*INITIAL"),
        ("*STEP, SHOCK", "*STEP, S"), ("*DLOAD of type P1NU", "1, P1NU"), ("*CLAOD", "*CLAOD"),
        ("*BOUNDARY, SUBMODEL", "*BOUNDARY"), ("*RESTART, READ", "*RESTART"),
        ("*EQUATION after the first step", "*EQUATION"),
        ("element type C3D8H", "1, 1, 5")]} | {f"*SHELL SECTION (job.inp:{shell - 1}, job.inp:{shell})"}
    assert set(message.removeprefix("job.inp: not supported: ").split("; ")) == expected


@pytest.mark.parametrize("text, named", [
    (deck(swap(static("", "*MODAL DYNAMIC\n"), "*STEP", "*STEP, SHOCK")), ["*MODAL DYNAMIC", "*STEP, SHOCK"]),
    (swap(deck(heat(), swap(static("*DLOAD\n1, P1NU, 1.\n", "*VISCO\n"), "*STEP", "*STEP, SHOCK")),
          "*DENSITY", "*CREEP\n*DENSITY"), ["*VISCO", "*STEP, SHOCK", "*CREEP", "P1NU"]),
    (step("*GAP\n*DLOAD\n2\n*CFILM\n2, 1., 20., 0.8\n"), ["*GAP", "*CFILM"]),
    (swap(model("*ELGEN\n*ELSET, ELSET=EALL\n7\n"), "C3D8", "C3D8H"), ["*ELGEN", "C3D8H"]),
    (swap(step("*GAP\n*VIEWFACTOR\n"), "*END STEP", ""), ["no *END STEP", "*GAP", "*VIEWFACTOR"]),
    (step("*DLOAD\n2\n1, P1NU, 1.\n*GAP\n"), ["P1NU", "*GAP"]),
], ids=["only dynamic", "after heat", "short load", "missing element", "truncated", "load after a short one"])
def test_no_unsupported_card_hides_another(parse, text, named):
    message = parse(text, refused=True)
    assert [name for name in named if name not in message] == []


@pytest.mark.parametrize("old, new, cause", [
    ("1, 0.0, 0.0", "1, x, 0.0", "expected a number"), ("1, 1, 5, 6,", "x, 1, 5, 6,", "whole number"),
    ("11, 7\n", "11\n", "needs 8 nodes"), ("*NODE", "1, 2\n*NODE", "expected a keyword line"),
    ("NSET=TIP", "NSET=TIP, NSET=TOP", "twice"), ("*SURFACE", "*INCLUDE, INPUT=absent\n*SURFACE", "cannot open"),
    ("*SURFACE", f"*{'X' * 600}\n1\n*SURFACE", "longer than"), ("*SURFACE", "*CLOAD\n*SURFACE", "inside a step"),
    ("*END STEP", "", "no *END STEP")])
def test_no_fault_hides_an_unsupported_card(parse, old, new, cause):
    text = swap(step("*DLOAD\n1, P1NU, 1.\n*GAP\n"), "C3D8", "C3D8H", "*DENSITY", "*CREEP\n1, 0\n*DENSITY",
                "*STEP\n", "*STEP, SHOCK\n", old, new)
    fault, _, others = parse(text, refused=True).partition("; also not supported: ")
    assert cause in fault
    assert {name.partition(" (")[0] for name in others.split("; ")} == {
        "element type C3D8H", "*CREEP", "*STEP, SHOCK", "*GAP", "*DLOAD of type P1NU"}


@pytest.mark.parametrize("kind, nodes", [("C3D8H", 8), ("C3D10M", 10), ("C3D27", 27), ("CPS4H", 4),
                                         ("CAX4H", 4), ("CPE8H", 8), ("S4", 4), ("B31", 2), ("T3D2", 2)])
def test_other_elements(parse, kind, nodes):
    text = model(f"*ELEMENT, TYPE={kind}, ELSET=EALL\n3{', 1' * nodes}\n")
    assert parse(text, refused=True).endswith(f"not supported: element type {kind} (job.inp:{line_of(text, '3, 1')})")


def test_mixed_elements(parse):
    assert "2D and 3D" in parse(model(swap(SKIN, "SKIN", "EALL")), refused=True)
    assert "DC2D4 in a static step" in parse(swap(SQUARE, "CPS", "DC2D") + static(), refused=True)


def test_perturbations_of_an_earlier_step(parse):
    assert "*STEP, PERTURBATION" in parse(CLEAN + swap(static(), "*STEP", "*STEP, PERTURBATION"), refused=True)


@pytest.mark.parametrize("cards", ["*Temperature\nTip, 5.\n", "*Cload, amplitude=A\nTip, 1, 1.\n"])
def test_perturbations_that_abaqus_reads_otherwise(parse, cards):
    text = assembly({"A": ""}, swap(static(cards), "*STEP", "*STEP, PERTURBATION"))
    assert "*STEP, PERTURBATION" in parse(text, refused=True)


@pytest.mark.parametrize("cards, what", [("*CRADIATE\n2, 1., 20., 0.8\n", "*CRADIATE ("), ("*\n", "* ("),
                                         ("*CRADIATE, INPUT=faces\n", "*CRADIATE, INPUT=faces (")])
def test_cards_that_are_not_empty(parse, cards, what):
    assert f"not supported: {what}" in parse(deck(heat(cards)), refused=True)


def test_a_long_list_is_cut_short_and_says_so(parse):
    message = parse(model("".join(f"*WRONG{n}\n" * 3 for n in range(300))), refused=True)
    assert len(message) < 2000 and message.endswith("other kinds") and "*WRONG50 (job.inp:" in message


def test_faults_in_and_of_includes(parse, tmp_path):
    def including(name):
        return parse(changed(BRICKS, f"*INCLUDE, INPUT={name}\n"), refused=True)

    (tmp_path / "bricks").write_text(swap(BRICKS, "12", "x"))
    (tmp_path / "a").write_text("*INCLUDE, INPUT=b\n")
    (tmp_path / "b").write_text("\n*INCLUDE, INPUT=./a\n")
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    assert including("bricks") == "bricks:2: expected a whole number in *ELEMENT, found 'x'"
    assert including("a").startswith("b:2: './a' includes itself")
    assert including("absent") == "job.inp:15: cannot open 'absent': No such file or directory"
    assert "not a regular file" in including("folder") and "not a regular file" in including("pipe")


def test_other_encodings(parse):
    assert parse(CLEAN.encode("utf-16"), refused=True).startswith("job.inp:1: this is not a plain text file")
