"""A model of a run's time: bytes over bandwidths, plus messages times latencies. docs/scaling.md has the formulas."""
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .results import Point

# An application of the preconditioner gains at most 1e-4 in fp32, which leaves about this many outer iterations.
FEWEST_ITERATIONS = 3
MOST_CYCLES = 15


@dataclass(frozen=True)
class Gpu:
    bandwidth: float  # bytes per second that its kernels sustain
    bus_bandwidth: float
    wait: float  # seconds to stop for a halo and start again


@dataclass(frozen=True)
class Network:
    latency: float  # seconds per message
    bandwidth: float  # bytes per second and device
    reduction: float  # seconds for one number over all ranks


@dataclass(frozen=True)
class Job:
    """What a prediction is for. With no GPU, a device is a rank or a team of them."""
    unknowns: float
    ranks: int
    devices: int
    memory_bandwidth: float  # bytes per second and rank
    network: Network
    gpu: Gpu | None

    @property
    def device_bandwidth(self) -> float:
        return self.gpu.bandwidth if self.gpu else self.memory_bandwidth

    @property
    def neighbours(self) -> float:
        """Of a block in a cube of them, on average."""
        return float((3 - 2 / self.devices ** (1 / 3)) ** 3 - 1)

    @property
    def border(self) -> float:
        """The area that all blocks share with others, in unknowns."""
        return float(6 * self.unknowns ** (2 / 3) * (self.devices ** (1 / 3) - 1))


@dataclass(frozen=True)
class Counts:
    """Of a solve, named as in a summary."""
    iterations: float
    cycles: int
    exchanges: float
    messages: float
    network_bytes: float
    bus_bytes: float

    @property
    def all_cycles(self) -> float:
        return self.iterations * self.cycles


@dataclass(frozen=True)
class Seconds:
    setup: float  # with assembly
    host: float
    device: float
    bus: float
    network: float

    @property
    def solve(self) -> float:
        return self.host + self.device + self.bus + self.network

    @property
    def total(self) -> float:
        return self.setup + self.solve


@dataclass(frozen=True)
class Sample:
    job: Job
    counts: Counts
    seconds: Seconds | None  # if they say something of the hardware


def sample_of(point: Point, gpu: Gpu) -> Sample:
    """Of `gpu`, only the wait outlasts a fit to a real one: its bandwidths cancel."""
    machine, accounting = point.run.machine, point.accounting
    network = Network(**machine["network"]) if machine["network"] else Network(0, math.inf, 0)
    job = Job(point.unknowns, point.ranks, accounting["devices"], machine["memory_bandwidth"], network,
              None if point.hardware == "CPU" else gpu)
    counts = Counts(point.iterations, *(accounting[key] for key in
                                        ("cycles", "exchanges", "messages", "network_bytes", "bus_bytes")))
    parts = (accounting["seconds"][key] for key in ("host", "device", "bus", "network"))
    seconds = Seconds(point.seconds - point.solve_seconds, *parts)
    return Sample(job, counts, None if point.oversubscribed or point.hardware == "emulated" else seconds)


def mean(samples: list[Sample], value: Callable[[Sample], float]) -> float:
    """Larger runs are more like those that are predicted, and count for more."""
    return float(np.average([value(s) for s in samples], weights=[s.job.ranks for s in samples])) if samples else 0


@dataclass(frozen=True)
class Growth:
    """A count that rises with the number of levels, which is the logarithm of the size. It never falls."""
    unknowns: float
    value: float
    per_doubling: float

    def at(self, unknowns: float) -> float:
        return max(self.value / 2, self.value + self.per_doubling * math.log2(unknowns / self.unknowns))


def fit_growth(samples: list[Sample], value: Callable[[Sample], float]) -> Growth:
    sizes = [math.log2(s.job.unknowns) for s in samples]
    # Over less than a factor of three, one iteration more or less would set the slope.
    spread = sizes and max(sizes) - min(sizes) > 1.5
    slope = np.polyfit(sizes, [value(s) for s in samples], 1)[0] if spread else 0
    return Growth(2 ** mean(samples, lambda s: math.log2(s.job.unknowns)), mean(samples, value), max(0, float(slope)))


def transfer_seconds(job: Job, counts: Counts) -> float:
    """The outer loop has four reductions."""
    network = job.network
    per_device = counts.messages * network.latency + counts.network_bytes / network.bandwidth
    return per_device / job.devices + 4 * counts.iterations * network.reduction


