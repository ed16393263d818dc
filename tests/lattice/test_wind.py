"""Wind runs: exact plumes, the ranks and back ends, checkpoints, loads and files."""
import csv
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import meshio
import numpy as np
import pytest
from harness import COFEM, assert_close, failure, run, solve, write_case
from towns import BRIEF, TOWN, blow, refusal, write

EMULATED = os.environ["COFEM_EMULATED_BACKEND"]
DIFFUSIVITY = 0.2


def uniform_wind(folder, source, end, **keys):
    (folder / "even.csv").write_text("z,speed,k\n0,1,0\n40,1,0\n")
    return blow(folder, {"domain": {"from": [-8.5, -18.5, 0], "to": [55.5, 18.5, 37], "spacing": 1}, "buildings": {},
                         "inflow": {"table": "even.csv", "roughness": 0}, "air": {"diffusivity": DIFFUSIVITY},
                         "sources": {"source": source}, "time": {"end": end, "average_from": end - 8},
                         "probes": {}} | keys)


def assert_balanced(result, released):
    tracer = result.step["tracer"]
    assert tracer["released"] == pytest.approx(released, rel=1e-12)
    assert tracer["inside"] + tracer["left"] == pytest.approx(released, rel=1e-5)
    assert result.image["final_concentration"].min() >= 0


def test_plume(tmp_path):
    places = np.array([[25, 0, 0], [40, 0, 0], [40, 4, 0], [40, -2, 3]])
    result = uniform_wind(tmp_path, {"at": [0, 0, 18.5], "rate": 2}, 72,
                          probes={str(k): (place + [0, 0, 18.5]).tolist() for k, place in enumerate(places)})
    r = np.linalg.norm(places, axis=1)
    exact = 2 / (4 * np.pi * DIFFUSIVITY * r) * np.exp((places[:, 0] - r) / (2 * DIFFUSIVITY))
    found = [probe["concentration"] for probe in result.step["probes"].values()]
    print("plume", found / exact - 1)
    assert found == pytest.approx(exact, rel=0.03)
    assert_close(result.image["velocity"], [1, 0, 0], 1e-4)
    assert_balanced(result, 144)
    assert result.step["tracer"]["left"] == pytest.approx(2 * (72 - 55.5), rel=0.05)


def test_puff(tmp_path):
    result = uniform_wind(tmp_path, {"at": [0, 0, 18.5], "puff": 3, "start": 1.8}, 76, probes={"far": [50, 2, 18.5]})
    age = np.linspace(0.1, 74, 7391)
    exact = 3 / (4 * np.pi * DIFFUSIVITY * age) ** 1.5 * np.exp(-((50 - age) ** 2 + 4) / (4 * DIFFUSIVITY * age))
    probe = result.step["probes"]["far"]
    print("puff", probe["peak_concentration"] / exact.max() - 1, probe["dose"] / (0.01 * exact.sum()) - 1)
    assert probe["peak_concentration"] == pytest.approx(exact.max(), rel=0.03)
    assert probe["dose"] == pytest.approx(0.01 * exact.sum(), rel=0.03)
    assert probe["peak_time"] == pytest.approx(1.8 + age[exact.argmax()], abs=0.8)
    assert_balanced(result, 3)


def test_line_at_the_ground(tmp_path):
    """The ground mirrors it. The source stops, but not before the plume has passed the probe."""
    line = {"from": [0, -18.5, 0], "to": [0, 18.5, 0], "rate": 37, "stop": 50}
    result = uniform_wind(tmp_path, line, 52, probes={"far": [25, 0, 2.5]})
    exact = np.exp(-2.5 ** 2 / (4 * DIFFUSIVITY * 25)) / np.sqrt(np.pi * DIFFUSIVITY * 25)
    assert result.step["probes"]["far"]["concentration"] == pytest.approx(exact, rel=0.05)
    assert_balanced(result, 37 * 50)


