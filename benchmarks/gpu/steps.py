"""The steps of the report. Each raises unless its answer is right."""
import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from common import ROOT, answers, dense, make_mesh, make_once, solves, tutorials

from . import node
from .runner import Failure, Job, Skip, Step
from .setting import CONFORMANCE, EX56, SMALL, Setting, mesh_path

BOLT_FORCE = [1000, -500, 0]  # it balances the load of meshes/bracket.yaml
GAMG = "-pc_type gamg -pc_gamg_coarse_eq_limit 2000 -mg_levels_ksp_max_it 1"
TOWN = {"physics": "wind", "domain": {"from": [-8, -10, 0], "to": [22, 10, 16], "spacing": 2},
        "buildings": {"hall": {"box": {"from": [0, -4, 0], "to": [8, 4, 8]}}},
        "inflow": {"speed": 5, "height": 10, "roughness": 0.1}, "sources": {"vent": {"at": [11, 0, 3], "rate": 1}},
        "probes": {"yard": [12, 1, 3]}}


def make_meshes(build: Path, setting: Setting) -> None:
    for size in (SMALL, setting.size):
        make_once(mesh_path(build, size), partial(make_mesh, "bracket", h=size))


def make_ex56(build: Path) -> None:
    make_once(build / EX56, tutorials.compile_ex56_with_true_axes)


def launcher_of(results: dict[str, Any]) -> node.Launcher:
    launcher: node.Launcher = results.get("mpiexec", node.ALONE)
    return launcher


def as_launched(setting: Setting, results: dict[str, Any]) -> Setting:
    return setting if launcher_of(results).words else replace(setting, ranks=1)


def answer(problem: str, on_device: bool) -> str:
    """The name of the file with its solutions."""
    return f"{problem.replace(' ', '-')}-{'gpu' if on_device else 'cpu'}"


def require_close(what: str, actual: Sequence[float], expected: Sequence[float]) -> None:
    difference = answers.difference(actual, expected)
    if not difference < answers.TOLERANCE:
        raise Failure(f"wrong answer: {what} is off by {difference:.1e}")


def require_as_few_iterations(on_device: int, on_cpu: int) -> None:
    """A device that gave nonsense could still end in the right answer, after more iterations."""
    if on_device > 1.5 * on_cpu:
        raise Failure(f"it took {on_device} iterations, and the CPU {on_cpu}")


def require_same_solutions(actual: Path, expected: Path) -> None:
    """Those that both files have."""
    for pair in zip(answers.read_vectors(actual), answers.read_vectors(expected)):
        require_close("the solution", *pair)


