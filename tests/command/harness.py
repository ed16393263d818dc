"""Runs the cofem command as a user would. Meson gives the programs' paths in the environment."""
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import meshio
import numpy as np
import yaml

HERE = Path(__file__).parent
MESHES = HERE.parent.parent / "meshes"
COFEM = os.environ["COFEM"]
MPIEXEC = os.environ["MPIEXEC"]
SANITIZED = "COFEM_SANITIZER" in os.environ  # AddressSanitizer cannot start in a limited address space
# That a rank has exited with an error. Open MPI 5 has no way to keep quiet about it.
LAUNCHER_NOTICE = re.compile(r"(?ms)-{70,}\n(prterun (detected|has exited)|MPI_ABORT was invoked).*?^-{70,}\n\0?")


def run(*words, ranks=1, launcher=(), **options):
    if ranks > 1:
        launcher = [MPIEXEC, "-n", ranks, *launcher]
    return subprocess.run([str(word) for word in (*launcher, COFEM, *words)], stdin=subprocess.DEVNULL,
                          capture_output=True, encoding="utf-8", timeout=200, **options)


def gmsh(geo, folder, **numbers):
    mesh = folder / f"{geo.stem}.msh"
    settings = [word for name, value in numbers.items() for word in ("-setnumber", name, str(value))]
    subprocess.run(["gmsh", "-3", "-v", "1", *settings, geo, "-o", mesh], check=True)
    return mesh


def example(name, folder, **numbers):
    """One of the models in meshes/, meshed."""
    gmsh(MESHES / f"{name}.geo", folder, **numbers)
    return Path(shutil.copy(MESHES / f"{name}.yaml", folder))


def write_case(folder, **keys):
    path = folder / "case.yaml"
    path.write_text(yaml.safe_dump({"physics": "solid", **keys}, sort_keys=False))
    return path


@dataclass
class Solution:
    terminal: str
    summary: dict
    vtu: meshio.Mesh

    @property
    def step(self):
        return self.summary["steps"][0]

    def __getitem__(self, field):
        return self.vtu.point_data[field]


def solve(case, *words, **options):
    folder = case.parent / "results"
    done = run("solve", case, "--output", folder, *words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    summary = json.loads((folder / f"{case.stem}.json").read_text(encoding="utf-8"))
    return Solution(done.stdout, summary, meshio.read(folder / f"{case.stem}.vtu"))


def assert_close(got, expected, tolerance=1e-7):
    """Relative to the largest expected value, so that zeros among them need not be exact."""
    expected = np.broadcast_to(expected, np.shape(got))
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def set_ups(terminal):
    """How often the solver built its levels, by the count of -log_view."""
    return int(re.search(r"^CofemLevels +(\d+)", terminal, re.MULTILINE)[1])


def failure(done, status):
    """The one line with which a failed run ended."""
    assert done.returncode == status, done.stderr
    lines = LAUNCHER_NOTICE.sub("", done.stderr).splitlines()
    assert len(lines) == 1 and lines[0].startswith("cofem: "), done.stderr
    return lines[0]
