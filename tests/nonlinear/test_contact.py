"""Contact, against exact solutions."""
import numpy as np
import pytest
from harness import assert_close, failure, run
from parts import E, NU, STEEL, Parts, at, solve_deck
from paths import at_node, final_fields, step_of
from pytest import approx
from runs import EMULATED, series, solve_case

NAME = "SLAVE to MASTER"


def pair(interaction="", kind="SURFACE TO SURFACE"):
    return f"*SURFACE INTERACTION, NAME=I\n{interaction}*CONTACT PAIR, INTERACTION=I, TYPE={kind}\nSLAVE, MASTER\n"


def stack(slave, master, gap=0., jitter=0.2):
    """The master is in x from 0 to 1, and the slave beyond it."""
    n = 3 if "3D" in slave else 2
    parts = Parts().add("A", master, [0, 0, 0][:n], [1, 1, 1][:n], (2, 2, 3)[:n], jitter)
    parts.add("B", slave, [1 + gap, 0, 0][:n], [2 + gap, 1, 1][:n], (1, 3, 2)[:n], jitter)
    parts.surface("MASTER", at(0, 1), "A").surface("SLAVE", at(0, 1 + gap), "B").surface("END", at(0, 2 + gap))
    parts.nset("ROOT", at(0, 0)).nset("TIP", at(0, 2 + gap)).nset("Y0", at(1, 0)).nset("Z0", at(2, 0))
    return parts


HELD = "*BOUNDARY\nROOT, 1\nY0, 2\nZ0, 3\n"


@pytest.mark.parametrize("slave, master, ranks, words", [
    ("C3D8", "C3D8", 1, ()), ("C3D10", "C3D8", 3, EMULATED), ("C3D20", "C3D4", 2, ()), ("C3D4", "C3D10", 1, ()),
    ("C3D10", "C3D20", 1, ()), ("CPS8", "CPS3", 1, ()), ("CPS4", "CPS6", 2, ())])
def test_patch(tmp_path, slave, master, ranks, words):
    """Only the contact holds the slave along x, and that is open at first."""
    summary = solve_deck(tmp_path, stack(slave, master, 0.01).deck() + pair() + HELD + step_of("*DSLOAD\nEND, P, 1\n"),
                         *words, ranks=ranks)
    [step] = summary["steps"]
    mesh, contact = final_fields(tmp_path, step), step["contacts"][NAME]
    assert_close(mesh.point_data["stress"], [-1, 0, 0, 0, 0, 0], 1e-3)
    assert_close(mesh.point_data["contact_pressure"][np.isclose(mesh.points[:, 0], 1.01)], 1, 1e-3)
    assert at_node(mesh, [2.01, 0])[0] == approx(-0.01 - 2 / E, 1e-4)
    assert contact["force"] == approx([1, 0, 0], abs=1e-4) and contact["area"] == approx(1, 1e-3)
    assert summary["notes"] == []


@pytest.mark.parametrize("behavior, kind, gap", [
    ("LINEAR\n200", "SURFACE TO SURFACE", -1 / 200), ("LINEAR\n200", "NODE TO SURFACE", -1 / 200),
    ("EXPONENTIAL\n0.01, 0.1", "SURFACE TO SURFACE", -0.005), ("EXPONENTIAL\n0.01, 10", "SURFACE TO SURFACE", 0.005)])
def test_soft_laws_and_opening(tmp_path, behavior, kind, gap):
    pushed, pulled = solve_deck(tmp_path, stack("C3D8", "C3D8").deck() + pair(
        f"*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE={behavior}\n", kind) + HELD + step_of(
        f"*BOUNDARY\nTIP, 1, 1, {gap - 2 / E}\n") + step_of("*BOUNDARY\nTIP, 1, 1, 0.1\n"))["steps"]
    assert [pushed["contacts"][NAME][key] for key in ("normal_force", "min_gap")] == approx([1, gap], 1e-3)
    assert [pulled["contacts"][NAME][key] for key in ("normal_force", "min_gap")] == approx([0, 0.1], abs=1e-6)


def test_the_tension_of_a_law_for_nodes(tmp_path):
    """CalculiX's manual has the law. The faces' size is 0.41, and the last gap is beyond their reach."""
    for stiffness in (200, 1e3 * E):
        gaps = np.array([-3, 0.5, 3]) * 0.01 / stiffness
        pressures = -stiffness * gaps * (0.5 + np.arctan(-gaps * stiffness / (np.pi * 0.01)) / np.pi)
        moves = [*(gaps - 2 * pressures / E), 0.001]
        steps = solve_deck(tmp_path, stack("C3D8", "C3D8").deck() + pair(
            f"*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n{stiffness}, 0.01, 0.002\n", "NODE TO SURFACE") + HELD
            + "".join(step_of(f"*BOUNDARY\nTIP, 1, 1, {u:.9e}\n") for u in moves))["steps"]
        assert [step["contacts"][NAME]["force"][0] for step in steps] == approx([*pressures, 0], 2e-3, 1e-9)


