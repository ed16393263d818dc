"""The examples on the CPU and on the emulated GPU. The exact solutions are written anew here."""
import importlib.util
import json
import os
import re
import sys
from pathlib import Path

import meshio
import numpy as np
import pytest
from tutorials import BUILD, LOAD, ON_DEVICE, ROOT, Run, launch

PLUGIN = f"{LOAD} -pc_type cofem"


def on_both_backends(command: list[str | Path], options: str, folder: Path, **variables: str) -> list[Run]:
    """The runs leave their files in folder/cpu and folder/emulated. The second must have launched kernels."""
    report = folder / "counters"
    runs = []
    for name, backend in ("cpu", ""), ("emulated", ON_DEVICE):
        assert not report.exists()
        runs.append(launch(command, f"{options} {backend}", keep=folder / name, COFEM_EMULATED_REPORT=str(report),
                           **variables))
        assert runs[-1].status == 0, runs[-1].output
    assert sum(json.loads(line)["kernels"] for line in report.read_text().splitlines()) > 0
    return runs


def solve(name: str, options: str, folder: Path) -> tuple[list[Run], meshio.Mesh]:
    """One binary must give one answer, whatever the back end."""
    runs = on_both_backends([BUILD / "examples" / name], options, folder)
    cpu, emulated = (meshio.read(folder / backend / f"{name}.vtu") for backend in ("cpu", "emulated"))
    u, v = (mesh.point_data["u"][np.argsort(mesh.point_data["node_id"])] for mesh in (cpu, emulated))
    assert np.abs(u - v).max() < 1e-6 * np.abs(u).max()
    return runs, emulated


def test_poisson(tmp_path: Path) -> None:
    runs, mesh = solve("poisson", "", tmp_path)
    error = np.abs(mesh.point_data["u"].ravel() - np.sin(np.pi * mesh.points).prod(axis=1)).max()
    assert error < 1e-3
    for run in runs:
        assert float(run.output.split()[-1]) == pytest.approx(error, rel=0.01)
    assert len((ROOT / "examples/poisson.c").read_text().splitlines()) <= 80


def test_pipe(tmp_path: Path) -> None:
    """In each material the radial and hoop stresses are A - B / r^2 and A + B / r^2, and Hooke's law gives the hoop
    strain u / r. The radial stress and that strain are continuous at the bond, where the hoop stress jumps."""
    runs, mesh = solve("pipe", "", tmp_path)
    bulk, shear = np.array([78e3, 200e3]), np.array([26e3, 80e3])
    constants = np.linalg.solve([[1, 0, -100 ** -2, 0], [0, 1, 0, -200 ** -2], [1, -1, -150 ** -2, 150 ** -2],
                                 [*([1, -1] / bulk), *([1, -1] / shear / 150 ** 2)]], [-50, 0, 0, 0])
    material = np.zeros(len(mesh.points), int)
    material[mesh.cells[0].data] = mesh.cell_data["material"][0].reshape(-1, 1)
    a, b, r = constants[material], constants[2 + material], np.linalg.norm(mesh.points, axis=1)
    radial, hoop = a - b / r ** 2, a + b / r ** 2
    strain = (a / bulk[material] + b / r ** 2 / shear[material]) / 2
    exact = strain[:, np.newaxis] * mesh.points[:, :2]
    assert np.abs(mesh.point_data["u"][:, :2] - exact).max() < 1e-3 * exact.max()
    c, s = mesh.points[:, :2].T / r
    stress = np.stack([radial * c * c + hoop * s * s, radial * s * s + hoop * c * c, (radial - hoop) * c * s], axis=1)
    assert np.abs(mesh.point_data["stress"] - stress).max() < 0.05 * hoop.max()
    for run in runs:
        assert list(map(float, re.findall(r"([\d.]+) mm", run.output))) == pytest.approx([exact.max()] * 2, rel=1e-3)


def test_transient(tmp_path: Path) -> None:
    runs, mesh = solve("transient", "-log_view", tmp_path)
    exact = np.cos(np.pi * mesh.points).prod(axis=1) * np.exp(-6 * np.pi ** 2 * 0.02)
    assert np.abs(mesh.point_data["u"].ravel() - exact).max() < 2e-3 * exact.max()
    single = launch([BUILD / "examples/transient"], "-steps 1 -log_view")

    def set_ups(run: Run) -> dict[str, str]:
        return dict(re.findall(r"^Cofem(Levels|Aggregate|Place|Calibrate) +(\d+)", run.output, re.MULTILINE))

    assert [run.output.count("t = ") for run in (single, *runs)] == [1, 10, 10]
    assert set_ups(runs[0]) == set_ups(single)
    assert all(set_ups(run)["Levels"] == "1" for run in runs)


def test_topology(tmp_path: Path) -> None:
    """The first design is a uniform beam, whose end Timoshenko's theory moves by L^3 / 3 E I + L / (5/6 G A)."""
    runs = on_both_backends([BUILD / "examples/topology"], "-n 6 -steps 12", tmp_path)
    cpu, emulated = ([float(c) for c in re.findall(r"compliance (\S+)", run.output)] for run in runs)
    assert cpu[0] == pytest.approx((32 + 2 * 2.6 * 1.2) / 0.2 ** 3, rel=0.08)
    assert cpu == sorted(cpu, reverse=True) and cpu[-1] < cpu[0] / 2
    assert emulated == pytest.approx(cpu, rel=1e-5)
    density = meshio.read(tmp_path / "emulated/topology.vtu").cell_data["density"][0]
    assert density.mean() == pytest.approx(0.2, abs=1e-3) and density.max() > 0.6


def test_gent(tmp_path: Path) -> None:
    """The stretch across is that at which the stress across is zero."""
    runs, _ = solve("gent", "-n 3", tmp_path)
    along, across = np.arange(1.25, 3.1, 0.25), np.linspace(0.5, 1, 5001)[:, np.newaxis]
    stiffening, shear = 1 / (1 - (along ** 2 + 2 * across ** 2 - 3) / 12), 1 - 10 * np.log(along * across ** 2)
    forces = [np.interp(0, lateral, force) for lateral, force in zip((stiffening * across ** 2 - shear).T,
                                                                     (stiffening * along - shear / along).T)]
    for run in runs:
        assert list(map(float, re.findall(r"force (\S+)", run.output))) == pytest.approx(forces, rel=1e-4)
        assert max(map(int, re.findall(r"(\d+) iterations", run.output))) <= 5


@pytest.mark.parametrize("script, package, size, most", [
    ("diffusion.py", "petsc4py", 20, 15), ("elasticity.py", "dolfinx", 3, 25),
])
def test_python(tmp_path: Path, script: str, package: str, size: int, most: int) -> None:
    """They fail by themselves unless they find their exact solutions."""
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    if package == "dolfinx" and "COFEM_LEAKS" in os.environ:
        pytest.skip("a FEniCSx program leaves its solver to the end of the process")
    for run in on_both_backends([sys.executable, ROOT / "examples" / script], f"{PLUGIN} -n {size}", tmp_path,
                                XDG_CACHE_HOME=str(BUILD / "tests/examples/cache")):
        assert int(re.search(r"cofem: (\d+) iterations", run.output)[1]) <= most


def test_what_they_need_not_know() -> None:
    for path in filter(Path.is_file, (ROOT / "examples").iterdir()):
        text = path.read_text(encoding="utf-8")
        assert not re.search("gpu|cuda|back.?end", text, re.IGNORECASE), path
        if path.suffix == ".py" or path.name == "stencil.c":
            assert "cofem" not in text.lower(), path
