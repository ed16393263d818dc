"""Small wind cases, and their results."""
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import failure, run, write_case

HALL = {"box": {"from": [0, -6, 0], "to": [12, 6, 12]}}
TOWN = {"physics": "wind", "domain": {"from": [-24, -24, 0], "to": [50, 24, 32], "spacing": 2},
        "buildings": {"hall": HALL},
        "inflow": {"speed": 5, "height": 10, "roughness": 0.1}, "sources": {"vent": {"at": [15, 1, 3], "rate": 0.01}},
        "time": {"end": 12, "average_from": 8}, "probes": {"yard": [20, 0.5, 1.5], "roof": [6, 0, 13]}}
BRIEF = {"time": {"end": 0.2}, "sources": {}, "probes": {}}


def read_image(path):
    """The arrays of a .vti file, indexed by z, y and x, and the points' places."""
    raw = path.read_bytes()
    head, mark, _ = raw[:4000].partition(b'<AppendedData encoding="raw">\n_')
    grid = {key: np.array(re.search(rf'{key}="(.*?)"', head.decode())[1].split(), float)
            for key in ("WholeExtent", "Origin", "Spacing", "Direction")}
    shape = tuple(int(last) + 1 for last in grid["WholeExtent"][:0:-2])
    index = np.moveaxis(np.indices(shape)[::-1], 0, -1)
    arrays = {"points": grid["Origin"] + (index * grid["Spacing"]) @ grid["Direction"].reshape(3, 3).T}
    for kind, name, vector, offset in re.findall(r'type="(\w+)" Name="(\w+)"( Number)?.*offset="(\d+)"', head.decode()):
        start = len(head + mark) + int(offset)
        size = int.from_bytes(raw[start:start + 8], "little")
        arrays[name] = np.frombuffer(raw, kind.lower(), size // 4, start + 8).reshape(shape + (3,) * bool(vector))
    return arrays


@dataclass
class Result:
    folder: Path
    terminal: str
    summary: dict

    @property
    def step(self):
        return self.summary["steps"][0]

    @property
    def answers(self):
        return {key: self.step[key] for key in ("probes", "tracer", "buildings")}

    @property
    def image(self):
        return read_image(self.folder / "case.vti")

    @property
    def notes(self):
        return "\n".join(self.summary["notes"])


def write(folder, keys):
    folder.mkdir(exist_ok=True)
    return write_case(folder, **TOWN | keys)


def blow(folder, keys, *words, **options):
    done = run("solve", write(folder, keys), "--output", folder, *words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return Result(folder, done.stdout, json.loads((folder / "case.json").read_text(encoding="utf-8")))


def refusal(folder, keys, *words, status=2, **options):
    return failure(run("solve", write(folder, keys), "--output", folder, *words, **options), status)
