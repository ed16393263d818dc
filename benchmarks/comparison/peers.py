"""The peers' settings for each kind of problem. The likely winner comes first, so that the others are stopped early."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    name: str
    options: str
    since: tuple[int, ...] = ()  # the first version of PETSc with which it is tried


@dataclass(frozen=True)
class Setting:
    solver: str
    name: str
    options: str
    since: tuple[int, ...] = ()
    rough: bool = False  # its tolerance cannot be set, so an answer that differs only puts it out of the running

    def __add__(self, change: Change) -> "Setting":
        return Setting(self.solver, ", ".join(filter(None, [self.name, change.name])),
                       f"{self.options} {change.options}", max(self.since, change.since))


def boomer(name: str, **values: object) -> Change:
    return Change(name, " ".join(f"-pc_hypre_boomeramg_{key} {value}" for key, value in values.items()))


def threshold(value: float) -> Change:
    return Change(f"threshold {value}", f"-pc_gamg_threshold {value}")


def strength(value: float) -> Change:
    return boomer(f"threshold {value}", strong_threshold=value)


# Solids come with their blocks and rigid body modes. A large coarsest level saves iterations. Point-block Jacobi and
# SOR fail on solids, for which GAMG's coarse levels can have singular blocks.
GAMG = Setting("GAMG", "coarsest 2000", "-pc_type gamg -pc_gamg_coarse_eq_limit 2000")
SYMMETRIC = Change("SBAIJ products", "-product_type sbaij -pc_use_amat")
ONE_STEP = Change("one smoothing step", "-mg_levels_ksp_max_it 1")
UNSMOOTHED = Change("unsmoothed aggregates", "-pc_gamg_agg_nsmooths 0")
SOR = Change("SOR", "-mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type sor")
# Newer versions square the graph by default.
MIS_2 = Change("MIS-2", "-pc_gamg_aggressive_square_graph 0", since=(3, 21))

# One l1 Gauss-Seidel sweep down and one back up. A matrix with blocks is coarsened unknown by unknown.
BOOMER = Setting("BoomerAMG", "", "-pc_type hypre") + boomer(
    "HMIS, ext+i", coarsen_type="HMIS", interp_type="ext+i", P_max=4, relax_type_down="l1-Gauss-Seidel",
    relax_type_up="backward-l1-Gauss-Seidel", no_CF="true")
AGGRESSIVE = boomer("aggressive", agg_nl=1)
TWO_PATHS = boomer("two paths", agg_num_paths=2)
NODAL = boomer("nodal", nodal_coarsen=4)

# It orders the graph of the blocks, by METIS or else Scotch.
CHOLESKY = Setting("MUMPS", "Cholesky", "-pc_type cholesky -pc_factor_mat_solver_type mumps")
MUMPS = CHOLESKY + Change("", "-mat_type sbaij")
AMF = Change("AMF ordering", "-mat_mumps_icntl_7 2")
LOW_RANK = Change("block low-rank", "-mat_mumps_icntl_35 2 -mat_mumps_cntl_7 1e-6 -mat_mumps_icntl_36 1")
FP32 = Change("fp32", "-pc_precision single", since=(3, 26))

# Ratel's method: libCEED's matrix-free operator under PCMG, whose coarse solver has the linear elements. It is for
# quadratic elements in 3D.
LIBCEED = Setting("libCEED", "", "-ceed /cpu/self/avx/blocked")
LINEAR_GAMG = Change("three cycles of GAMG", "-mg_coarse_pc_type gamg -mg_coarse_pc_gamg_coarse_eq_limit 2000 "
                     "-mg_coarse_mg_levels_ksp_max_it 1 -mg_coarse_ksp_type chebyshev -mg_coarse_ksp_max_it 3 "
                     "-mg_coarse_ksp_chebyshev_eigenvalues 0.1,1.05 -mg_coarse_ksp_norm_type none")
LINEAR_MUMPS = Change("MUMPS", "-mat_type sbaij -mg_coarse_pc_type cholesky -mg_coarse_pc_factor_mat_solver_type mumps")
FIRST_DEGREE = Change("one smoothing step", "-mg_levels_1_ksp_max_it 1 -mg_levels_1_ksp_chebyshev_esteig 0,0.25,0,1.1")
THIRD_DEGREE = Change("three smoothing steps", "-mg_levels_1_ksp_max_it 3")
MATRIX_FREE = [LIBCEED + coarse + degree for coarse in (LINEAR_GAMG, LINEAR_MUMPS)
               for degree in (THIRD_DEGREE, FIRST_DEGREE)]

SOLID_GAMG = [GAMG + SYMMETRIC, GAMG + SYMMETRIC + threshold(0.01), GAMG + SYMMETRIC + MIS_2]
SOLID_BOOMER = [BOOMER + strength(0.25), BOOMER + strength(0.5) + NODAL]

BRACKET = [SOLID_GAMG[0], *MATRIX_FREE, *SOLID_GAMG[1:], *SOLID_BOOMER, MUMPS + LOW_RANK, MUMPS, MUMPS + FP32]
FLANGE = [MUMPS + LOW_RANK, *MATRIX_FREE, MUMPS, MUMPS + FP32, *SOLID_GAMG, *SOLID_BOOMER]
DIRECT_FIRST = [MUMPS, MUMPS + AMF, *SOLID_GAMG, *SOLID_BOOMER]
DIRECT_FIRST_3D = [*DIRECT_FIRST[:2], *MATRIX_FREE[::-1], *DIRECT_FIRST[2:]]
POISSON = [BOOMER + strength(0.5) + AGGRESSIVE, BOOMER + strength(0.25) + AGGRESSIVE, GAMG, GAMG + SOR, GAMG + MIS_2,
           MUMPS]
EX56 = [GAMG + ONE_STEP + UNSMOOTHED, GAMG + UNSMOOTHED, Setting("GAMG", "", "-pc_type gamg") + UNSMOOTHED,
        GAMG + ONE_STEP, GAMG, GAMG + MIS_2, BOOMER + strength(0.5) + AGGRESSIVE + TWO_PATHS,
        BOOMER + strength(0.5) + AGGRESSIVE, BOOMER + strength(0.5) + AGGRESSIVE + NODAL, CHOLESKY]
P2_SOLID = [GAMG, GAMG + threshold(0.01), GAMG + UNSMOOTHED, GAMG + MIS_2, *SOLID_BOOMER,
            BOOMER + strength(0.5) + AGGRESSIVE, CHOLESKY + LOW_RANK, CHOLESKY]
P2_POISSON = [BOOMER + strength(0.25), BOOMER + strength(0.5), BOOMER + strength(0.25) + AGGRESSIVE, GAMG, GAMG + SOR,
              GAMG + UNSMOOTHED, GAMG + MIS_2, CHOLESKY]
EX45 = [BOOMER + AGGRESSIVE, BOOMER + AGGRESSIVE + TWO_PATHS, BOOMER, GAMG + SOR, GAMG, GAMG + MIS_2,
        Setting("MUMPS", "LU", "-pc_type lu -pc_factor_mat_solver_type mumps")]
CALCULIX = [Setting("CalculiX", "SPOOLES", "*STATIC, SOLVER=SPOOLES"),
            Setting("CalculiX", "iterative", "*STATIC, SOLVER=ITERATIVE CHOLESKY", rough=True)]
CALCULIX_MODES = [Setting("CalculiX", "ARPACK on SPOOLES", "")]
CALCULIX_NEWTON = [Setting("CalculiX", "SPOOLES", ", SOLVER=SPOOLES"),
                   Setting("CalculiX", "iterative", ", SOLVER=ITERATIVE CHOLESKY", rough=True)]
# Node to surface takes as few iterations as this mortar method, but is 13% off. MORTAR and more increments are slower.
CALCULIX_CONTACT = [Setting("CalculiX", "mortar with linear multipliers", "LINMORTAR"),
                    Setting("CalculiX", "surface to surface", "SURFACE TO SURFACE")]
CALCULIX_HEAT = [Setting("CalculiX", "iterative, scaled", ", SOLVER=ITERATIVE SCALING", rough=True),
                 Setting("CalculiX", "iterative", ", SOLVER=ITERATIVE CHOLESKY", rough=True),
                 Setting("CalculiX", "SPOOLES", ", SOLVER=SPOOLES")]
