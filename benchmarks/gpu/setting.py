"""What a run works with: the build, the back end and the sizes."""
import math
import os
from dataclasses import dataclass
from pathlib import Path

CONFORMANCE = "tests/backend/conformance"
PROGRAMS = ["cofem", "libcofem.so", "benchmark-kernels", "benchmark-solve", "libcofem_blas.so", "benchmark-dgemm",
            "benchmark-lattice", CONFORMANCE]
INPUTS = "gpu-report"  # a folder of the build, with the meshes and ex56
EX56 = f"{INPUTS}/ex56-true-axes"
TARGET_RANKS = 16
SMALL, LARGE = 12, 3.45  # the bracket's element sizes. Refined twice, the second has 7 M unknowns.


@dataclass(frozen=True)
class Setting:
    backend: str  # the name that it must report
    module: str
    cusparse: str
    ranks: int
    size: float
    refinements: int
    ex56_nodes_per_rank: int  # of a side
    copy_mib: int
    dgemm_order: int
    hpl_order: int  # hpcc's other tests grow with it, and would take the report's whole time at HPL's target
    lattice_cells: str  # of benchmark-lattice
    wind_end: float  # of the small town, in seconds
    groups: tuple[str, ...] = ()  # of the conformance suite; none for all

    @property
    def emulated(self) -> bool:
        return self.backend != "cuda"

    @property
    def ex56_ranks(self) -> int:
        """The tutorial takes only a cube."""
        return 8 if self.ranks >= 8 else 1

    @property
    def ex56_nodes(self) -> int:
        """Of a side."""
        return self.ex56_nodes_per_rank * round(math.pow(self.ex56_ranks, 1 / 3))


REAL = Setting("cuda", "libcofem_cuda.so", "benchmarks/gpu/libbenchmark_cusparse.so",
               ranks=min(TARGET_RANKS, len(os.sched_getaffinity(0))), size=LARGE, refinements=2, ex56_nodes_per_rank=63,
               copy_mib=512, dgemm_order=12288, hpl_order=12288, lattice_cells="480,400,80", wind_end=4)
REHEARSAL = Setting("cuda-emulated", "tests/backend/emulation/libcofem_emulated.so",
                    "tests/backend/emulation/libbenchmark_cusparse.so",
                    ranks=2, size=SMALL, refinements=0, ex56_nodes_per_rank=10, copy_mib=1,
                    dgemm_order=100, hpl_order=100, lattice_cells="16,4,4", wind_end=0.3,
                    groups=("memory", "recordings"))


def mesh_path(build: Path, size: float) -> Path:
    return build / INPUTS / f"bracket-{size}.msh"
