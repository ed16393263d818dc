/* The levels of a multigrid method: in fp64, with global numbering, on all ranks. */
#ifndef COFEM_HIERARCHY_H
#define COFEM_HIERARCHY_H

#include "solver/algebra/element_operator.h"
#include "solver/algebra/residence.h"

/* How an operator differs from a symmetric positive definite one. Coarser levels inherit it. */
typedef struct {
  bool general;           /* unsymmetric among its coupled unknowns, or negative on the diagonal */
  bool maybe_unsymmetric; /* may be unsymmetric, if only slightly or in uncoupled unknowns */
  bool negative;          /* `general` only because it is minus a symmetric matrix with a positive diagonal */
  bool singular;          /* singular, or so nearly that rounding cannot tell */
  bool convective;        /* `general` because of convection; see convection.h */
} Traits;

/* Whether the operator is symmetric to rounding, so that half of the matrix determines the other. */
static inline bool TraitsSymmetric(Traits traits)
{
  return !traits.general && !traits.maybe_unsymmetric;
}

/* Whether the operator is unsymmetric beyond its Dirichlet rows, or has a diagonal of both signs. */
static inline bool TraitsUnsymmetric(Traits traits)
{
  return traits.general && !traits.negative;
}

/* The value of Level.field for a hub: a node that may be coupled to a great many others, as a rigid body's is. A hub is
 * an aggregate by itself. Its row of the prolongator is not smoothed, since that would couple all its neighbours to
 * each other. */
enum { FIELD_HUB = -1 };

typedef struct Factor  Factor;
typedef struct Halving Halving;

/* A level's operator. It takes no notice of Dirichlet conditions. */
typedef struct {
  ElementOperator *elements; /* a view, which the cycle applies in preference to the matrix; or NULL */
  BlockMatrix     *sparse;   /* the terms beside the elements, such as films, springs and constraints; or NULL */
  BlockMatrix     *matrix;   /* the whole operator; needed where aggregation starts, and on the coarsest level */
  Factor          *factor;   /* an existing factor of the coarsest matrix, which outlives the cycle; or NULL */
  bool             imported; /* the matrix is a program's own, which has its Dirichlet rows in it */
  Traits           traits;
  ElementSet      *sets; /* the elements in the memory of the level's engine, from LevelShowElements on */
  Workspace        set_space;
} LevelOperator;

/* What LevelPrepare finds from a level's diagonal blocks, for the smoother and for aggregation. */
typedef struct {
  bool      *uncoupled; /* [nodes * size] Dirichlet, or so dominated by the diagonal that no coarser level is needed */
  RowKind   *rows;      /* [nodes * size] each row's kind, if the level is assembled */
  RowSummary summary;   /* of this rank's rows */
  double     radius;    /* on all ranks, for the smoother, if aggregation has found a close bound; or 0 */
  double     peclet;    /* the mean cell Peclet number, while a convective level is aggregated */
  double    *uncancelled; /* [nodes * size] of a singular coarse level: the diagonal if no terms had cancelled in it */

  /* These are in the memory of the level's engine. They are freed once the cycle has its own copy of the level. */
  double   *inverse; /* [nodes] inverted diagonal blocks */
  bool     *resident_uncoupled;
  Workspace space;
} Diagonal;

/* The transfers between a level and the coarser one. If they have 1 x 1 blocks and the nodes have more components, they
 * act on each component alike. */
typedef struct {
  BlockMatrix *prolongator, *restrictor; /* the plugin may free the restrictor once the cycle has its copy */
  BlockMatrix *test_functions; /* the restrictor's transpose, in the prolongator's pattern; NULL if the two are one */
  /* The rows of the prolongator that constraints change, in full blocks, and their transpose; or NULL. The two matrices
   * above lack those rows, and the cycle applies the sums. */
  struct {
    BlockMatrix *prolongator, *restrictor;
  } constrained;
} Transfers;

/* Dirichlet unknowns stay zero because the smoother's inverse is zero there, and because a prolongator carries nothing
 * to them from free unknowns. */
typedef struct Level {
  PetscLayout layout;    /* distributes the nodes */
  int         size;      /* components per node */
  bool       *dirichlet; /* [nodes * size] */
  PetscInt   *field;     /* [nodes] or NULL; nodes of different fields never share an aggregate */
  bool   *hub;    /* [nodes] hubs that aggregation has found on this level alone; NULL on all ranks if there are none */
  Engine *engine; /* its device does the set-up's arithmetic; NULL for the rank's own CPU */
  bool    aggregated;          /* the level was made by aggregation, not given by a mesh or a program */
  bool    stretched_quadratic; /* of quadratic elements that are anisotropic along the mesh, or coarsened from such */
  LevelOperator op;
  Diagonal      diagonal;
  Transfers     transfer;
  Halving      *halving; /* if that has made the coarser level; else NULL */
  struct Level *coarser;
} Level;

