"""The figures that cofem aims at, each from one record."""
from collections.abc import Callable
from dataclasses import dataclass

from .results import Record, Results, Run


def lead(record: Record) -> float | None:
    return record.lead


def bytes_per_unknown(record: Record) -> float | None:
    return record.runs[-1].bytes and record.runs[-1].bytes / record.runs[-1].unknowns


def growth(cost: Callable[[Run], float | None]) -> Callable[[Record], float | None]:
    def percent(record: Record) -> float | None:
        first, last = ((cost(run) or 0) / run.unknowns for run in record.runs)
        return 100 * (last / first - 1) if first and last else None
    return percent


def own_seconds(run: Run) -> float | None:
    return None if run.system is None else run.seconds - run.system


def set_up_again(record: Record) -> float | None:
    run = record.runs[0]
    return run.again / run.setup if run.again and run.setup else None


def product_lead(peer: str) -> Callable[[Record], float]:
    def ratio(record: Record) -> float:
        seconds = {line["name"]: line["seconds"] for line in record.products}
        return float(seconds[peer] / seconds["matrix-free"])
    return ratio


def share_of_bandwidth(record: Record) -> float | None:
    """A matrix that fits the cache says nothing of the memory."""
    [blocks] = (line for line in record.products if line["name"] == "3 x 3 blocks")
    best = max(line["bytes"] / line["seconds"] for line in record.products if line["kind"] == "bandwidth")
    return 100 * blocks["bytes"] / blocks["seconds"] / best if blocks["bytes"] > blocks["cache_bytes"] else None


@dataclass(frozen=True)
class Target:
    title: str
    record: str
    figure: Callable[[Record], float | None]
    bound: float
    form: str = "{:.1f}×"
    at_most: bool = False

    def cells(self, results: Results) -> list[str]:
        """Small sizes are not judged."""
        record = results.records.get(self.record)
        value = self.figure(record) if record and not record.fault else None
        bound = "at most " * self.at_most + self.form.format(self.bound).replace(".0×", "×")
        if value is None:
            return [self.title, bound, "not measured", ""]
        met = value <= self.bound if self.at_most else value >= self.bound
        return [self.title, bound, self.form.format(value), "" if results.small else "yes" if met else "**no**"]


TIME_GROWTH = growth(lambda run: run.seconds)
TARGETS = [
    Target("Bracket against the best peer", "bracket", lead, 20),
    Target("Its peak memory on one rank, bytes per unknown", "memory", bytes_per_unknown, 400, "{:.0f}", True),
    Target("Flange against the best peer", "flange", lead, 8),
    Target("Channel against the best peer", "channel", lead, 3),
    Target("Poisson against the best peer", "poisson", lead, 4),
    Target("Its peak memory on one rank, bytes per unknown", "poisson-memory", bytes_per_unknown, 400, "{:.0f}", True),
    Target("Bracket deck against CalculiX", "deck", lead, 15),
    Target("Its ten lowest frequencies", "frequencies", lead, 20),
    Target("Its 100 steps of transient heat", "heating", lead, 15),
    Target("Its large plastic strains", "plastic", lead, 20),
    Target("Their time per unknown at ten times the size", "plastic-growth", TIME_GROWTH, 50, "{:+.0f}%", True),
    Target("Their bytes per unknown there", "plastic-growth", bytes_per_unknown, 1200, "{:.0f}", True),
    Target("Its contact with a plate", "contact", lead, 8),
    Target("The contact's time per unknown at ten times the size", "contact-growth", TIME_GROWTH, 50, "{:+.0f}%", True),
    Target("Its bytes per unknown there", "contact-growth", bytes_per_unknown, 1200, "{:.0f}", True),
    Target("Twenty frequencies at full size, bytes per unknown", "modes", bytes_per_unknown, 2500, "{:.0f}", True),
    Target("Plugin in ex56 against the best peer", "ex56", lead, 5),
    Target("Plugin in ex45 against the best peer", "ex45", lead, 2),
    Target("P2 elasticity in FEniCSx against the best peer", "p2-modes", lead, 8),
    Target("The same without modes", "p2-no-modes", lead, 6),
    Target("P2 Poisson in FEniCSx against the best peer", "p2-poisson", lead, 4),
    Target("Set-up of ex56 for new values, over the first", "reuse", set_up_again, 0.5, "{:.2f}", True),
    Target("fp32 tet10 product against PETSc's AIJ, which GAMG needs", "products", product_lead("PETSc AIJ"), 15),
    Target("The same against its BAIJ", "products", product_lead("PETSc BAIJ"), 15),
    Target("Block-sparse product over the memory's bandwidth", "products", share_of_bandwidth, 80, "{:.0f}%"),
    Target("Time per unknown at ten times the size", "growth", TIME_GROWTH, 25, "{:+.0f}%", True),
    Target("The same without the operating system's time", "growth", growth(own_seconds), 25, "{:+.0f}%", True),
    Target("Memory per unknown at ten times the size", "growth", growth(lambda run: run.bytes), 25, "{:+.0f}%", True),
]