@pytest.mark.parametrize("slave, gap, adjust, ranks, length", [
    ("C3D20", 0.1, "0.2", 3, 2.1), ("CPS4", -0.1, "0.", 1, 1.9), ("C3D4", 0.1, "FACE", 2, 2.1),
    ("C3D8", 0.6, "0.7", 1, 2)])
def test_adjusting(tmp_path, slave, gap, adjust, ranks, length):
    """Nodes that move make the slave longer. The last gap is wider than a face, so it only counts as closed."""
    parts = stack(slave, "CPS4" if slave == "CPS4" else "C3D8", gap, 0)
    parts.nset("FACE", at(0, 1 + gap), "B")
    [step] = solve_deck(tmp_path, parts.deck() + pair(kind=f"SURFACE TO SURFACE, ADJUST={adjust}") + HELD + step_of(
        "*BOUNDARY\nTIP, 1, 1, -1e-3\n"), ranks=ranks)["steps"]
    assert step["contacts"][NAME]["normal_force"] == approx(1e-3 * E / length, 1e-3)


def test_the_tension_ends_and_returns(tmp_path):
    """The parts are about as stiff as a tension that faded would be. In the end they just touch, with no force."""
    slowly = "0.05, 1, 1e-6, 0.05"
    moved = [f"*BOUNDARY\nTIP, 1, 1, {u}\n" for u in (5e-4, 3e-3, 0)]
    weaker = "*CHANGE SURFACE BEHAVIOR, INTERACTION=I\n*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n1e5, 0.1\n"
    steps = solve_deck(tmp_path, stack("C3D8", "C3D8").deck() + pair(
        "*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n1e5, 1\n", "NODE TO SURFACE") + HELD + step_of(moved[0])
        + step_of(weaker) + "".join(f"*STEP\n*STATIC\n{slowly}\n{move}*END STEP\n" for move in moved[1:]))["steps"]
    assert [step["contacts"][NAME]["force"][0] for step in steps[1:]] == approx([-0.1, 0, 0], abs=1e-4)


def test_returning_to_touch(tmp_path):
    lift = step_of("*BOUNDARY\nTIP, 1, 1, 3e-3\n")
    *_, step = solve_deck(tmp_path, stack("CPS4", "CPS4").deck() + pair() + HELD + lift
                          + "*STEP\n*STATIC\n0.05, 1, 1e-6, 0.05\n*BOUNDARY\nTIP, 1, 1, 0\n*END STEP\n")["steps"]
    assert abs(final_fields(tmp_path, step).point_data["stress"]).max() < 1e-9


def test_adjusting_keeps_the_axis(tmp_path):
    """The master is a cone, whose normal leads across the axis."""
    parts = Parts().add("A", "CAX4", [0, -1], [1, 0], (2, 2), place=lambda x: x - [0, 0.2 * x[0], 0])
    parts.add("B", "CAX4", [0, 0.01], [1, 1], (3, 2))
    parts.surface("MASTER", lambda x, y, _: abs(y + 0.2 * x) < 1e-9, "A").surface("SLAVE", at(1, 0.01), "B")
    parts.nset("ROOT", lambda x, y, _: y + 0.2 * x < -0.99).nset("TIP", at(1, 1))
    [step] = solve_deck(tmp_path, parts.deck() + pair(kind="SURFACE TO SURFACE, ADJUST=0.02") + "*BOUNDARY\nROOT, 2\n"
                        + step_of("*BOUNDARY\nTIP, 2, 2, -1e-3\n"))["steps"]
    points = final_fields(tmp_path, step).points
    assert sorted(points[points[:, 0] == 0, 1]) == approx([-1, -0.5, 0, 0, 0.505, 1])


def test_adjusting_leaves_a_rigid_body_rigid(tmp_path):
    parts = stack("C3D8", "C3D8", 0.05, 0)
    parts.nset("BODY", lambda *_: True, "B")
    [step] = solve_deck(tmp_path, parts.deck() + "*NODE\n901, 2, 0, 0\n902, 2, 0, 0\n"
                        "*RIGID BODY, NSET=BODY, REF NODE=901, ROT NODE=902\n"
                        + pair(kind="SURFACE TO SURFACE, ADJUST=0.1")
                        + "*BOUNDARY\nROOT, 1, 3\n901, 2, 3\n902, 1, 2\n"
                        + step_of("*BOUNDARY\n901, 1, 1, 0.1\n902, 3, 3, 0.01\n"))["steps"]
    assert abs(final_fields(tmp_path, step).point_data["stress"]).max() < 1e-9


