"""What the model says of clusters that were not measured, and how well it foretells the runs that were."""
import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from common import Refusal

from .model import (CountModel, Gpu, Job, Network, Sample, TimeModel, best_counts, fit_counts, fit_times, sample_of)
from .results import Point, Series, series_of
from .study import Study

COUNTS = ("iterations", "exchanges", "messages", "network_bytes", "bus_bytes")


@dataclass(frozen=True)
class Cluster:
    """In bytes and seconds."""
    gpus: list[int]
    ranks_per_gpu: int
    load: int  # unknowns per rank; in a strong study, with the fewest GPUs
    memory_bandwidth: float | None  # per rank; if not given, the study's
    latency: float
    network_bandwidth: float  # per GPU
    gpu: Gpu


def held_out(point: Point, sample: Sample, smaller: list[Sample]) -> dict[str, list[float]]:
    """Pairs of a prediction from smaller runs alone, and the measurement."""
    counts, times = fit_counts(smaller).predict(sample.job, sample.counts.cycles), fit_times(smaller)
    known = COUNTS if any(s.job.devices > 1 for s in smaller) else ("iterations", "bus_bytes")
    pairs = {key: [getattr(counts, key), getattr(sample.counts, key)] for key in known if getattr(sample.counts, key)}
    if times and sample.seconds:
        seconds = times.predict(sample.job, counts)
        pairs |= {"solve_seconds": [seconds.solve, point.solve_seconds], "seconds": [seconds.total, point.seconds]}
    return pairs


def check(series: Series, gpu: Gpu) -> list[dict[str, Any]]:
    samples = [sample_of(point, gpu) for point in series.points]
    return [{"problem": series.problem, "backend": series.backend, "ranks": point.ranks,
             "predicted_and_measured": held_out(point, samples[k], samples[:k])}
            for k, point in enumerate(series.points) if k > 0]


@dataclass(frozen=True)
class Fit:
    hardware: str  # whose times it has
    counts: CountModel
    times: TimeModel
    ranks: list[int]  # of those runs
    memory_bandwidth: float  # in the largest of them


def fit(series: Series, gpu: Gpu) -> Fit | None:
    samples = [sample_of(point, gpu) for point in series.points]
    times, timed = fit_times(samples), [s.job for s in samples if s.seconds]
    if not times or all(s.job.devices == 1 for s in samples):
        return None
    return Fit(series.hardware, fit_counts(samples), times, [job.ranks for job in timed], timed[-1].memory_bandwidth)


def cluster_job(cluster: Cluster, mode: str, gpus: int, model: Fit, on_gpu: bool) -> Job:
    """The CPU back end runs on the same ranks, which share the same network."""
    ranks = gpus * cluster.ranks_per_gpu
    devices = gpus if on_gpu else ranks
    unknowns = cluster.load * cluster.ranks_per_gpu * (gpus if mode == "weak" else cluster.gpus[0])
    network = Network(cluster.latency, cluster.network_bandwidth * gpus / devices, cluster.latency * math.log2(ranks))
    return Job(unknowns, ranks, devices, cluster.memory_bandwidth or model.memory_bandwidth, network,
               cluster.gpu if on_gpu else None)


def forecast(cluster: Cluster, mode: str, gpu: Fit, cpu: Fit | None) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for gpus in cluster.gpus:
        job = cluster_job(cluster, mode, gpus, gpu, True)
        counts = best_counts(gpu.counts, gpu.times, job)
        seconds = gpu.times.predict(job, counts)
        row = {"gpus": gpus, "ranks": job.ranks, "unknowns": job.unknowns, "iterations": counts.iterations,
               "cycles": counts.cycles, "seconds": seconds.total, "solve_seconds": seconds.solve,
               "parts": dataclasses.asdict(seconds), "speed_up": None, "solve_speed_up": None}
        first = rows[0] if rows else row
        for name, key in ("efficiency", "seconds"), ("solve_efficiency", "solve_seconds"):
            own, theirs = (r["unknowns"] / r["gpus"] / r[key] for r in (row, first))
            row[name] = own / theirs
        if cpu:
            job = cluster_job(cluster, mode, gpus, cpu, False)
            without = cpu.times.predict(job, cpu.counts.predict(job, 1))
            row |= {"speed_up": without.total / seconds.total, "solve_speed_up": without.solve / seconds.solve}
        rows.append(row)
    return rows


def predict(study: Study, cluster: Cluster) -> dict[str, Any]:
    """The times of a real GPU are taken where the study has them. Otherwise the CPU's are scaled by the bandwidths.
    The model is the multigrid solver's, so it leaves out the wind."""
    modelled = [series for series in series_of(study)
                if series.hardware in ("CPU", "GPU", "emulated") and series.problem != "wind"]
    fits: dict[str, dict[str, Fit]] = {}
    for series in modelled:
        if model := fit(series, cluster.gpu):
            fits.setdefault(series.problem, {}).setdefault(series.hardware, model)
    if not fits:
        raise Refusal("a prediction needs, for one problem on the CPU or on GPUs, a run with a core for each rank "
                      "and a run on several devices")
    forecasts = []
    for problem, models in fits.items():
        model = models.get("GPU") or models["CPU"]
        forecasts.append({"problem": problem, "fit": dataclasses.asdict(model),
                          "rows": forecast(cluster, study.mode, model, models.get("CPU"))})
    return {"kind": "prediction", "mode": study.mode, "assumed": dataclasses.asdict(cluster), "predictions": forecasts,
            "checks": [row for series in modelled for row in check(series, cluster.gpu)]}