/* The near null space of an operator, such as the rigid body modes. */
typedef struct {
  int     count;
  double *value; /* [nodes][size][count] */
} Modes;

typedef struct {
  PetscInt coarse_size; /* a level with at most this many unknowns is solved directly */
  PetscInt levels;      /* the most levels; if this limit ends the coarsening, the last level is only smoothed */
} Depth;

static inline bool LevelIsHub(const Level *level, PetscInt node)
{
  return (level->field && level->field[node] == FIELD_HUB) || (level->hub && level->hub[node]);
}

/* The number of components per node, if the level's transfers are scalar interpolations that act on each component
 * alike; otherwise 0. */
static inline int LevelTransfersAlike(const Level *level)
{
  return level->transfer.prolongator->height * level->transfer.prolongator->width == 1 && !level->coarser->aggregated
             ? level->size
             : 0;
}

static inline bool LevelIsSmall(const Level *level, PetscInt coarse_size)
{
  return (int64_t)level->layout->N * level->size <= coarse_size;
}

/* The new level shares the layout, and has no Dirichlet unknowns yet. The caller gives it an operator. */
PetscErrorCode LevelCreate(PetscLayout layout, int size, Level **level);
/* Gives a level its coarser one, with the same engine and traits. */
PetscErrorCode LevelCreateCoarser(Level *level, PetscLayout layout, int size);
/* These put the level's matrix, or its elements, into its engine's memory, unless they are there already. */
PetscErrorCode LevelShowMatrix(Level *level);
PetscErrorCode LevelShowElements(Level *level);
/* Local. Frees what only the set-up needs in the engine's memory: the elements and the inverted diagonal. */
PetscErrorCode LevelRelease(Level *level);
/* Keeps the rest of the set-up on the host, for a prepared level whose matrix has its values there too. */
PetscErrorCode LevelMoveToHost(Level *level);
/* Whether any rank's device has failed. A failed device's results are zeros, so the set-up should end. */
PetscErrorCode LevelHasFailed(const Level *level, bool *failed);
/* Adds a coarser level, and takes ownership of `interpolation` from it, which has 1 x 1 blocks. A coarse unknown
 * becomes a Dirichlet unknown if a fine Dirichlet unknown depends on it, so that the coarse space lies within the fine
 * one. An imported level must be prepared, and its uncoupled unknowns count as its Dirichlet unknowns. */
PetscErrorCode LevelAddCoarser(Level *level, BlockMatrix *interpolation);
/* The Galerkin product of `a` with that interpolation. It runs on the device if `a` lies there. */
PetscErrorCode LevelRestrict(const Level *level, const BlockMatrix *a, BlockMatrix **coarse);

/* Calls LevelPrepare on the levels that need it, and adds levels by smoothed aggregation below the last. Takes
 * ownership of the modes, which are those of that last level. */
PetscErrorCode HierarchyComplete(Level *finest, Modes modes, Depth depth);
/* After the given levels have got new values, recomputes the aggregated ones, and prepares all that have a matrix.
 * Matrix-free ones are left for their placement, when their diagonals can take the memory of the coarser matrices. */
PetscErrorCode HierarchyRefresh(Level *finest);
/* Local. Once the cycle has its copy of the levels, frees what HierarchyRefresh does not need: the values of the
 * operators, and the transfers that aggregation did not make. */
PetscErrorCode HierarchyShed(Level *finest);
/* Rounds the prolongators to fp32, as a cycle in that precision has them. They are most of what HierarchyShed
 * leaves, so this nearly halves that memory. */
PetscErrorCode HierarchyPack(Level *finest);
/* Creates, on the host, the levels whose cycle is the transpose of the cycle from `level` down. */
PetscErrorCode HierarchyTranspose(Level *level, Level **transpose);
PetscErrorCode HierarchyDestroy(Level **finest);

/* In modes.c. The rigid body modes: a constant in each component, and the rotations of the first `dimension`
 * components. The nodes' coordinates are `stride` apart in x. */
PetscErrorCode ModesCreateRigid(const Level *level, int dimension, size_t stride, const double *x, Modes *modes);
/* In diagonal.c. On all members. Fills in level->diagonal. An empty row becomes a Dirichlet row, or in an imported
 * matrix gets a diagonal entry. */
PetscErrorCode LevelPrepare(Level *level);
/* A job that gives a prepared level's coupled unknowns random values, times the square roots of the inverse's diagonal.
 * The values depend only on the global numbers and on `stream`, which is 0 or 1. The caller sets the job's `y`. */
ScaleJob LevelRandomJob(const Level *level, int stream);
/* In radius.c. Estimates the largest eigenvalue of the inverted diagonal times the matrix. */
PetscErrorCode LevelEstimateRadius(Level *level, double *radius);

#endif