def test_a_chamfer_does_not_bear(tmp_path):
    """The slave touches from y = 1 to 2, and rises by 0.3 on both sides. Its springs are far softer than the parts."""
    parts = Parts().add("A", "CPE8", [0, -1], [1, 4], (1, 4))
    parts.add("B", "CPE8", [1, 0], [2, 3], (1, 3),
              place=lambda x: x + [0.3 * max(abs(x[1] - 1.5) - 0.5, 0) * (2 - x[0]), 0, 0])
    parts.surface("MASTER", at(0, 1), "A").surface("SLAVE", lambda x, y, z: x < 1.4, "B").surface("END", at(0, 2))
    parts.nset("ROOT", at(0, 0)).nset("MIDDLE", at(1, 1.5))
    [step] = solve_deck(tmp_path, parts.deck() + pair("*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n0.3\n")
                        + step_of("*BOUNDARY\nROOT, 1\nMIDDLE, 2\n*DSLOAD\nEND, P, 1e-4\n"))["steps"]
    contact = step["contacts"][NAME]
    assert [contact[key] for key in ("area", "max_pressure", "min_gap")] == approx([1, 3e-4, -1e-3], 2e-3)


@pytest.mark.parametrize("kind, ranks", [("CAX8", 2), ("CAX4", 1), ("CPE6", 1)])
def test_hertz(tmp_path, kind, ranks):
    """A sphere, or a cylinder, on a flat of the same material. Both are 40 times as wide as their contact."""
    radius, half_width, modulus = 100, 1, E / (1 - NU ** 2) / 2
    peak = modulus * half_width / radius * (2 / np.pi if "CAX" in kind else 0.5)
    force = peak * (2 / 3 * np.pi * half_width ** 2 if "CAX" in kind else np.pi / 4 * half_width)

    def graded(x):
        return 2 * x + 38 * x ** 7

    def curved(x):
        return graded(x) + [0, graded(x[0]) ** 2 / (2 * radius) * (1 - graded(x[1]) / 40), 0]
    count = 40 if kind == "CAX4" else 24
    parts = Parts().add("A", kind, [0, -1], [1, 0], [count - 3, count], place=graded)
    parts.add("B", kind, [0, 0], [1, 1], [count, count], place=curved).surface("TOP", at(1, 40))
    parts.surface("MASTER", at(1, 0), "A").surface("SLAVE", lambda x, y, z: y < x * x / (2 * radius) + 1e-9, "B")
    parts.nset("AXIS", at(0, 0)).nset("BASE", at(1, -40))
    [step] = solve_deck(tmp_path, parts.deck() + pair() + step_of(
        f"*BOUNDARY\nAXIS, 1\nBASE, 2\n*DSLOAD\nTOP, P, {force / (np.pi * 40 ** 2 if 'CAX' in kind else 40)}\n"),
        ranks=ranks)["steps"]
    mesh = final_fields(tmp_path, step)
    r, pressure = mesh.points[:, 0], mesh.point_data["contact_pressure"].ravel()
    within = (pressure > 0) & (r < 0.8)
    assert within.sum() > 10 and 0.93 < r[pressure > 0].max() < 1.07
    assert_close(pressure[within], peak * np.sqrt(1 - r[within] ** 2), 0.03)


@pytest.mark.parametrize("ranks, words", [(1, ()), (2, EMULATED)])
def test_a_block_sticks_and_then_slips(tmp_path, ranks, words):
    """It is dragged obliquely over several faces, and then a little way back."""
    parts = Parts().add("A", "C3D8", [-1, -1, -0.5], [3, 3, 0], [5, 4, 1])
    parts.add("B", "C3D8", [0, 0, 0], [1, 1, 0.1], [3, 3, 1]).surface("master", at(2, 0), "A")
    parts.surface("slave", at(2, 0), "B").surface("top", at(2, 0.1)).surface("base", at(2, -0.5))

    def dragged(way):
        return {"boundaries": {"base": {"displacement": [0, 0, 0]},
                               "top": {"pressure": 1, "displacement": {"x": 0.6 * way, "y": 0.8 * way}}}}
    steps = solve_case(tmp_path, *words, ranks=ranks, mesh=parts.write_gmsh(tmp_path),
                       materials={"body": {"young": E, "poisson": 0}},
                       contacts={"sole": {"slave": "slave", "master": "master", "friction": 0.3}},
                       steps=[dragged(way) for way in (0, 2e-5, 4e-5, 1.5, 1.49)])["steps"]
    pressed, first, second, forth, back = (step["contacts"]["sole"] for step in steps)
    assert first["slipping_area"] == second["slipping_area"] == 0 and -0.1 < first["force"][0] < -0.001
    assert second["force"][0] - first["force"][0] == approx(first["force"][0] - pressed["force"][0], 2e-2)
    assert forth["force"] == approx([-0.18, -0.24, 1], 2e-3) and back["force"] == approx([0.18, 0.24, 1], 2e-3)
    assert forth["slipping_area"] == approx(1, 1e-3) and forth["max_slip"] == approx(1.5, 2e-3)
    assert steps[3]["reactions"]["top"][:2] == approx([0.18, 0.24], 2e-3)


