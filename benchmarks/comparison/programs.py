"""The three kinds of program that solve a problem, by cofem or by a peer, and how each reports."""
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import meshio
import numpy as np
from common import decks
from common.process import Finished
from common.tutorials import read_log

from .bench import LONGEST_SECONDS, Bench
from .peers import LIBCEED, Setting
from .results import OURS, Run

COFEM = Setting(OURS, "", "")


def complaint(done: Finished) -> str:
    message = re.search(r"(?:PETSC ERROR: (?!-)|^cofem: |\*ERROR )(.+)", done.output, re.MULTILINE)
    return message[1] if message else f"exit status {done.status}: {done.output.strip()[-200:]}"


class Program(ABC):
    timed: str
    tolerance = 1e-6  # between two answers, over the largest value

    def __init__(self, bench: Bench, ranks: int):
        self.bench, self.ranks = bench, ranks
        self.answer = bench.scratch / "answer"

    @abstractmethod
    def prepare(self, setting: Setting) -> list[object]:
        """The command, which leaves its answer in self.answer."""

    @abstractmethod
    def figures(self, done: Finished) -> dict[str, Any]:
        """Members of a Run. Raises ValueError if there is no solution."""

    def read_answer(self) -> Any:
        """The last of the file's PETSc vectors: a class number, a length and the values, all big-endian."""
        _, length = np.fromfile(self.answer, ">i4", 2)
        return np.fromfile(self.answer, ">f8")[-length:]

    def run(self, setting: Setting, seconds: float = LONGEST_SECONDS) -> tuple[Run, Any]:
        """The run and its answer. A setting that PETSc has not used in full would misrepresent its solver."""
        self.answer.unlink(missing_ok=True)
        done = self.bench.run(self.prepare(setting), seconds)
        known: dict[str, Any] = {"solver": setting.solver, "setting": setting.name, "options": setting.options,
                                 "process_seconds": done.seconds}
        if done.exceeded == "time":
            return Run(**known, outcome="stopped", seconds=seconds), None
        if done.exceeded == "memory":
            return Run(**known, outcome="too large", bytes=self.bench.most_bytes), None
        try:
            if done.status or not self.answer.exists():
                raise ValueError(complaint(done))
            if unused := re.findall(r"^Option left: name:(\S+)", done.output, re.MULTILINE):
                raise ValueError(f"PETSc did not use {', '.join(unused)}")
            figures, answer = self.figures(done), self.read_answer()
            return Run(**known, **{"unknowns": answer.size} | figures), answer
        except ValueError as error:
            return Run(**known, outcome="failed", note=str(error)), None


class Model(Program):
    """benchmark-solve, or for libCEED benchmark-ceed. Each run has the same partition and order of the answer."""
    timed = "assembly + set-up + solve"

    def __init__(self, bench: Bench, ranks: int, *words: object):
        super().__init__(bench, ranks)
        self.words = words

    def program(self, setting: Setting) -> Path:
        return self.bench.build / ("benchmark-ceed" if setting.solver == LIBCEED.solver else "benchmark-solve")

    def run(self, setting: Setting, seconds: float = LONGEST_SECONDS) -> tuple[Run, Any]:
        if setting.solver == LIBCEED.solver and not self.program(setting).exists():
            return Run(setting.solver, setting.name, setting.options, "failed", "benchmark-ceed is not built"), None
        return super().run(setting, seconds)

    def prepare(self, setting: Setting) -> list[object]:
        solver = self.bench.options if setting.solver == OURS else ["-peer"]
        return ["mpiexec", "-n", self.ranks, self.program(setting), *self.words, "-options_left",
                "-answer", self.answer.name, *solver, *setting.options.split()]

    def figures(self, done: Finished) -> dict[str, Any]:
        line = re.search(r'^\{"unknowns".*', done.output, re.MULTILINE)
        figures: dict[str, Any] = json.loads(line[0] if line else "")
        figures["note"] = figures.pop("method")
        return figures


class Plugged(Program):
    """A program on PETSc, whose options choose the plugin or a peer."""
    timed = "set-up + solve"

    def __init__(self, bench: Bench, ranks: int, *words: object):
        super().__init__(bench, ranks)
        self.words = words

    def prepare(self, setting: Setting) -> list[object]:
        plugin = ["-dll_append", self.bench.build / "libcofem.so", "-pc_type", "cofem", *self.bench.options]
        return ["mpiexec", "-n", self.ranks, *self.words, "-options_left", "-ksp_view_solution",
                f"binary:{self.answer.name}", *(plugin if setting.solver == OURS else []), *setting.options.split()]

    def figures(self, done: Finished) -> dict[str, Any]:
        log = read_log(done.output)
        return {"seconds": log.setup + log.solve, "setup": log.setup, "solve": log.solve, "again": log.again or None,
                "iterations": log.iterations}


class Deck(Program):
    """The command or CalculiX, from the bracket's deck to displacements and stresses in an .frd file."""
    timed = "whole process"
    tolerance = 2e-5  # the file has six digits
    unknowns_at_node = 3

    def __init__(self, bench: Bench, mesh: Path):
        super().__init__(bench, 1)
        self.mesh, self.answer = meshio.read(mesh, "gmsh"), bench.scratch / "bracket.frd"

    def write(self, path: Path, options: str) -> None:
        decks.write_deck(self.mesh, path, procedure=options or "*STATIC")

    def prepare(self, setting: Setting) -> list[object]:
        self.write(self.answer.with_suffix(".inp"), setting.options)
        if setting.solver == OURS:
            return [self.bench.build / "cofem", "solve", "bracket.inp", "--output", ".", *self.bench.options]
        return ["ccx", "bracket"]

    def figures(self, done: Finished) -> dict[str, Any]:
        if "*ERROR" in done.output:
            raise ValueError(complaint(done))
        figures = {"seconds": done.seconds, "unknowns": self.unknowns_at_node * len(self.mesh.points)}
        if "Summary " not in done.output:
            return figures
        summary = json.loads(self.answer.with_suffix(".json").read_text())
        return figures | {"bytes": summary["accounting"]["memory"]["largest_rank"],
                          "note": summary["method"]}

    def read_answer(self) -> Any:
        return decks.read_displacements(self.answer)


class ModalDeck(Deck):
    """The lowest frequencies, with each mode's displacements and stresses."""

    def __init__(self, bench: Bench, mesh: Path, modes: int):
        super().__init__(bench, mesh)
        self.modes = modes

    def write(self, path: Path, options: str) -> None:
        decks.write_modal_deck(self.mesh, path, self.modes)

    def read_answer(self) -> Any:
        return decks.read_frequencies(self.answer.with_suffix(".dat"))


class HeatingDeck(Deck):
    """Fixed steps of transient heat."""
    tolerance = 1e-4
    unknowns_at_node = 1

    def write(self, path: Path, options: str) -> None:
        decks.write_heating_deck(self.mesh, path, options, 10 if self.bench.small else 100)

    def read_answer(self) -> Any:
        return decks.read_temperatures(self.answer)


class NewtonDeck(Deck):
    """Large plastic strains, or contact. CalculiX ends its iterations at an imbalance of 0.5%."""
    tolerance = 1e-2

    def __init__(self, bench: Bench, mesh: Path, writer: Callable[[Any, Path, str], None]):
        super().__init__(bench, mesh)
        self.writer = writer

    def write(self, path: Path, options: str) -> None:
        self.writer(self.mesh, path, options)