def wait_seconds(job: Job, counts: Counts) -> float:
    return counts.exchanges * job.gpu.wait if job.gpu and job.devices > 1 else 0


@dataclass(frozen=True)
class CountModel:
    all_cycles: Growth
    exchanges: Growth  # per cycle
    messages: float  # per exchange, device and neighbour
    border_bytes: float  # per cycle and unknown of the border

    def predict(self, job: Job, cycles: int) -> Counts:
        """Chebyshev steps around the cycle converge as fast as the outer loop's, but only whole groups are taken."""
        iterations = self.all_cycles.at(job.unknowns) / cycles + (1 - 1 / cycles) / 2
        exchanges = iterations * cycles * self.exchanges.at(job.unknowns) if job.devices > 1 else 0
        halos = iterations * cycles * self.border_bytes * job.border
        vectors = iterations * 2 * 4 * job.unknowns  # there and back, in fp32
        return Counts(iterations, cycles, exchanges, self.messages * exchanges * job.devices * job.neighbours, halos,
                      vectors + 2 * halos if job.gpu else 0)


def fit_counts(samples: list[Sample]) -> CountModel:
    shared = [s for s in samples if s.job.devices > 1]
    return CountModel(
        fit_growth(samples, lambda s: s.counts.all_cycles - (s.counts.cycles - 1) / 2),
        fit_growth(shared, lambda s: s.counts.exchanges / s.counts.all_cycles),
        mean(shared, lambda s: s.counts.messages / (s.counts.exchanges * s.job.devices * s.job.neighbours)),
        mean(shared, lambda s: s.counts.network_bytes / (s.counts.all_cycles * s.job.border)))


@dataclass(frozen=True)
class TimeModel:
    """Work is in bytes per unknown: what the bandwidth test would have moved in the time that it took."""
    setup: float
    host: float  # per iteration
    device: float  # per cycle
    bus: float  # its time, over that at the assumed bandwidth
    imbalance: float  # the time spent waiting for other devices, over that of the own work

    def predict(self, job: Job, counts: Counts) -> Seconds:
        per_byte = job.unknowns / job.ranks / job.memory_bandwidth
        host = self.host * per_byte * counts.iterations
        device = self.device * job.unknowns / job.devices / job.device_bandwidth * counts.all_cycles
        bus = self.bus * counts.bus_bytes / job.devices / job.gpu.bus_bandwidth if job.gpu else 0
        transfer = transfer_seconds(job, counts)
        idle = self.imbalance * (host + device) if job.devices > 1 else 0
        return Seconds(self.setup * per_byte + transfer, host, device + wait_seconds(job, counts), bus, transfer + idle)


def time_model(job: Job, counts: Counts, seconds: Seconds) -> TimeModel:
    """The one that gives this run's times. The floors keep it from blaming all of a small run on latencies."""
    per_byte = job.unknowns / job.ranks / job.memory_bandwidth
    transfer = transfer_seconds(job, counts)
    device = max(seconds.device / 2, seconds.device - wait_seconds(job, counts))
    return TimeModel(
        max(seconds.setup / 2, seconds.setup - transfer) / per_byte,
        seconds.host / per_byte / counts.iterations,
        device * job.device_bandwidth * job.devices / job.unknowns / counts.all_cycles,
        seconds.bus * job.gpu.bus_bandwidth * job.devices / counts.bus_bytes if job.gpu else 1,
        max(0, seconds.network - transfer) / (seconds.host + device))


def fit_times(samples: list[Sample]) -> TimeModel | None:
    models = {s: time_model(s.job, s.counts, s.seconds) for s in samples if s.seconds}
    if not models:
        return None
    timed = list(models)
    return TimeModel(mean(timed, lambda s: models[s].setup), mean(timed, lambda s: models[s].host),
                     mean(timed, lambda s: models[s].device), mean(timed, lambda s: models[s].bus),
                     mean([s for s in timed if s.job.devices > 1], lambda s: models[s].imbalance))


def best_counts(counts: CountModel, times: TimeModel, job: Job) -> Counts:
    """With the quickest number of cycles per iteration, which the solver seeks beside a GPU."""
    most = min(MOST_CYCLES, int(counts.all_cycles.at(job.unknowns) / FEWEST_ITERATIONS)) if job.gpu else 1
    choices = (counts.predict(job, cycles) for cycles in range(1, max(1, most) + 1))
    return min(choices, key=lambda choice: times.predict(job, choice).solve)
