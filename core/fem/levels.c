/* One descent from the finest level both makes the levels and later gives them new values. A step makes its coarser
 * level and its transfers only if they are not there yet.
 *
 * Matrix-free elements stay matrix-free on the finest level, and also on the parent meshes if they are isotropic. The
 * linear level, or a halved one, is assembled from them. All other terms reach the coarser levels by Galerkin products.
 */
#include "fem/levels.h"

#include "fem/correction.h"
#include "fem/interpolation.h"
#include "fem/lumps.h"
#include "fem/substitution.h"
#include "solver/levels/halving.h"
#include "solver/placement/fit.h"

/* Where a descent has got to. */
typedef struct {
  const Constraints    *constraints;
  PetscInt              longest; /* the levels cut the substitution's rows that are longer than this */
  PetscInt              coarse_size;
  Level                *level;
  CofemMesh             mesh;
  const Discretization *matrix_free; /* the source of the level's elements, or NULL if the level is assembled */
  Corners               corners;     /* set once the descent reaches the linear level */
} Descent;

PetscErrorCode FormAssembleSystem(CofemForm form, const Constraints *c, PetscInt longest, BlockMatrix **matrix)
{
  BlockMatrix *k = NULL, *t, *transpose;

  PetscFunctionBegin;
  if (!c->coupled) PetscFunctionReturn(FormAssemble(form, matrix));
  if (form->tangent.matrix_free || !form->tangent.matrix) PetscCall(FormAssemble(form, &k));
  PetscCall(SubstitutionAssemble(c, longest, &t));
  PetscCall(BlockMatrixTranspose(t, &transpose));
  *matrix = NULL;
  PetscCall(GalerkinMultiply(transpose, k ? k : form->tangent.matrix, t, matrix));
  PetscCall(BlockMatrixDestroy(&transpose));
  PetscCall(BlockMatrixDestroy(&t));
  PetscCall(BlockMatrixDestroy(&k));
  PetscCall(LumpsAddMatrix(c, form, longest, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies a matrix whose rows are the mesh's nodes into one that has the system's rows. The added rows, of the hubs, are
 * empty. */
static PetscErrorCode AddHubRows(const Constraints *c, const BlockMatrix *a, BlockMatrix **copy)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixCreateEmpty(c->layout, a->columns.layout, a->height, a->width, copy));
  PetscCall(BlockMatrixAdd(copy, 1, a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The finest level ---- */

/* Matrix-free elements gain nothing beside a sparse matrix that has half of their entries or more. */
static PetscErrorCode StaysMatrixFree(const Tangent *tangent, bool *stays)
{
  const BlockMatrix *a = tangent->matrix;

  PetscFunctionBegin;
  *stays = tangent->matrix_free != NULL;
  if (!*stays || !a) PetscFunctionReturn(PETSC_SUCCESS);
  double excess =
      (double)a->start[a->rows] * a->height * a->width - ElementOperatorEntries(tangent->matrix_free->elements) / 2;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &excess, 1, MPI_DOUBLE, MPI_SUM, a->comm));
  *stays = excess < 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CorrectFinest(const Descent *at, const BlockMatrix *matrix)
{
  Level       *level = at->level;
  BlockMatrix *of_mesh, *t;

  PetscFunctionBegin;
  PetscCall(SubstitutionAssemble(at->constraints, at->longest, &of_mesh));
  PetscCall(AddHubRows(at->constraints, of_mesh, &t));
  if (matrix) PetscCall(AddGalerkinProduct(matrix, of_mesh, &level->op.sparse));
  PetscCall(BlockMatrixDestroy(&of_mesh));
  PetscCall(AddCorrectionOfSubstitution(level->op.elements, t, level->dirichlet, &level->op.sparse));
  PetscCall(BlockMatrixDestroy(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillFinest(CofemForm form, Descent *at)
{
  const Tangent *tangent = &form->tangent;
  Level         *level = at->level;
  bool           matrix_free;

  PetscFunctionBegin;
  level->op.traits.general = tangent->general;
  PetscCall(StaysMatrixFree(tangent, &matrix_free));
  if (matrix_free && at->constraints->coupled) PetscCall(LinearElementsConform(at->mesh, &matrix_free));
  if (!matrix_free) PetscFunctionReturn(FormAssembleSystem(form, at->constraints, at->longest, &level->op.matrix));
  at->matrix_free = tangent->matrix_free;
  if (!level->op.elements)
    PetscCall(ElementOperatorCreateView(at->matrix_free->elements, level->layout, &level->op.elements));
  if (at->constraints->coupled) PetscCall(CorrectFinest(at, tangent->matrix));
  else if (tangent->matrix) PetscCall(BlockMatrixAdd(&level->op.sparse, 1, tangent->matrix));
  PetscCall(LumpsAddMatrix(at->constraints, form, at->longest, &level->op.sparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Coarser levels ---- */

static PetscErrorCode AssembleLevel(Level *level)
{
  PetscFunctionBegin;
  PetscCall(LevelShowElements(level));
  PetscCall(
      ElementSetsAssemble(level->engine, level->op.elements, level->op.sets, level->op.sparse, &level->op.matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the level its transfers from the parent mesh, or else from the corners. A refresh needs them only for a
 * Galerkin product. */
static PetscErrorCode Interpolate(const Descent *at, bool from_parent)
{
  Level       *level = at->level;
  BlockMatrix *p = NULL;

  PetscFunctionBegin;
  if (level->coarser && at->matrix_free && !level->op.sparse) PetscFunctionReturn(PETSC_SUCCESS);
  if (from_parent) PetscCall(InterpolateFromParent(at->mesh, level->layout, &p));
  else PetscCall(InterpolateFromCorners(at->mesh, &at->corners, level->layout, &p));
  if (!level->coarser) PetscFunctionReturn(LevelAddCoarser(level, p));
  level->transfer.prolongator = p;
  PetscCall(BlockMatrixTranspose(p, &level->transfer.restrictor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescendToParent(Descent *at)
{
  Level *level = at->level;

  PetscFunctionBegin;
  if (at->matrix_free) at->matrix_free = at->matrix_free->parent;
  PetscCall(Interpolate(at, true));
  Level *coarser = level->coarser;
  if (at->matrix_free) {
    if (!coarser->op.elements)
      PetscCall(ElementOperatorCreateView(at->matrix_free->elements, coarser->layout, &coarser->op.elements));
    if (level->op.sparse) PetscCall(LevelRestrict(level, level->op.sparse, &coarser->op.sparse));
  } else {
    PetscCall(level->op.elements ? AssembleLevel(level) : LevelShowMatrix(level));
    PetscCall(LevelRestrict(level, level->op.matrix, &coarser->op.matrix));
    if (level->op.elements) PetscCall(BlockMatrixDestroy(&level->op.matrix));
  }
  at->level = coarser;
  at->mesh = at->mesh->parent.mesh;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Assembles the linear level's matrix from the linear elements plus `sparse`, which it destroys. */
static PetscErrorCode AssembleLinear(const Descent *at, BlockMatrix **sparse)
{
  Level *level = at->level;

  PetscFunctionBegin;
  PetscCall(LevelShowElements(level));
  PetscCall(DiscretizationAssembleLinear(at->matrix_free, level->engine, level->op.sets, at->corners.local,
                                         &at->corners.halo, *sparse, &level->coarser->op.matrix));
  PetscCall(BlockMatrixDestroy(sparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillLinear(const Descent *at)
{
  Level       *level = at->level;
  BlockMatrix *sparse = NULL;

  PetscFunctionBegin;
  PetscCall(Interpolate(at, false));
  if (level->op.sparse) PetscCall(LevelRestrict(level, level->op.sparse, &sparse));
  if (at->matrix_free) PetscFunctionReturn(AssembleLinear(at, &sparse));
  PetscCall(LevelShowMatrix(level));
  PetscCall(LevelRestrict(level, level->op.matrix, &level->coarser->op.matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates the linear level under constraints. Its corners and hubs keep the finer level's Dirichlet flags. The finer
 * level takes ownership of `full` and `plain`, the interpolations with and without the constraints. */
static PetscErrorCode CreateCoupledLinear(const Descent *at, BlockMatrix **full, BlockMatrix **plain)
{
  const Corners *corners = &at->corners;
  Level         *level = at->level;
  const size_t   size = (size_t)level->size;
  const PetscInt nodes = level->layout->n;

  PetscFunctionBegin;
  PetscCall(LevelCreateCoarser(level, corners->halo.layout, level->size));
  for (PetscInt i = 0; i < nodes; i++) {
    const PetscInt j = i < at->mesh->info.owned_nodes ? corners->local[i] : corners->halo.owned - (nodes - i);

    if (j >= 0) PetscCall(PetscArraycpy(level->coarser->dirichlet + j * size, level->dirichlet + i * size, size));
  }
  PetscCall(SplitInterpolation(*full, *plain));
  PetscCall(BlockMatrixTranspose(*plain, &level->transfer.restrictor));
  PetscCall(BlockMatrixTranspose(*full, &level->transfer.constrained.restrictor));
  level->transfer.prolongator = *plain;
  level->transfer.constrained.prolongator = *full;
  *full = *plain = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If the level is assembled, `coarse` becomes the whole matrix of the linear level. Otherwise it becomes the correction
 * that must be added to the linear elements. */
static PetscErrorCode RestrictCoupled(Level *level, const BlockMatrix *full, const BlockMatrix *plain,
                                      BlockMatrix **coarse)
{
  BlockMatrix *r;

  PetscFunctionBegin;
  if (level->op.elements) {
    PetscCall(CorrectionOfInterpolation(level->op.elements, full, plain, coarse));
    PetscFunctionReturn(AddGalerkinProduct(level->op.sparse, full, coarse));
  }
  PetscCall(BlockMatrixTranspose(full, &r));
  PetscCall(LevelShowMatrix(level));
  PetscCall(GalerkinMultiply(r, level->op.matrix, full, coarse));
  PetscCall(BlockMatrixDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillCoupledLinear(const Descent *at)
{
  Level       *level = at->level;
  BlockMatrix *full, *plain, *of_mesh, *coarse = NULL;
  PetscLayout  nodes;

  PetscFunctionBegin;
  PetscCall(LayoutCreate(at->mesh->info.comm, at->mesh->info.owned_nodes, &nodes));
  PetscCall(InterpolateFromCorners(at->mesh, &at->corners, nodes, &of_mesh));
  PetscCall(AddHubRows(at->constraints, of_mesh, &plain));
  PetscCall(BlockMatrixDestroy(&of_mesh));
  PetscCall(PetscLayoutDestroy(&nodes));
  PetscCall(InterpolateToSystem(at->constraints, &at->corners, at->longest, &full));
  PetscCall(RestrictCoupled(level, full, plain, &coarse));
  if (!level->coarser) PetscCall(CreateCoupledLinear(at, &full, &plain));
  PetscCall(BlockMatrixDestroy(&full));
  PetscCall(BlockMatrixDestroy(&plain));
  if (level->op.elements) PetscFunctionReturn(AssembleLinear(at, &coarse));
  PetscCall(BlockMatrixDestroy(&level->coarser->op.matrix));
  level->coarser->op.matrix = coarse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Matrix-free linear elements are halved if they can be, and else assembled for aggregation. */
static PetscErrorCode LeaveElements(Descent *at)
{
  Level *level = at->level;

  PetscFunctionBegin;
  if (!level->coarser && !level->op.matrix && !at->constraints->coupled && !LevelIsSmall(level, at->coarse_size))
    PetscCall(HalvingCreate(level));
  if (!level->halving) PetscFunctionReturn(AssembleLevel(level));
  PetscCall(HalvingDescend(level));
  at->level = level->coarser;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds or refills the coarser levels, and ends at an assembled one. Quadratic elements that are not matrix-free on the
 * parent mesh too go straight to their linear level, which spares assembling them. */
static PetscErrorCode Descend(Descent *at)
{
  const bool coupled = at->constraints->coupled;
  bool       quadratic;

  PetscFunctionBegin;
  PetscCall(MeshIsQuadratic(at->mesh, &quadratic));
  while (at->mesh->parent.mesh && !coupled && !LevelIsSmall(at->level, at->coarse_size) &&
         !(quadratic && at->matrix_free && !at->matrix_free->parent))
    PetscCall(DescendToParent(at));
  if (!quadratic || LevelIsSmall(at->level, at->coarse_size))
    PetscFunctionReturn(at->matrix_free ? LeaveElements(at) : PETSC_SUCCESS);
  PetscCall(CornersCreate(at->mesh, at->constraints, &at->corners));
  PetscCall(coupled ? FillCoupledLinear(at) : FillLinear(at));
  at->level = at->level->coarser;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Modes ---- */

/* The near null space: a constant, or the rigid motions. The mesh's node i is the level's node local[i], or node i if
 * `local` is NULL. */
static PetscErrorCode RigidModes(CofemMesh mesh, const PetscInt *local, const Level *level, Modes *modes)
{
  double(*x)[3];

  PetscFunctionBegin;
  if (level->size == 1) PetscFunctionReturn(ModesCreateRigid(level, 0, 0, NULL, modes));
  PetscCall(PetscCalloc1(level->layout->n + 1, &x));
  for (PetscInt i = 0; i < mesh->info.owned_nodes; i++)
    if (!local || local[i] >= 0) memcpy(x[local ? local[i] : i], mesh->info.coordinates + 3 * (size_t)i, sizeof *x);
  PetscCall(ModesCreateRigid(level, level->size, 3, *x, modes));
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Marks the level's last `hubs` nodes as hubs, each of whose unknowns goes down to the coarsest level unchanged. */
static PetscErrorCode MarkHubs(PetscInt hubs, Level *level, Modes *modes)
{
  const size_t block = (size_t)level->size * modes->count;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(level->layout->n + 1, &level->field));
  for (PetscInt i = level->layout->n - hubs; i < level->layout->n; i++) {
    level->field[i] = FIELD_HUB;
    PetscCall(PetscArrayzero(modes->value + i * block, block));
    for (int c = 0; c < level->size; c++) modes->value[i * block + (size_t)c * modes->count + c] = 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Whole descents ---- */

static Descent Start(const Constraints *c, PetscInt coarse_size, Level *finest)
{
  return (Descent){c, SubstitutionAffordableLength(c), coarse_size, finest, .mesh = c->mesh};
}

PetscErrorCode FormCreateLevels(CofemForm form, const Constraints *c, Engine *engine, PetscInt coarse_size,
                                Level **finest, Modes *modes)
{
  PetscFunctionBegin;
  PetscCall(LevelCreate(c->layout, form->components, finest));
  PetscCall(PetscArraycpy((*finest)->dirichlet, c->system_dirichlet, (size_t)c->layout->n * form->components));

  Descent at = Start(c, coarse_size, *finest);
  PetscCall(FillFinest(form, &at));
  PetscCall(LevelChooseEngine(*finest, engine));
  PetscCall(Descend(&at));
  PetscCall(RigidModes(at.mesh, at.corners.local, at.level, modes));
  if (c->layout->N > form->mesh->info.global_nodes) PetscCall(MarkHubs(ConstraintsHubs(c), at.level, modes));
  PetscCall(CornersDestroy(&at.corners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormRefreshLevels(CofemForm form, const Constraints *c, PetscInt coarse_size, Level *finest)
{
  Descent at = Start(c, coarse_size, finest);

  PetscFunctionBegin;
  PetscCall(FillFinest(form, &at));
  PetscCall(Descend(&at));
  PetscCall(CornersDestroy(&at.corners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelAddMeshLevels(Level *level, const Constraints *c, PetscInt coarse_size)
{
  Descent at = Start(c, coarse_size, level);

  PetscFunctionBegin;
  PetscCall(Descend(&at));
  PetscCall(CornersDestroy(&at.corners));
  PetscFunctionReturn(PETSC_SUCCESS);
}