def test_open_ground_keeps_the_inflow(tmp_path):
    heights = np.array([1.5, 4.5, 10.5, 22.5])
    result = blow(tmp_path,
                  {"domain": {"from": [0, 0, 0], "to": [192, 96, 60], "spacing": 3}, "buildings": {}, "sources": {},
                   "inflow": {"speed": 5, "height": 10, "roughness": 0.03},
                   "time": {"end": 160, "average_from": 40},
                   "probes": {"mast": [121.5, 40.5, 10.5]}})
    image, friction, layers = result.image, 0.41 * 5 / np.log1p(10 / 0.03), (heights / 3).astype(int)
    assert image["velocity"][layers, :, 40, 0].mean(axis=1) == pytest.approx(friction / 0.41 * np.log1p(heights / 0.03),
                                                                             rel=0.1)
    assert image["turbulent_energy"][3:, :, 4].mean() == pytest.approx(5.47 * friction ** 2, rel=0.25)
    mast = result.step["probes"]["mast"]
    assert_close(mast["velocity"], image["velocity"][3, 13, 40], 2e-3)
    assert sum(mast["velocity_variance"]) / 2 == pytest.approx(image["turbulent_energy"][3, 13, 40], rel=0.02)
    # The scatter of the means across the wind is a second estimate of their error.
    assert 1 / 4 < mast["velocity_error"][0] / image["velocity"][3, :, 40, 0].std() < 4
    assert mast["peak_speed"] > mast["speed"] > mast["velocity"][0]


def test_a_road_over_open_ground(tmp_path):
    """Against the gradient theory of the surface layer, with the diffusivity 0.41 u* z / 0.7."""
    roughness, friction = 0.1, 0.41 * 5 / np.log1p(10 / 0.1)
    result = blow(tmp_path,
                  {"domain": {"from": [-45, 0, 0], "to": [171, 120, 60], "spacing": 3}, "buildings": {}, "probes": {},
                   "sources": {"road": {"from": [0, 0, 1.5], "to": [0, 120, 1.5], "rate": 120}},
                   "time": {"end": 180, "average_from": 60}})
    z, step = np.arange(0.25, 60, 0.5), 0.1
    speed = friction / 0.41 * np.log1p(z / roughness)
    between = 0.41 * friction * (z[:-1] + 0.25 + roughness) / 0.7 / 0.5 ** 2
    diffusion = np.diag(np.r_[between, 0] + np.r_[0, between]) - np.diag(between, 1) - np.diag(between, -1)
    march = np.linalg.solve(np.diag(speed) + step * diffusion, np.diag(speed))
    for x in 31.5, 61.5, 121.5:
        expected = np.linalg.matrix_power(march, round(x / step)) @ np.where(z < 3, 1 / (3 * speed[:6].mean()), 0)
        found = result.image["concentration"][:2, 12:28, int((x + 45) / 3)].mean(axis=1)
        print("road", x, found / expected[:12].reshape(2, 6).mean(axis=1))
        assert found == pytest.approx(expected[:12].reshape(2, 6).mean(axis=1), rel=0.3)


def test_a_plume_is_no_wider_than_the_gusts_make_it(tmp_path):
    """By Taylor's theory it spreads at first as fast as the gusts across the wind, 1.9 u*, and then more slowly."""
    result = blow(tmp_path,
                  {"domain": {"from": [-30, -60, 0], "to": [150, 60, 48], "spacing": 3}, "buildings": {}, "probes": {},
                   "inflow": {"speed": 5, "height": 10, "roughness": 0.03},
                   "time": {"end": 200, "average_from": 50},
                   "sources": {"leak": {"at": [0, 0, 1], "rate": 1}}})
    image, gusts = result.image, 1.9 * 0.41 * 5 / np.log1p(10 / 0.03)
    across, speed = image["concentration"][0, :, 43], image["velocity"][1, :, 43, 0].mean()
    width = np.sqrt(np.average(image["points"][0, :, 43, 1] ** 2, weights=across))
    print("width", width, width / (gusts * 100 / speed))
    assert 0.4 < width / (gusts * 100 / speed) < 1


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return blow(tmp_path_factory.mktemp("town"), {"slices": {"middle": {"y": 1}}})


def numbers(tree):
    if isinstance(tree, dict):
        return numbers(list(tree.values()))
    return [value for item in tree for value in numbers(item)] if isinstance(tree, list) else [tree or 0]


