"""The figures of a study, from its runs' summaries."""
from dataclasses import dataclass
from typing import Any

from .study import Run, Study

# By a summary's back end. Only these are ever called a GPU.
HARDWARE = {"cpu": "CPU", "cuda": "GPU", "cpu+cuda": "CPU+GPU"}


def timed(summary: dict[str, Any]) -> float:
    return float(sum(summary["seconds"][phase] for phase in ("assemble", "setup", "solve")))


class Point:
    """A run's quickest repeat, which is the one that other work disturbed least."""

    def __init__(self, run: Run):
        self.run = run
        self.summary = min(run.summaries, key=timed)
        self.accounting: dict[str, Any] = self.summary["accounting"]
        self.ranks = run.ranks
        self.unknowns: int = self.summary["unknowns"]
        self.iterations: int = self.summary["steps"][0]["iterations"]
        self.seconds = timed(self.summary)
        self.solve_seconds: float = self.summary["seconds"]["solve"]
        self.oversubscribed: bool = run.machine["oversubscribed"]
        backend = self.summary["backend"]
        self.hardware = HARDWARE.get(backend, "emulated" if "emulated" in backend else "other")

    def efficiency(self, first: "Point", seconds: str) -> float | None:
        """Unknowns per second and rank, over those of the first. This one formula is both the weak and the strong."""
        if self.oversubscribed or first.oversubscribed or self.hardware == "emulated":
            return None
        own, theirs = (point.unknowns / point.ranks / getattr(point, seconds) for point in (self, first))
        return float(own / theirs)


@dataclass
class Series:
    problem: str
    backend: str  # that ran
    points: list[Point]  # by ranks

    @property
    def hardware(self) -> str:
        return self.points[0].hardware

    @property
    def label(self) -> str:
        asked = self.points[0].run.backend
        note = " (emulated on the CPU: not a GPU's times)" if self.hardware == "emulated" else ""
        return self.backend + (" by auto" if asked == "auto" else "") + note


def series_of(study: Study) -> list[Series]:
    """Where `auto` or a lack of memory has changed the back end, a new series begins."""
    groups: dict[tuple[str, str, str], list[Point]] = {}
    for point in sorted((Point(run) for run in study.runs if run.summaries), key=lambda point: point.ranks):
        groups.setdefault((point.run.problem, point.run.backend, point.summary["backend"]), []).append(point)
    return [Series(problem, backend, points) for (problem, _, backend), points in groups.items()]


def figures(series: Series, point: Point) -> dict[str, Any]:
    first = series.points[0]
    efficiency = point.efficiency(first, "seconds")
    bandwidth = point.run.machine["memory_bandwidth"] / first.run.machine["memory_bandwidth"]
    return {
        "problem": series.problem, "backend": series.backend, "hardware": point.hardware, "ranks": point.ranks,
        "devices": point.accounting["devices"], "oversubscribed": point.oversubscribed, "unknowns": point.unknowns,
        "iterations": point.iterations, "cycles": point.accounting["cycles"],
        "seconds": point.seconds, "solve_seconds": point.solve_seconds,
        "efficiency": efficiency, "solve_efficiency": point.efficiency(first, "solve_seconds"),
        "bandwidth_efficiency": None if efficiency is None else bandwidth,
        "largest_rank": point.accounting["memory"]["largest_rank"],
    }


def all_figures(study: Study) -> list[dict[str, Any]]:
    return [figures(series, point) for series in series_of(study) for point in series.points]