@dataclass
class Work:
    build: Path
    setting: Setting

    @property
    def module(self) -> Path:
        return self.build / self.setting.module

    def require_backend(self, reported: str) -> None:
        if reported != self.setting.backend:
            raise Failure(f"it ran on the back end {reported}, not {self.setting.backend}")

    def launch(self, job: Job) -> list[object]:
        return launcher_of(job.results).command(self.setting.ranks)

    def device(self, job: Job) -> str:
        listing = job.run(self.build / "cofem", "devices", "-cofem_backend", self.module)
        found = re.search(rf"^ +{self.setting.backend} 0: ([^,]+, [\d.]+ GiB)", listing, re.MULTILINE)
        if not found:
            raise Failure(f"the back end {self.setting.backend} has no device")
        return found[1]

    def driver(self, job: Job) -> None:
        job.run(node.find_tool("nvidia-smi"))

    def mpiexec(self, job: Job) -> node.Launcher:
        return node.find_launcher(job, [self.build / "benchmark-solve", "-box", 2, "-cofem_backend", "cpu"])

    def cusparse_library(self, job: Job) -> None:
        node.require_libraries(job, self.build / self.setting.cusparse)

    def conformance(self, job: Job) -> None:
        job.run(self.build / CONFORMANCE, self.module, *self.setting.groups)

    def products(self, job: Job, refinements: int, *options: object) -> dict[str, Any]:
        job.run(self.build / "benchmark-kernels", "-mesh", mesh_path(self.build, self.setting.size), "-refine",
                refinements, "-cofem_backend", self.module, "-json", "products.json", *options)
        lines = [json.loads(line) for line in (job.folder / "products.json").read_text().splitlines()]
        self.require_backend(lines[0]["backend"])
        return {line["name"]: line for line in lines}

    def matrix_free(self, job: Job) -> dict[str, Any]:
        return self.products(job, self.setting.refinements, "-copy_mib", 0)

    def laws(self, job: Job) -> dict[str, Any]:
        return self.products(job, max(self.setting.refinements - 1, 0), "-laws", "-copy_mib", 0)

    def assembled(self, job: Job, cusparse: bool) -> dict[str, Any]:
        """The back end may leave long scalar rows to cuSPARSE."""
        scalar = not cusparse and "cuSPARSE library" in job.results
        peer = ["-cusparse", self.build / self.setting.cusparse] if cusparse else []
        return self.products(job, max(self.setting.refinements - 1, 0), "-assembled", "-petsc", 0, "-scalar",
                             int(scalar), "-copy_mib", self.setting.copy_mib, *peer)

    def bracket(self, job: Job, size: float, launcher: Sequence[object], *options: object) -> Any:
        shutil.copyfile(ROOT / "meshes/bracket.yaml", job.folder / "bracket.yaml")
        shutil.copyfile(mesh_path(self.build, size), job.folder / "bracket.msh")
        with tempfile.TemporaryDirectory(dir=job.folder) as output:
            job.run(*launcher, self.build / "cofem", "solve", "bracket.yaml", "--output", output, "--rtol", 1e-8,
                    *options)
            if not Path(output, "bracket.json").exists():  # compute-sanitizer may hide a crash
                raise Failure("the solver left no summary")
            summary = json.loads(Path(output, "bracket.json").read_text())
        require_close("the force of the bolts", summary["steps"][0]["reactions"]["bolts"], BOLT_FORCE)
        return summary

    def bracket_on_device(self, job: Job, control: str, size: float, launcher: Sequence[object],
                          *options: object) -> Any:
        summary = self.bracket(job, size, launcher, "--backend", self.module, *options)
        self.require_backend(summary["backend"])
        if summary["escalation"]:
            raise Failure(f"the solver had to escalate: {summary['escalation']}")
        if control in job.results:
            ours, theirs = summary["steps"][0], job.results[control]["steps"][0]
            require_close("the corner's displacement", *(step["probes"]["corner"]["displacement"]
                                                         for step in (ours, theirs)))
            require_as_few_iterations(ours["iterations"], theirs["iterations"])
        return summary

    def small_on_cpu(self, job: Job) -> Any:
        return self.bracket(job, SMALL, [], "--backend", "cpu")

    def halos(self, job: Job) -> None:
        self.bracket_on_device(job, "small bracket, CPU", SMALL, launcher_of(job.results).command(2),
                               "-cofem_ranks_per_device", 1)

    def sanitize(self, job: Job, tool: str) -> None:
        """The back end checks CUDA's return values itself, and expects some refusals."""
        launcher = [node.find_tool("compute-sanitizer"), "--tool", tool, "--error-exitcode", "9",
                    "--report-api-errors", "no", "--print-limit", "10",
                    "--require-cuda-init", "no" if self.setting.emulated else "yes"]
        self.bracket_on_device(job, "small bracket, CPU", SMALL, launcher)

    def large(self, job: Job, on_device: bool) -> Any:
        s = self.setting
        words = (s.size, self.launch(job), "--refine", s.refinements, "-ksp_view", "-log_view")
        if on_device:
            return self.bracket_on_device(job, "bracket, CPU", *words)
        return self.bracket(job, *words, "--backend", "cpu")

    def check_solves(self, job: Job, problem: str, result: solves.Solves) -> None:
        """Of the device, against those of the CPU back end."""
        self.require_backend(result.backend)
        if control := job.results.get(f"{problem}, CPU"):
            require_same_solutions(job.folder / answer(problem, True), job.folder / answer(problem, False))
            for stage, iterations in result.iterations.items():
                require_as_few_iterations(iterations, control.iterations[stage])

    def twice(self, job: Job, on_device: bool) -> solves.Solves:
        options = solves.bracket_options(mesh_path(self.build, self.setting.size), answer("bracket twice", on_device))
        result = solves.read_bracket(job.run(*self.launch(job), self.build / "benchmark-solve", *options, "-refine",
                                             self.setting.refinements, *self.backend(on_device)))
        if on_device:
            self.check_solves(job, "bracket twice", result)
        return result

    def backend(self, on_device: bool) -> list[object]:
        return ["-cofem_backend", self.module if on_device else "cpu"]

    def ex56(self, job: Job, on_device: bool) -> solves.Solves:
        """PETSc splits a library's path at commas and colons, so it gets a link with a plain name."""
        s, link = as_launched(self.setting, job.results), job.folder / "build"
        if not link.is_symlink():
            link.symlink_to(self.build)
        options = solves.ex56_options(s.ex56_nodes, "build/libcofem.so", answer("ex56", on_device))
        result = solves.read_ex56(job.run(*launcher_of(job.results).command(s.ex56_ranks), self.build / EX56, *options,
                                          *self.backend(on_device)))
        if on_device:
            self.check_solves(job, "ex56", result)
        return result

    def gamg(self, job: Job) -> tutorials.Log:
        s = as_launched(self.setting, job.results)
        log = tutorials.read_log(job.run(*launcher_of(job.results).command(s.ex56_ranks), self.build / EX56,
                                         *tutorials.ex56(s.ex56_nodes).split(), *GAMG.split(), "-ksp_view_solution",
                                         "binary:gamg"))
        if "ex56, CPU" in job.results:
            require_same_solutions(job.folder / answer("ex56", False), job.folder / "gamg")
        return log

    def bench(self, job: Job) -> dense.Bench:
        """A rehearsal's calls are small, so it fixes their share."""
        return dense.Bench(self.build, job.folder, job.run, launcher_of(job.results).command, str(self.module),
                           self.setting.ranks, ["COFEM_BLAS_SHARE=0.5", "COFEM_BLAS_TILE=64"] * self.setting.emulated)

    def cublas_library(self, job: Job) -> None:
        try:
            self.bench(job).dgemm(dense.PRELOADED, 300, 1)
        except dense.NoCublas:
            raise Skip("the node has no cuBLAS") from None

    def dgemm(self, job: Job) -> dict[str, dense.Timing]:
        bench = self.bench(job)
        return {side: bench.dgemm(side, self.setting.dgemm_order, batches)
                for side, batches in ((dense.CORES, 1), (dense.PRELOADED, 6))}

    def nvblas(self, job: Job) -> dense.Timing:
        """In a rehearsal, the cores stand in for it."""
        if not self.setting.emulated and not dense.find_nvblas():
            raise Skip("the node has no NVBLAS")
        side = dense.CORES if self.setting.emulated else dense.NVBLAS
        return self.bench(job).dgemm(side, self.setting.dgemm_order, 3)

    def hpl(self, job: Job) -> dict[str, dense.Timing]:
        if not dense.find_hpcc():
            raise Skip("hpcc is not installed")
        s, bench = as_launched(self.setting, job.results), self.bench(job)
        return {side: bench.hpl(side, s.ranks, s.hpl_order, dense.hpl_block(s.hpl_order, side == dense.PRELOADED))
                for side in (dense.CORES, dense.PRELOADED)}

    def direct(self, job: Job) -> dict[str, dense.Timing]:
        bench, mesh = self.bench(job), mesh_path(self.build, self.setting.size)
        return {side: bench.direct(side, 1, mesh) for side in (dense.CORES, dense.BACKEND)}

    def lattice(self, job: Job) -> Any:
        output = job.run(self.build / "benchmark-lattice", "-cells", self.setting.lattice_cells, *self.backend(True))
        [line] = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        self.require_backend(line["backend"])
        return line

    def wind(self, job: Job) -> None:
        """The run is too short for the eddies to make much of rounding."""
        (job.folder / "town.yaml").write_text(json.dumps(TOWN | {"time": {"end": self.setting.wind_end}}))
        found = []
        for launcher, backend in (list[object](), "cpu"), (launcher_of(job.results).command(2), self.module):
            job.run(*launcher, self.build / "cofem", "solve", "town.yaml", "--fields", "none", "--backend", backend,
                    "-cofem_ranks_per_device", 1)
            summary = json.loads((job.folder / "town.json").read_text())
            step = summary["steps"][0]
            found.append([step["probes"]["yard"]["velocity"], [step["probes"]["yard"]["dose"]],
                          step["buildings"]["hall"]["force"], list(step["tracer"].values())])
        self.require_backend(summary["backend"])
        for what, expected, actual in zip(("the wind", "the dose", "the force", "the tracer's balance"), *found):
            if not (difference := answers.difference(actual, expected)) < 1e-3:
                raise Failure(f"wrong answer: {what} is off by {difference:.1e}")


