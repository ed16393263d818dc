/* A preconditioner of the outer loop. Each type is one row of functions, in a file of its own. */
#ifndef COFEM_PRECONDITIONER_H
#define COFEM_PRECONDITIONER_H

#include "solver/cycle/multigrid.h"
#include "solver/preconditioner/conditioning.h"

typedef struct PreconditionerType PreconditionerType;
typedef struct Saddle             Saddle; /* in saddle/saddle.h */

/* What a preconditioner is made from. All that it points to is the caller's. */
typedef struct {
  const System             *system;
  Saddle                   *saddle;       /* of a mixed system, or NULL */
  Conditioning             *conditioning; /* gets the diagonal from each set-up and update; or NULL */
  const PreconditionerType *method;       /* for a mixed system, that of its first field unless it is the direct one */
  MultigridSettings         settings;
  KSP                       ksp; /* the cycles of an application are chosen for its tolerance; NULL for a single one */
  /* NULL, or the computed factor of the whole matrix for the direct method, and of the coarsest level for multigrid.
   * That level is then the first with at most `factored_size` unknowns. */
  Factor  *factor;
  PetscInt factored_size;
  bool     unwatched; /* a program's own Krylov method applies it, so no fallback can step in */
} Recipe;

typedef struct {
  const PreconditionerType *type; /* NULL before it is created and after it is destroyed */
  const Recipe             *recipe;
  void                     *data;
  /* The type's functions set these. */
  CycleWork work;        /* that is expected of a set-up and of an outer iteration */
  double    contraction; /* the share of the error that an application is expected to leave; 1 if that is unknown */
  bool      has_coarser; /* levels, which `apply_coarser` applies without the finest */
  bool      outdated;    /* an update has kept parts, such as aggregates, that were chosen for other values */
} Preconditioner;

/* The functions are collective. Vectors are zero at Dirichlet unknowns. */
struct PreconditionerType {
  const char *name; /* for -cofem_method */
  /* After an error that all ranks share, `destroy` is called on whatever `data` holds. */
  PetscErrorCode (*create)(Preconditioner *pc);
  /* Takes the system's new values, for the same recipe. NULL if the preconditioner has to be made anew. */
  PetscErrorCode (*update)(Preconditioner *pc);
  PetscErrorCode (*apply)(Preconditioner *pc, Vec r, Vec z);
  /* The same for the columns of dense matrices, if that gains anything; else `applied` is false. It may be NULL. */
  PetscErrorCode (*apply_many)(Preconditioner *pc, Mat r, Mat z, bool *applied);
  PetscErrorCode (*apply_coarser)(Preconditioner *pc, Vec r, Vec z);
  /* Tells where its cycles run, or where its factor was computed. It may be NULL. */
  PetscErrorCode (*describe)(Preconditioner *pc, CycleLocation *where);
  PetscErrorCode (*view)(const Preconditioner *pc, PetscViewer viewer);
  PetscErrorCode (*destroy)(Preconditioner *pc);
};

extern const PreconditionerType preconditioner_multigrid;

/* The recipe must stay as it is while the preconditioner lives. An error that all ranks share leaves it destroyed. */
PetscErrorCode PreconditionerCreate(const PreconditionerType *type, const Recipe *recipe, Preconditioner *pc);
/* By the type's `update`, or else by making it anew. Errors are as above. */
PetscErrorCode PreconditionerUpdate(Preconditioner *pc);
/* These three do nothing if it is destroyed already. Its `work` stays readable. */
PetscErrorCode PreconditionerDescribe(Preconditioner *pc, CycleLocation *where);
PetscErrorCode PreconditionerView(const Preconditioner *pc, PetscViewer viewer);
PetscErrorCode PreconditionerDestroy(Preconditioner *pc);

static inline PetscErrorCode PreconditionerApply(Preconditioner *pc, Vec r, Vec z)
{
  return pc->type->apply(pc, r, z);
}

/* For a type that counts no work. Its unit is then an iteration, which is enough to weigh a set-up in fp64. */
#define WORK_IN_ITERATIONS ((CycleWork){.outer = 1, .setup = 20})

#endif