def assert_same_to_rounding(result, other):
    for name in "final_velocity", "final_concentration", "velocity", "concentration", "turbulent_energy":
        assert_close(result.image[name], other.image[name], 1e-3)
    for name in "force", "moment":
        assert_close(*(r.step["buildings"]["hall"][name] for r in (result, other)), 1e-3)
    assert_close(*(numbers(r.step["tracer"]) for r in (result, other)), 1e-5)


def test_ranks_do_not_change_the_answer(town, tmp_path):
    """The second block has only its two faces, and the hall and the source lie across the borders."""
    result = blow(tmp_path, {}, "-cofem_weights", "11,0.1,11", ranks=3)
    assert (tmp_path / "case.vti").read_bytes() == (town.folder / "case.vti").read_bytes()
    assert (tmp_path / "case.pressures.csv").read_text() == (town.folder / "case.pressures.csv").read_text()
    assert numbers(result.answers) == pytest.approx(numbers(town.answers), rel=1e-9, abs=1e-12)
    assert_balanced(result, 0.12)
    assert result.step["tracer"]["left"] > 0


def test_gpus_agree_and_send_only_faces(tmp_path):
    """Of three ranks, two share a GPU. The third has the CPU, or a GPU of its own."""
    keys = {"domain": {"from": [-8, -10, 0], "to": [22, 10, 16], "spacing": 2},
            "time": {"end": 0.8, "average_from": 0.2}}
    cpu = blow(tmp_path / "cpu", keys)
    one = blow(tmp_path / "one", keys, "--backend", EMULATED)
    two = blow(tmp_path / "two", keys, "--backend", EMULATED, "-cofem_ranks_per_device", 2, ranks=3)
    assert (two.summary["backend"], two.summary["accounting"]["devices"]) == ("cuda-emulated", 2)
    assert (tmp_path / "one/case.vti").read_bytes() == (tmp_path / "two/case.vti").read_bytes()
    assert_same_to_rounding(one, cpu)
    steps, plane = one.step["iterations"], 4 * 16 * 8
    samples = steps / 6 * (20 * (16 + 4 * 10) + 2 * 48 + 2 * 8)
    assert one.summary["accounting"]["bus_bytes"] <= samples
    faces = 2 * 2 * plane * (2 * 5 * steps + (14 + 12) * steps / 6)  # two blocks, down and up
    assert faces <= two.summary["accounting"]["bus_bytes"] <= faces + samples

    words = ["solve", write(tmp_path / "mixed", keys), "--output", tmp_path / "mixed"]
    done = subprocess.run([os.environ["MPIEXEC"], "-n", "1", COFEM, *words, ":", "-n", "1", COFEM, *words, "--backend",
                           EMULATED],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 and "cpu+cuda-emulated" in done.stdout, done.stderr
    assert_same_to_rounding(type(cpu)(tmp_path / "mixed", "", json.loads((tmp_path / "mixed/case.json").read_text())),
                            cpu)


def test_a_failing_gpu_ends_all_ranks(tmp_path):
    line = refusal(tmp_path, {}, "--backend", EMULATED, "-cofem_ranks_per_device", 1, ranks=2, status=1,
                   env=os.environ | {"COFEM_EMULATED_FAILING_KERNEL": "9"})
    assert "back end failed" in line


@pytest.mark.parametrize("kernels", ["baseline"])
def test_instruction_sets_agree(tmp_path, kernels):
    keys = {"time": {"end": 1.5, "average_from": 0.5}}
    assert_same_to_rounding(blow(tmp_path / "a", keys, env=os.environ | {"COFEM_CPU_KERNELS": kernels}),
                            blow(tmp_path / "b", keys))


def test_a_turned_town_has_the_same_wind(town, tmp_path):
    """From the south, with x and y turned by a right angle."""
    def turn(v):
        return [-v[1], v[0], v[2]]
    result = blow(tmp_path, {"domain": {"from": [-24, -24, 0], "to": [24, 50, 32], "spacing": 2},
                             "buildings": {"hall": {"box": {"from": [-6, 0, 0], "to": [6, 12, 12]}}},
                             "inflow": TOWN["inflow"] | {"direction": 180},
                             "sources": {"vent": {"at": turn([15, 1, 3]), "rate": 0.01}},
                             "probes": {name: turn(at) for name, at in TOWN["probes"].items()}})
    for name in "force", "moment", "base":
        assert_close(result.step["buildings"]["hall"][name], turn(town.step["buildings"]["hall"][name]), 1e-4)
    assert_close(result.step["probes"]["yard"]["velocity"], turn(town.step["probes"]["yard"]["velocity"]), 1e-4)
    for name in "points", "velocity":
        assert_close(result.image[name], np.stack(turn(np.moveaxis(town.image[name], -1, 0)), -1), 1e-4)


def test_an_oblique_wind(tmp_path):
    result = blow(tmp_path, {"inflow": TOWN["inflow"] | {"direction": 30, "intensity": 0}, "time": {"end": 60},
                             "probes": {"aloft": [40, 20, 30]}})
    u, force = result.step["probes"]["aloft"]["velocity"], result.step["buildings"]["hall"]["force"]
    image = result.image
    assert np.degrees(np.arctan2(-u[0], -u[1])) == pytest.approx(30, abs=1)
    assert force[0] < 0 and force[1] < 0
    assert (np.all((image["points"] > [0, -6, 0]) & (image["points"] < [12, 6, 12]),
                   axis=-1) == (image["building"] == 1)).all()


def test_a_checkpoint_goes_on_bit_for_bit(town, tmp_path):
    """To a later end, and on other ranks too."""
    blow(tmp_path, {"time": {"end": 9.7, "average_from": 8, "checkpoint_every": 100}}, "--fields", "none")
    resumed = blow(tmp_path, {}, "--resume", tmp_path / "case.checkpoint")
    assert resumed.answers == town.answers and "Resumed    at 9." in resumed.terminal
    blow(tmp_path / "two", {}, "--resume", tmp_path / "case.checkpoint", ranks=2)
    for name in "case.vti", "two/case.vti", "case.walls.vtu", "two/case.walls.vtu":
        assert (tmp_path / name).read_bytes() == (town.folder / Path(name).name).read_bytes()


def test_an_interrupt_writes_a_checkpoint(tmp_path):
    case = write(tmp_path, {"time": {"end": 1e5, "average_from": 8}})
    with subprocess.Popen([COFEM, "solve", case, "--output", tmp_path], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        assert any(" left" in line for line in process.stdout)  # the progress, with the time that is left
        process.send_signal(signal.SIGTERM)
        error = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and f"--resume {tmp_path}/case.checkpoint" in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case.checkpoint", "case.yaml"]
    end = float(error.split("interrupted at ")[1].split()[0]) + 1
    assert_balanced(blow(tmp_path, {"time": {"end": end, "average_from": min(8, end - 0.5)}}, "--resume",
                         tmp_path / "case.checkpoint"), 0.01 * end)


RELEASED = Path(__file__).with_name("version_1")


def test_checkpoints_of_version_1_open(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    done = run("solve", "case.yaml", "--resume", "case.checkpoint", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    step = json.loads((tmp_path / "case.json").read_text())["steps"][0]
    expected = json.loads((RELEASED / "answers.json").read_text())
    assert_close(step["probes"]["yard"]["velocity"], expected["velocity"], 0.02)
    assert_close(step["buildings"]["hall"]["force"], expected["force"], 0.02)
    assert step["probes"]["yard"]["dose"] == pytest.approx(expected["dose"], rel=0.02)
    assert step["tracer"]["inside"] + step["tracer"]["left"] == pytest.approx(step["tracer"]["released"], rel=1e-5)


@pytest.mark.parametrize("name, old, new, message", [
    ("case.yaml", b"rate: 1", b"rate: 2", "differs in its sources"),
    ("case.yaml", b"end: 4.1", b"end: 3", "already at"),
    ("case.checkpoint", b"wind\n\0\0\0\0\0\1", b"wind\n\0\0\0\0\0\2", "has version 2"),
    ("case.checkpoint", b"cofem", b"other", "not the checkpoint"),
    ("case.checkpoint", slice(-3000, -2999), b"\1", "damaged"),
    ("case.checkpoint", slice(200, 201), b"\1", "damaged"),
    ("case.checkpoint", slice(-1, None), b"", "cut short")])
def test_bad_checkpoints(tmp_path, name, old, new, message):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    data = bytearray((tmp_path / name).read_bytes())
    data[old if isinstance(old, slice) else slice(data.index(old), data.index(old) + len(old))] = new
    (tmp_path / name).write_bytes(data)
    assert message in failure(run("solve", "case.yaml", "--resume", "case.checkpoint", cwd=tmp_path), 2)


def test_a_failed_write_keeps_the_last_checkpoint(tmp_path):
    (tmp_path / "case.checkpoint").write_text("earlier")
    line = refusal(tmp_path, {"time": {"end": 1, "checkpoint_every": 0.3}}, status=1,
                   launcher=["prlimit", "--fsize=1000000", "env", "OMPI_MCA_btl=self"])  # shared memory is a file too
    assert "cannot write the checkpoint" in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case.checkpoint", "case.yaml"]
    assert (tmp_path / "case.checkpoint").read_text() == "earlier"


def test_pressures_load_a_solid(tmp_path):
    """The force on the hall, the sum of its pressures, and the reaction of a solid under them are the same."""
    town = blow(tmp_path / "wind", {"time": {"end": 120}})
    with (town.folder / "case.pressures.csv").open() as file:
        rows = list(csv.DictReader(file))
    place, normal = (np.array([[float(row[prefix + d]) for d in "xyz"] for row in rows]) for prefix in ("", "n"))
    pushes = -4 * np.array([[float(row["pressure"])] for row in rows]) * normal
    hall = town.step["buildings"]["hall"]
    assert len(rows) == 5 * 36 and hall["base"] == pytest.approx([6, 0, 0]) and hall["volume"] == 12 ** 3
    assert 0.7 < hall["force"][0] / (0.6 * 5 ** 2 * 144) < 1.7  # a cube's drag coefficient is about 1.1
    assert_close(pushes.sum(axis=0), hall["force"], 0.15)
    assert_close(np.cross(place - hall["base"], pushes).sum(axis=0), hall["moment"], 0.2)

    load = {"pressure": {"table": str(town.folder / "case.pressures.csv"), "building": "hall", "origin": [0, -6, 0]}}
    keys = {"materials": {"body": {"young": 1e9, "poisson": 0.2}},
            "boundaries": {"zmin": {"displacement": [0, 0, 0]}} | dict.fromkeys(["xmin", "xmax", "ymin", "ymax",
                                                                                 "zmax"], load)}
    solid = solve(write_case(tmp_path, mesh={"box": [12, 12, 12], "cells": [6, 6, 6], "element": "hex8"}, **keys))
    assert_close(solid.step["reactions"]["zmin"], -pushes.sum(axis=0), 1e-6)
    larger = write_case(tmp_path, mesh={"box": [24, 12, 12], "cells": [2, 2, 2], "element": "hex8"}, **keys)
    assert "has no value near the mesh's point" in failure(run("solve", larger, "--output", tmp_path), 2)


def test_surfaces_and_slices(town, tmp_path):
    surface, walls, middle = (meshio.read(town.folder / f"case{name}.vtu") for name in ("", ".walls", ".slice-middle"))
    assert [len(mesh.cells_dict["quad"]) for mesh in (surface, walls)] == [37 * 24 + 4 * 36, 5 * 36]
    corners = walls.points[walls.cells_dict["quad"]]
    outward = np.cross(corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0])
    assert (np.einsum("ij,ij->i", outward, corners.mean(axis=1) - [6, 0, 6]) > 0).all()
    fields = walls.point_data
    assert (fields["least_pressure"] <= fields["pressure"]).all()
    assert (fields["pressure"] <= fields["most_pressure"]).all()
    [at] = np.flatnonzero((middle.points == [20, 1, 4]).all(axis=1))
    assert_close(middle.point_data["velocity"][at], town.image["velocity"][1:3, 12, 21:23].mean(axis=(0, 1)), 1e-5)
    assert not (middle.points == [6, 1, 6]).all(axis=1).any()
    done = run("render", town.folder / "case.vtu", "--field", "concentration", "--log", "--size", 200, "--output",
               tmp_path / "a.png")
    assert (done.returncode, done.stderr) == (0, "") and (tmp_path / "a.png").stat().st_size > 2000


def test_earlier_fields_are_removed(tmp_path):
    blow(tmp_path, BRIEF | {"slices": {"old": {"z": 2}}})
    blow(tmp_path, BRIEF, "--fields", "none")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case.json", "case.yaml"]