def steps(build: Path, setting: Setting) -> list[Step]:
    """The budgets are about seconds. Each control comes before the step that is checked against it. The first step
    pays for the driver's first initialisation and for a cold disk."""
    work, bracket, ex56 = Work(build, setting), ["device", "meshes"], ["device", "ex56"]
    watched = bracket + ["driver"] * setting.emulated  # elsewhere, compute-sanitizer may start no program
    return [
        Step("device", 10, work.device, patience=0.5),
        Step("driver", 5, work.driver, patience=0.1),
        Step("conformance", 60, work.conformance),
        Step("mpiexec", 10, work.mpiexec, ["device"], patience=0.1),
        Step("cuSPARSE library", 5, work.cusparse_library, ["device"], patience=0.1),
        Step("meshes", 10, lambda _: make_meshes(build, setting), ["device"]),
        Step("ex56", 5, lambda _: make_ex56(build), ["device"]),
        Step("small bracket, CPU", 5, work.small_on_cpu, bracket),
        Step("small bracket, halos", 15, work.halos, bracket + ["mpiexec"]),
        Step("memcheck", 30, partial(work.sanitize, tool="memcheck"), watched),
        Step("racecheck", 30, partial(work.sanitize, tool="racecheck"), watched),
        Step("matrix-free product", 25, work.matrix_free, bracket),
        Step("other laws", 15, work.laws, bracket),
        Step("sparse products", 20, partial(work.assembled, cusparse=False), bracket),
        Step("cuSPARSE", 30, partial(work.assembled, cusparse=True), bracket + ["cuSPARSE library"]),
        Step("wind, halos", 10, work.wind, ["device", "mpiexec"]),
        Step("lattice", 10, work.lattice, ["device"]),
        Step("bracket, CPU", 30, partial(work.large, on_device=False), bracket),
        Step("bracket, GPU", 30, partial(work.large, on_device=True), bracket),
        Step("bracket twice, CPU", 25, partial(work.twice, on_device=False), bracket),
        Step("bracket twice, GPU", 25, partial(work.twice, on_device=True), bracket),
        Step("ex56, CPU", 60, partial(work.ex56, on_device=False), ex56),
        Step("ex56, GPU", 50, partial(work.ex56, on_device=True), ex56),
        Step("cuBLAS library", 5, work.cublas_library, ["device"], patience=0.1),
        Step("linpack, DGEMM", 20, work.dgemm, ["cuBLAS library"]),
        Step("linpack, NVBLAS", 30, work.nvblas, ["cuBLAS library"]),
        Step("linpack, direct", 15, work.direct, bracket + ["cuBLAS library"]),
        Step("linpack, HPL", 60, work.hpl, ["cuBLAS library"]),
        Step("ex56, GAMG", 70, work.gamg, ex56, patience=1),
    ]
