/* The matrix-free peer, for solids of quadratic elements in 3D. It is Ratel's method: libCEED applies the operator, and
 * PETSc's PCMG smooths it by Chebyshev's iteration and corrects it on the assembled linear elements. The geometry, the
 * diagonal and the linear level come from cofem's set-up, so the peer loses no time to slower ones of its own. */
#include "fem/levels.h"
#include "mesh/cell.h"
#include "peer.h"

#include <ceed.h>

#define CeedCall(call) PetscCheck((call) == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "libCEED failed")

/* At each point: the geometry G of backend/arrays.h, and lambda / mu. */
enum { POINT_VALUES = 10 };

typedef struct {
  Ceed         ceed;
  CeedOperator op;
  CeedVector   x, y; /* of the owned nodes and the ghosts */
  Halo         nodes;
  const bool  *held;
  double      *inverse; /* [owned nodes] inverted diagonal blocks, with zeros for held unknowns */
} Shell;

/* Reference gradients and fluxes are [direction][component][point]. */
static int Elasticity(void *context, const CeedInt count, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *restrict gradient = in[0], *restrict stored = in[1];
  CeedScalar *restrict flux = out[0];
  const size_t n = (size_t)count;

  (void)context;
  CeedPragmaSIMD for (size_t q = 0; q < n; q++)
  {
    CeedScalar h[3][3] = {{0}}, stress[3][3];

    for (int c = 0; c < 3; c++)
      for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++) h[c][j] += gradient[(3 * i + c) * n + q] * stored[(3 * i + j) * n + q];
    const CeedScalar pressure = stored[9 * n + q] * (h[0][0] + h[1][1] + h[2][2]);
    for (int c = 0; c < 3; c++)
      for (int j = 0; j < 3; j++) stress[c][j] = c == j ? 2 * h[c][c] + pressure : h[c][j] + h[j][c];
    for (int i = 0; i < 3; i++)
      for (int c = 0; c < 3; c++)
        flux[(3 * i + c) * n + q] = stress[c][0] * stored[3 * i * n + q] + stress[c][1] * stored[(3 * i + 1) * n + q] +
                                    stress[c][2] * stored[(3 * i + 2) * n + q];
  }
  return 0;
}

