/* The default preconditioner: a multigrid cycle on the system's levels. */
#include "solver/preconditioner/preconditioner.h"

typedef struct {
  Multigrid *multigrid;
  Level     *levels; /* what an update needs of them, or NULL */
} Cycle;

/* A factor's level was made on the host, so the cycle's levels must be made there too, to be the same bit for bit. */
static PetscErrorCode BuildLevels(void *context, Engine *engine, Level **finest)
{
  const Recipe *recipe = ((Preconditioner *)context)->recipe;
  Depth         depth = recipe->settings.depth;

  PetscFunctionBegin;
  if (recipe->factor) depth.coarse_size = recipe->factored_size;
  PetscCall(SystemCreateLevels(recipe->system, recipe->factor ? NULL : engine, depth, finest));

  Level *coarsest = *finest;
  while (coarsest->coarser) coarsest = coarsest->coarser;
  coarsest->op.factor = recipe->factor;
  PetscCall(ConditioningSetDiagonal(recipe->conditioning, *finest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A fast device gets several cycles per application. In a mixed system they are to gain a factor of 100 at most, since
 * the Schur complement limits the iterations that they spare. */
static PetscErrorCode ChooseCycles(const Recipe *recipe, Multigrid *multigrid)
{
  if (!recipe->ksp) return PETSC_SUCCESS;
  return recipe->saddle ? MultigridChooseCycles(multigrid, 1e-4, 1e-2) : MultigridTune(multigrid, recipe->ksp);
}

static PetscErrorCode CountWork(Preconditioner *pc)
{
  const Cycle *cycle = pc->data;

  PetscFunctionBegin;
  PetscCall(MultigridCountWork(cycle->multigrid, &pc->work));
  pc->has_coarser = MultigridLevels(cycle->multigrid) > 1;
  pc->contraction = MultigridContraction(cycle->multigrid);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cycle within a mixed system, or above a factor, is made anew for new values, and so keeps no levels. */
static PetscErrorCode Create(Preconditioner *pc)
{
  const Recipe *recipe = pc->recipe;
  Cycle        *cycle;

  PetscFunctionBegin;
  PetscCall(PetscNew(&cycle));
  pc->data = cycle;
  PetscCall(
      MultigridCreateWithLevels((Builder){BuildLevels, pc}, &recipe->settings, &cycle->levels, &cycle->multigrid));
  PetscCall(recipe->saddle || recipe->factor ? HierarchyDestroy(&cycle->levels) : HierarchyShed(cycle->levels));
  if (cycle->levels && recipe->settings.precision != PRECISION_DOUBLE) PetscCall(HierarchyPack(cycle->levels));
  if (cycle->levels && !LevelIsSmall(cycle->levels, 100000)) PagesTrim();
  PetscCall(MultigridTrim(cycle->multigrid));
  PetscCall(ChooseCycles(recipe, cycle->multigrid));
  PetscCall(CountWork(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Preconditioner *pc)
{
  Cycle *cycle = pc->data;

  PetscFunctionBegin;
  if (!cycle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HierarchyDestroy(&cycle->levels));
  PetscCall(MultigridDestroy(&cycle->multigrid));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An update keeps the aggregates, the prolongators and all patterns. New coefficients seldom move the spectra of
 * Jacobi's method by more than the smoothers' margins, so their estimates are kept too. The exception is a cycle under
 * a program's own Krylov method, where no fallback would notice estimates that have gone stale.
 *
 * If a device fails meanwhile, as when its memory barely suffices for the cycle, a fresh set-up follows. */
static PetscErrorCode Refresh(Preconditioner *pc)
{
  const Recipe *recipe = pc->recipe;
  Cycle        *cycle = pc->data;
  bool          failed = !cycle->levels, taken = false;

  PetscFunctionBegin;
  if (!failed) PetscCall(SystemRefreshLevels(recipe->system, recipe->settings.depth, cycle->levels));
  if (!failed) PetscCall(LevelHasFailed(cycle->levels, &failed));
  if (!failed)
    PetscCall(MultigridRefresh(cycle->multigrid, cycle->levels, recipe->unwatched ? RECALIBRATE_ALL : RECALIBRATE_NONE,
                               &taken));
  pc->outdated = false;
  if (!taken) {
    PetscCall(Destroy(pc));
    PetscFunctionReturn(Create(pc));
  }
  PetscCall(ConditioningSetDiagonal(recipe->conditioning, cycle->levels));
  PetscCall(HierarchyShed(cycle->levels));
  pc->outdated = cycle->levels->coarser != NULL;
  PetscCall(CountWork(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(Preconditioner *pc, Vec r, Vec z)
{
  return MultigridApply(((Cycle *)pc->data)->multigrid, r, z);
}

static PetscErrorCode ApplyMany(Preconditioner *pc, Mat r, Mat z, bool *applied)
{
  return MultigridApplyBatch(((Cycle *)pc->data)->multigrid, r, z, applied);
}

static PetscErrorCode ApplyCoarser(Preconditioner *pc, Vec r, Vec z)
{
  return MultigridApplyCoarser(((Cycle *)pc->data)->multigrid, r, z);
}

static PetscErrorCode Describe(Preconditioner *pc, CycleLocation *where)
{
  return MultigridDescribe(((Cycle *)pc->data)->multigrid, where);
}

static PetscErrorCode View(const Preconditioner *pc, PetscViewer viewer)
{
  return MultigridView(((const Cycle *)pc->data)->multigrid, viewer);
}

const PreconditionerType preconditioner_multigrid = {.name = "multigrid",
                                                     .create = Create,
                                                     .update = Refresh,
                                                     .apply = Apply,
                                                     .apply_many = ApplyMany,
                                                     .apply_coarser = ApplyCoarser,
                                                     .describe = Describe,
                                                     .view = View,
                                                     .destroy = Destroy};