def test_a_shrunk_ring_carries_a_torque(tmp_path):
    """Lame's pressure, and then Coulomb's torque while the ring is turned by a radian."""
    def polar(x):
        return x[0] * np.array([np.cos(x[1]), np.sin(x[1]), 0])
    parts = Parts().add("A", "CPS8", [0.5, -0.5], [1.002, 2], [2, 14], place=polar)
    parts.add("B", "CPS8", [1, 0], [1.05, 0.4], [1, 3], place=polar)

    def on(radius):
        return lambda x, y, z: abs(np.hypot(x, y) - radius) < 1e-9
    parts.surface("MASTER", on(1.002), "A").surface("SLAVE", on(1), "B").nset("HUB", on(0.5)).nset("RIM", on(1.05))
    steps = solve_deck(tmp_path, parts.deck() + pair("*FRICTION\n0.1\n") + "*NODE\n901, 0, 0\n902, 0, 0\n"
                       "*RIGID BODY, NSET=RIM, REF NODE=901, ROT NODE=902\n*BOUNDARY\nHUB, 1, 2\n901, 1, 2\n902, 3\n" +
                       step_of("", ", NLGEOM") + step_of("*BOUNDARY\n902, 3, 3, 1\n", "", "*STATIC\n0.1, 1\n"))["steps"]
    pressed, turned = (step["contacts"][NAME] for step in steps)
    assert turned["normal_force"] == approx(pressed["normal_force"], 0.05)
    assert turned["moment"][2] == approx(-0.1 * turned["normal_force"], 5e-3)
    assert turned["max_slip"] == approx(1, 1e-2)


@pytest.mark.parametrize("gap, increments, large", [(3, 1, False), (3, 3, False), (2, 2, True), (0.5, 20, False)])
def test_a_punch_crosses_a_gap_and_bends_a_sheet(tmp_path, gap, increments, large):
    """Its near edge bears, and has gone six times the sheet's thickness beyond it."""
    parts = Parts().add("A", "CPS4I", [0, -1], [100, 0], [50, 1]).add("B", "CPS4I", [90, gap], [94, gap + 2], [3, 2])
    parts.surface("MASTER", at(1, 0), "A").surface("SLAVE", at(1, gap), "B")
    parts.nset("ROOT", at(0, 0)).nset("TOP", at(1, gap + 2))
    [step] = solve_deck(tmp_path, parts.deck() + pair() + step_of(
        f"*BOUNDARY\nROOT, 1, 2\nTOP, 1\nTOP, 2, 2, {-gap - 6}\n", ", NLGEOM" * large,
        f"*STATIC, DIRECT\n{1 / increments}, 1\n"))["steps"]
    assert step["contacts"][NAME]["force"][1] == approx(6 * 3 * E / 12 / 90 ** 3, 0.03)


def test_a_surface_that_touches_itself_counts_once(tmp_path):
    parts = stack("C3D8", "C3D8").surface("SKIN", at(0, 1))
    soft = pair("*SURFACE BEHAVIOR, PRESSURE-OVERCLOSURE=LINEAR\n200\n").replace("SLAVE, MASTER", "SKIN, SKIN")
    [step] = solve_deck(tmp_path, parts.deck() + soft + HELD + step_of(
        f"*BOUNDARY\nTIP, 1, 1, {-1 / 200 - 2 / E}\n"))["steps"]
    contact = step["contacts"]["SKIN to SKIN"]
    assert [step["reactions"]["ROOT"][0], contact["max_pressure"], contact["area"]] == approx([1, 1, 1], 1e-3)