static PetscErrorCode CreateBasis(Ceed ceed, const ElementKind *kind, CeedBasis *basis)
{
  enum { MOST = BACKEND_MAX_NODES * BACKEND_MAX_POINTS };
  const int  size = kind->points * kind->nodes;
  CeedScalar unused[MOST] = {0}, gradient[3 * MOST];

  PetscFunctionBegin;
  for (int k = 0; k < 3 * size; k++) gradient[k % 3 * size + k / 3] = kind->table[k];
  CeedCall(CeedBasisCreateH1(ceed, kind->nodes == 10 ? CEED_TOPOLOGY_TET : CEED_TOPOLOGY_HEX, 3, kind->nodes,
                             kind->points, unused, gradient, unused, unused, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePointValues(Ceed ceed, const ElementBlock *block, CeedElemRestriction *layout,
                                        CeedVector *values)
{
  const ElementKind kind = block->kind;
  const CeedSize    length = (CeedSize)block->count * kind.points * POINT_VALUES;
  CeedScalar       *to;

  PetscFunctionBegin;
  CeedCall(CeedElemRestrictionCreateStrided(ceed, (CeedInt)block->count, kind.points, POINT_VALUES, length,
                                            (CeedInt[]){1, kind.points, kind.points * POINT_VALUES}, layout));
  CeedCall(CeedVectorCreate(ceed, length, values));
  CeedCall(CeedVectorGetArrayWrite(*values, CEED_MEM_HOST, &to));
  for (PetscInt e = 0; e < block->count; e++)
    for (size_t v = 0; v < POINT_VALUES; v++)
      for (size_t q = 0; q < (size_t)kind.points; q++)
        *to++ =
            ElementBlockValues(block, e)[ELEMENT_TILE * (v == 9 ? block->values - 1 : v + (kind.affine ? 0 : 9 * q))];
  CeedCall(CeedVectorRestoreArray(*values, &to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddBlock(Shell *shell, const ElementBlock *block, CeedQFunction law)
{
  const size_t        entries = (size_t)block->count * block->kind.nodes;
  CeedElemRestriction nodes, points;
  CeedBasis           basis;
  CeedVector          values;
  CeedOperator        op;
  CeedInt            *offset;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(entries, &offset));
  for (size_t k = 0; k < entries; k++) offset[k] = (CeedInt)(3 * block->node[k]);
  CeedCall(CeedElemRestrictionCreate(shell->ceed, (CeedInt)block->count, block->kind.nodes, 3, 1,
                                     3 * (CeedSize)(shell->nodes.owned + shell->nodes.ghosts), CEED_MEM_HOST,
                                     CEED_COPY_VALUES, offset, &nodes));
  PetscCall(PetscFree(offset));
  PetscCall(CreateBasis(shell->ceed, &block->kind, &basis));
  PetscCall(CreatePointValues(shell->ceed, block, &points, &values));
  CeedCall(CeedOperatorCreate(shell->ceed, law, NULL, NULL, &op));
  CeedCall(CeedOperatorSetField(op, "gradient", nodes, basis, CEED_VECTOR_ACTIVE));
  CeedCall(CeedOperatorSetField(op, "stored", points, CEED_BASIS_COLLOCATED, values));
  CeedCall(CeedOperatorSetField(op, "flux", nodes, basis, CEED_VECTOR_ACTIVE));
  CeedCall(CeedCompositeOperatorAddSub(shell->op, op));
  CeedCall(CeedOperatorDestroy(&op));
  CeedCall(CeedVectorDestroy(&values));
  CeedCall(CeedBasisDestroy(&basis));
  CeedCall(CeedElemRestrictionDestroy(&points));
  CeedCall(CeedElemRestrictionDestroy(&nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperator(const ElementOperator *elements, Shell *shell)
{
  const CeedSize length = 3 * (CeedSize)(elements->nodes.owned + elements->nodes.ghosts);
  char           backend[64] = "/cpu/self";
  CeedQFunction  law;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-ceed", backend, sizeof backend, NULL));
  PetscCall(HaloCreate(elements->nodes.layout, elements->nodes.ghosts, elements->nodes.global, &shell->nodes));
  CeedCall(CeedInit(backend, &shell->ceed));
  CeedCall(CeedVectorCreate(shell->ceed, length, &shell->x));
  CeedCall(CeedVectorCreate(shell->ceed, length, &shell->y));
  CeedCall(CeedQFunctionCreateInterior(shell->ceed, 1, Elasticity, "", &law));
  CeedCall(CeedQFunctionAddInput(law, "gradient", 9, CEED_EVAL_GRAD));
  CeedCall(CeedQFunctionAddInput(law, "stored", POINT_VALUES, CEED_EVAL_NONE));
  CeedCall(CeedQFunctionAddOutput(law, "flux", 9, CEED_EVAL_GRAD));
  CeedCall(CeedCompositeOperatorCreate(shell->ceed, &shell->op));
  for (int b = 0; b < elements->blocks; b++)
    if (elements->block[b].count) PetscCall(AddBlock(shell, &elements->block[b], law));
  CeedCall(CeedQFunctionDestroy(&law));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Held unknowns have empty rows. No correction moves them, so their columns do not matter. */
static PetscErrorCode Multiply(Mat matrix, Vec x, Vec y)
{
  Shell        *shell;
  const double *from;
  double       *to;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(matrix, &shell));
  const size_t owned = 3 * (size_t)shell->nodes.owned;
  PetscCall(VecGetArrayRead(x, &from));
  CeedCall(CeedVectorGetArrayWrite(shell->x, CEED_MEM_HOST, &to));
  PetscCall(PetscArraycpy(to, from, owned));
  PetscCall(HaloUpdate(&shell->nodes, 3 * sizeof *to, to));
  CeedCall(CeedVectorRestoreArray(shell->x, &to));
  PetscCall(VecRestoreArrayRead(x, &from));
  CeedCall(CeedOperatorApply(shell->op, shell->x, shell->y, CEED_REQUEST_IMMEDIATE));
  CeedCall(CeedVectorGetArrayRead(shell->y, CEED_MEM_HOST, &from));
  PetscCall(VecGetArrayWrite(y, &to));
  for (size_t k = 0; k < owned; k++) to[k] = shell->held[k] ? 0 : from[k];
  PetscCall(VecRestoreArrayWrite(y, &to));
  CeedCall(CeedVectorRestoreArrayRead(shell->y, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PointBlockJacobi(PC pc, Vec r, Vec z)
{
  Shell        *shell;
  const double *from;
  double       *to;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &shell));
  PetscCall(VecGetArrayRead(r, &from));
  PetscCall(VecGetArrayWrite(z, &to));
  for (size_t i = 0; i < (size_t)shell->nodes.owned; i++)
    for (size_t c = 0; c < 3; c++) to[3 * i + c] = Dot(shell->inverse + 9 * i + 3 * c, from + 3 * i);
  PetscCall(VecRestoreArrayWrite(z, &to));
  PetscCall(VecRestoreArrayRead(r, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyShell(Mat matrix)
{
  Shell *shell;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(matrix, &shell));
  CeedCall(CeedOperatorDestroy(&shell->op));
  CeedCall(CeedVectorDestroy(&shell->x));
  CeedCall(CeedVectorDestroy(&shell->y));
  CeedCall(CeedDestroy(&shell->ceed));
  PetscCall(HaloDestroy(&shell->nodes));
  PetscCall(PetscFree(shell->inverse));
  PetscCall(PetscFree(shell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetFineLevel(const Model *model, Level *level, KSP ksp, PC mg)
{
  const PetscInt unknowns = 3 * level->layout->n;
  Shell         *shell;
  Mat            matrix;
  KSP            smoother;
  PC             jacobi;

  PetscFunctionBegin;
  PetscCall(PetscNew(&shell));
  shell->held = model->held;
  PetscCall(CreateOperator(level->op.elements, shell));
  PetscCall(LevelPrepare(level));
  PetscCall(PetscMalloc1(3 * (size_t)unknowns, &shell->inverse));
  PetscCall(PetscArraycpy(shell->inverse, level->diagonal.inverse, 3 * (size_t)unknowns));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, unknowns, unknowns, PETSC_DETERMINE, PETSC_DETERMINE, shell, &matrix));
  PetscCall(MatShellSetOperation(matrix, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(MatShellSetOperation(matrix, MATOP_DESTROY, (void (*)(void))DestroyShell));
  PetscCall(KSPSetOperators(ksp, matrix, matrix));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PCMGGetSmoother(mg, 1, &smoother));
  PetscCall(KSPGetPC(smoother, &jacobi));
  PetscCall(PCSetType(jacobi, PCSHELL));
  PetscCall(PCShellSetContext(jacobi, shell));
  PetscCall(PCShellSetApply(jacobi, PointBlockJacobi));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The caller frees the flags, which are for the halo's owned nodes and ghosts. */
static PetscErrorCode SpreadHeld(const Level *level, const Halo *halo, bool **held)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(3 * (size_t)(halo->owned + halo->ghosts), held));
  PetscCall(PetscArraycpy(*held, level->dirichlet, 3 * (size_t)halo->owned));
  PetscCall(HaloUpdate(halo, 3 * sizeof **held, *held));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It leaves out the held corners. */
static PetscErrorCode SetInterpolation(const Level *level, PC mg)
{
  const BlockMatrix *p = level->transfer.prolongator;
  bool              *held;
  Mat                matrix;

  PetscFunctionBegin;
  PetscCall(SpreadHeld(level->coarser, &p->columns, &held));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, 3 * p->rows, 3 * p->columns.owned, PETSC_DETERMINE, PETSC_DETERMINE, 2, NULL,
                         2, NULL, &matrix));
  for (PetscInt i = 0; i < p->rows; i++)
    for (PetscInt k = p->start[i]; k < p->start[i + 1]; k++)
      for (PetscInt c = 0; c < 3; c++)
        if (!held[3 * p->column[k] + c])
          PetscCall(MatSetValue(matrix, 3 * (p->layout->rstart + i) + c, 3 * HaloGlobal(&p->columns, p->column[k]) + c,
                                p->value[k], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(PCMGSetInterpolation(mg, 1, matrix));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFree(held));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetLinearLevel(const Model *model, const Level *level, PC mg)
{
  const BlockMatrix *p = level->transfer.prolongator;
  BlockMatrix       *a = level->coarser->op.matrix;
  char               type[64] = MATAIJ;
  double            *corner;
  bool              *held;
  Mat                matrix;
  KSP                coarse;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", type, sizeof type, NULL));
  PetscCall(SpreadHeld(level->coarser, &a->columns, &held));
  PeerEliminateSupports(held, a);
  PetscCall(PeerConvert(a, type, &matrix));
  PetscCall(PetscCalloc1(3 * (size_t)a->rows, &corner));
  for (PetscInt i = 0; i < p->rows; i++)
    if (p->start[i + 1] - p->start[i] == 1)
      PetscCall(
          PetscArraycpy(corner + 3 * (size_t)p->column[p->start[i]], model->mesh->info.coordinates + 3 * (size_t)i, 3));
  PetscCall(PeerAttachRigidMotions(corner, matrix));
  PetscCall(PCMGGetCoarseSolve(mg, &coarse));
  PetscCall(KSPSetOperators(coarse, matrix, matrix));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFree(corner));
  PetscCall(PetscFree(held));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerSetOperators(const Model *model, KSP ksp)
{
  Constraints constraints = {0};
  CofemForm   form;
  Level      *level;
  Modes       modes;
  PC          mg;

  PetscFunctionBegin;
  PetscCall(ModelCreateForm(model, &form));
  PetscCall(ConstraintsCreate(model->mesh, model->components, model->held, NULL, NULL, &constraints));
  PetscCall(FormCreateLevels(form, &constraints, NULL, 0, &level, &modes));
  PetscCheck(model->components == 3 && level->op.elements && level->coarser && !model->mesh->parent.mesh,
             PETSC_COMM_WORLD, PETSC_ERR_SUP,
             "the matrix-free peer needs a solid of quadratic elements in 3D, unrefined");
  PetscCall(KSPGetPC(ksp, &mg));
  PetscCall(PCSetType(mg, PCMG));
  PetscCall(PCMGSetLevels(mg, 2, NULL));
  PetscCall(SetFineLevel(model, level, ksp, mg));
  PetscCall(SetInterpolation(level, mg));
  PetscCall(SetLinearLevel(model, level, mg));
  PetscCall(PetscFree(modes.value));
  PetscCall(HierarchyDestroy(&level));
  PetscCall(ConstraintsDestroy(&constraints));
  PetscCall(CofemFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
