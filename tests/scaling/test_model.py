"""The model against a simulated cluster, whose messages are counted one by one, and against stored real runs."""
import itertools
import json
import math
import shutil
from pathlib import Path

import pytest

SIDE, BANDWIDTH, LATENCY, NETWORK = 40, 5e9, 2e-6, 1e9  # a rank has SIDE cubed unknowns


def simulate(blocks, backend="cpu", ranks_per_device=1, device_bandwidth=BANDWIDTH):
    """A cube of blocks, one to a device, with 12 iterations."""
    devices, iterations = blocks ** 3, 12
    ranks, side = devices * ranks_per_device, SIDE * ranks_per_device ** (1 / 3)
    exchanges = iterations * (20 + 3 * math.log2(ranks)) if devices > 1 else 0
    steps = [step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)]
    pairs = [math.prod(blocks - abs(d) for d in step) for step in steps]
    messages = exchanges * sum(pairs)
    halos = iterations * 40 * sum(count * side ** step.count(0) for count, step in zip(pairs, steps))
    bus = iterations * 8 * ranks * SIDE ** 3 + 2 * halos if backend != "cpu" else 0
    network = (messages * LATENCY + halos / NETWORK) / devices + 4 * iterations * LATENCY * math.log2(ranks)
    parts = {"host": iterations * 200 * SIDE ** 3 / BANDWIDTH, "bus": bus / devices / 20e9, "network": network,
             "device": iterations * 1000 * side ** 3 / device_bandwidth + (exchanges * 20e-6 if bus else 0)}
    summary = {
        "unknowns": ranks * SIDE ** 3, "backend": backend, "escalation": "", "steps": [{"iterations": iterations}],
        "seconds": {"assemble": 0, "setup": 5000 * SIDE ** 3 / BANDWIDTH + network, "solve": sum(parts.values())},
        "accounting": {"devices": devices, "cycles": 1, "seconds": parts, "exchanges": exchanges, "messages": messages,
                       "network_bytes": halos, "bus_bytes": bus, "memory": {"largest_rank": 1e8}}}
    links = {"latency": LATENCY, "bandwidth": NETWORK, "reduction": LATENCY * math.log2(ranks)} if ranks > 1 else None
    return {"problem": "poisson", "backend": backend, "ranks": ranks, "refine": 0, "job": f"{backend}-{ranks}",
            "failure": "", "summaries": [summary],
            "machine": {"oversubscribed": False, "memory_bandwidth": BANDWIDTH, "network": links}}


def store(folder, runs, mode="weak"):
    (folder / "study.json").write_text(json.dumps({"format": 1, "mode": mode, "load": SIDE ** 3, "repeats": 1,
                                                   "launcher": [], "options": [], "version": "", "created": "",
                                                   "runs": runs}))


def predict(command, folder, *words):
    status, table, _ = command("predict", folder, *words)
    assert status == 0 and table.startswith("PREDICTION") and (folder / "prediction.png").exists()
    prediction = json.loads((folder / "prediction.json").read_text())
    assert prediction["kind"] == "prediction"
    return prediction, table


def solve_seconds(run):
    return run["summaries"][0]["seconds"]["solve"]


def test_efficiencies(command, tmp_path):
    one, eight = simulate(1), simulate(2)
    slow = json.loads(json.dumps(eight["summaries"][0]))
    one["summaries"][0]["seconds"] = {"assemble": 1, "setup": 3, "solve": 4, "write": 50}
    eight["summaries"][0] |= {"seconds": {"assemble": 1, "setup": 0.5, "solve": 0.5}, "unknowns": SIDE ** 3}
    eight["summaries"].insert(0, slow | {"seconds": {"assemble": 9, "setup": 9, "solve": 0.1}})
    eight["machine"]["memory_bandwidth"] /= 4
    store(tmp_path, [one, eight], "strong")
    command("collect", tmp_path)
    result = json.loads((tmp_path / "study.json").read_text())["results"][1]
    assert [result[key] for key in ("efficiency", "solve_efficiency", "bandwidth_efficiency")] == [0.5, 1, 0.25]


@pytest.mark.parametrize("measured_gpu", [False, True])
def test_thousands_of_gpus(command, tmp_path, measured_gpu):
    """A measured GPU's speed counts, and not the assumed one. This one is so slow that one cycle is the best."""
    def on_gpus(blocks):
        return simulate(blocks, "cuda", 8, 2e9)

    store(tmp_path, [*map(simulate, (1, 2, 3)), *map(on_gpus, (1, 2, 3) if measured_gpu else ())])
    prediction, table = predict(command, tmp_path, "--gpus", 4096, "--ranks-per-gpu", 8, "--network-bandwidth", 1,
                                "--gpu-bandwidth", 500 if measured_gpu else 2)
    [row] = prediction["predictions"][0]["rows"]
    assert ("no GPU was measured" in table) != measured_gpu
    assert row["solve_seconds"] == pytest.approx(solve_seconds(on_gpus(16)), rel=0.02)
    parts = on_gpus(16)["summaries"][0]["accounting"]["seconds"]
    assert {key: row["parts"][key] for key in parts} == pytest.approx(parts, rel=0.2)


def test_fast_gpu_gets_more_cycles_and_set_up_bounds_its_gain(command, tmp_path):
    runs = [simulate(blocks) for blocks in (1, 2)]
    store(tmp_path, runs)
    prediction, _ = predict(command, tmp_path, "--gpus", 1, "--ranks-per-gpu", 8, "--network-bandwidth", 8)
    [row] = prediction["predictions"][0]["rows"]
    seconds = runs[1]["summaries"][0]["seconds"]
    assert row["cycles"] > 1
    assert row["solve_speed_up"] * row["solve_seconds"] == pytest.approx(seconds["solve"], rel=0.02)
    assert 1 < row["speed_up"] < 1.02 * (seconds["setup"] + seconds["solve"]) / seconds["setup"]


def test_check_does_not_see_the_run_that_it_checks(command, tmp_path):
    runs = [simulate(blocks) for blocks in (1, 2, 3, 4)]
    honest = solve_seconds(runs[-1])
    runs[-1]["summaries"][0]["seconds"]["solve"] *= 3
    runs[-1]["summaries"][0]["accounting"]["seconds"]["host"] += 2 * honest
    store(tmp_path, runs)
    pairs = predict(command, tmp_path)[0]["checks"][-1]["predicted_and_measured"]
    assert pairs["solve_seconds"] == pytest.approx([honest, 3 * honest], rel=0.02)


def test_real_counts(command, tmp_path):
    shutil.copy(Path(__file__).parent / "study_format_1.json", tmp_path / "study.json")
    checks = [row["predicted_and_measured"] for row in predict(command, tmp_path)[0]["checks"] if row["ranks"] == 64]
    assert checks
    for pairs in checks:
        assert set(pairs) == {"iterations", "exchanges", "messages", "network_bytes"}  # the ranks shared two cores
        assert all(predicted == pytest.approx(measured, rel=0.35) for predicted, measured in pairs.values())