def test_pressures_in_plane_stress_act_on_the_present_thickness(tmp_path):
    rubber = "*MATERIAL, NAME=STEEL\n*HYPERELASTIC, NEO HOOKE\n1, 0.01\n"
    [step] = solve_deck(tmp_path, stack("CPS4", "CPS4").deck(rubber) + pair() + HELD + step_of(
        "*DSLOAD\nEND, P, 1\n"), ranks=2)["steps"]
    assert_close(final_fields(tmp_path, step).point_data["stress"], [-1, 0, 0, 0, 0, 0], 2e-3)
    assert step["contacts"][NAME]["max_pressure"] == approx(1, 2e-3) and step["contacts"][NAME]["area"] > 1.1


def test_a_bar_bounces(tmp_path):
    """It touches for as long as sound takes to go there and back, and leaves as fast as it came."""
    parts = Parts().add("A", "CPS4", [-0.1, -0.1], [0, 0.2], [1, 1]).add("B", "CPS4", [1e-4, 0], [1, 0.1], [40, 1])
    parts.surface("MASTER", at(0, 0)).surface("SLAVE", at(0, 1e-4))
    parts.nset("WALL", lambda *x: True, "A").nset("BAR", lambda *x: True, "B")
    [step] = solve_deck(tmp_path, parts.deck("*MATERIAL, NAME=STEEL\n*ELASTIC\n1, 0\n*DENSITY\n1\n") + pair() +
                        "*BOUNDARY\nWALL, 1, 2\n*INITIAL CONDITIONS, TYPE=VELOCITY\nBAR, 1, -1e-3\n" + step_of(
                            "*NODE FILE, FREQUENCY=25\nU\n", "", "*DYNAMIC, DIRECT, ALPHA=-0.3\n0.02, 3\n"))["steps"]
    assert series(step, "contacts", NAME, "normal_force")[[1, 2, 4, 5]] == approx([1e-4, 1e-4, 0, 0], abs=5e-6)
    assert step["kinetic_energy"] == approx(0.1 * 1e-6 / 2, 0.05)


WARM = STEEL + "*SPECIFIC HEAT\n1\n"
ENDS = "*BOUNDARY\nROOT, 11, 11, 0\nTIP, 11, 11, 30\n"


@pytest.mark.parametrize("gap, flow, ranks", [(0, 30 / (2 / 5 + 1 / 10), 2), (0.01, 0, 1)])
def test_heat_passes_where_it_touches(tmp_path, gap, flow, ranks):
    summary = solve_deck(tmp_path, stack("C3D10", "C3D8", gap).deck() + pair("*GAP CONDUCTANCE\n10\n") + step_of(
        ENDS, "", "*HEAT TRANSFER, STEADY STATE\n"), ranks=ranks)
    assert summary["steps"][0]["reactions"]["TIP"] == approx(flow, abs=1e-4)
    assert any("touches nowhere" in note for note in summary["notes"]) == (gap > 0)


@pytest.mark.parametrize("procedure, ranks", [(", STEADY STATE\n", 1), ("\n1, 20\n", 2)])
def test_expansion_closes_a_gap_for_the_heat(tmp_path, procedure, ranks):
    """The mean temperatures of the two bars are then 6 and 24."""
    along_x = WARM.replace(f"{NU}", "0").replace("*EXPANSION\n1e-3", "*EXPANSION, TYPE=ORTHO\n1e-3, 0, 0")
    model = stack("C3D8", "C3D20", 0.01, 0).deck(along_x) + pair("*GAP CONDUCTANCE\n10\n") + HELD + "TIP, 1\n"
    [step] = solve_deck(tmp_path, model + step_of(ENDS, "", "*COUPLED TEMPERATURE-DISPLACEMENT" + procedure),
                        ranks=ranks)["steps"]
    assert step["heat_flows"]["TIP"] == approx(60, 1e-3)
    assert step["contacts"][NAME]["normal_force"] == approx(E * (0.03 - 0.01) / 2, 1e-3)


def test_a_contact_that_heat_opens_has_no_steady_state(tmp_path):
    """The hot bar reaches a cold wall, which cools it so that it no longer does."""
    (tmp_path / "job.inp").write_text(stack("C3D8", "C3D8", 0.025).nset("WALL", lambda *x: True, "A").deck() + pair(
        "*GAP CONDUCTANCE\n1000\n") + HELD + "TIP, 1\n" + step_of(
        ENDS + "WALL, 11, 11, 0\n", "", "*COUPLED TEMPERATURE-DISPLACEMENT, STEADY STATE\n"))
    assert "There may be no steady state" in failure(run("solve", tmp_path / "job.inp", "--output", tmp_path), 1)
