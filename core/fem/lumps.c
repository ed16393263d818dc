#include "fem/lumps.h"

#include "fem/substitution.h"

PetscErrorCode LumpsCreate(CofemForm form, const CofemConstraints *given, Lumps **lumps)
{
  const char *fault = "";

  PetscFunctionBegin;
  *lumps = NULL;
  if (!given || !(given->stiffness || given->mass || given->damping)) PetscFunctionReturn(PETSC_SUCCESS);
  const size_t count = (size_t)PetscMax(given->extra_nodes, 0) * form->components;

  PetscCall(PetscNew(lumps));
  Lumps *l = *lumps;

  l->form = form;
  PetscCall(PetscCalloc3(count + 1, &l->stiffness, count + 1, &l->mass, count + 1, &l->damping));
  for (size_t k = 0; k < count; k++) {
    if (given->stiffness) l->stiffness[k] = given->stiffness[k];
    if (given->mass && form->mass) l->mass[k] = given->mass[k];
    if (given->damping && form->mass) l->damping[k] = given->damping[k];
    if (l->stiffness[k] < 0 || l->mass[k] < 0 || l->damping[k] < 0 ||
        !isfinite(l->stiffness[k] + l->mass[k] + l->damping[k]))
      fault = "springs, masses and dashpots must be finite, and not negative";
  }
  PetscCall(CofemErrorShare(form->mesh->info.comm, PETSC_ERR_USER_INPUT, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A hub's unknowns that are not free are Dirichlet unknowns of the system, so they may stand in its row. */
static void FillRow(BlockRows *rows, PetscInt i, const void *context)
{
  const Constraints *c = context;
  const PetscInt     m = c->lumps->member[i];

  if (c->member[m].global >= 0) BlockRowsAddNode(rows, m, c->member[m].global, 1);
  BlockRowsAddTerms(rows, m, 1);
}

static PetscErrorCode CreateRows(const Constraints *c, PetscInt longest, BlockMatrix **e, BlockMatrix **transpose)
{
  PetscLayout layout;
  BlockRows   rows;

  PetscFunctionBegin;
  PetscCall(LayoutCreate(c->mesh->info.comm, c->lumps->rows, &layout));
  PetscCall(BlockRowsCreate(c, layout, &rows));
  rows.longest = longest;
  PetscCall(BlockRowsBuild(&rows, FillRow, c, c->layout, e));
  PetscCall(BlockMatrixTranspose(*e, transpose));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LumpsSetUp(const Constraints *c)
{
  Lumps       *l = c->lumps;
  const size_t size = c->components;

  PetscFunctionBegin;
  if (!l) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(c->extra_nodes + 1, &l->member));
  for (PetscInt m = c->mesh_members; m < c->members; m++) {
    bool any = false;

    for (PetscInt j = m * c->components; j < (m + 1) * c->components; j++) any |= ConstraintsHasLump(c, j);
    if (any) l->member[l->rows++] = m;
  }
  PetscCall(CreateRows(c, PETSC_MAX_INT, &l->e, &l->transpose));
  PetscCall(PetscMalloc3((c->layout->n + l->e->columns.ghosts) * size + 1, &l->input,
                         (l->rows + l->transpose->columns.ghosts) * size + 1, &l->value, c->layout->n * size + 1,
                         &l->output));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LumpsDestroy(Lumps **lumps)
{
  Lumps *l = *lumps;

  PetscFunctionBegin;
  if (!l) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree3(l->stiffness, l->mass, l->damping));
  PetscCall(PetscFree(l->member));
  PetscCall(BlockMatrixDestroy(&l->e));
  PetscCall(BlockMatrixDestroy(&l->transpose));
  PetscCall(PetscFree3(l->input, l->value, l->output));
  PetscCall(PetscFree(*lumps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a row's component, for the equations' scaled unknowns. */
static double ScaledWeight(const Constraints *c, CofemForm of, PetscInt row, int component)
{
  const PetscInt m = c->lumps->member[row];

  return LumpsWeight(c->lumps, of, ConstraintsExtra(c, m * c->components + component)) / PetscSqr(c->member[m].scale);
}

PetscErrorCode LumpsApply(const Constraints *c, CofemForm of, const double *x, double *y)
{
  const Lumps *l = c->lumps;
  const size_t size = c->components, unknowns = c->layout->n * size;

  PetscFunctionBegin;
  if (!l) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(l->input, x, unknowns));
  PetscCall(BlockMatrixApply(l->e, l->input, l->value));
  for (size_t k = 0; k < l->rows * size; k++) l->value[k] *= ScaledWeight(c, of, (PetscInt)(k / size), (int)(k % size));
  PetscCall(BlockMatrixApply(l->transpose, l->value, l->output));
  for (size_t k = 0; k < unknowns; k++) y[k] += l->output[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LumpsAddMatrix(const Constraints *c, CofemForm of, PetscInt longest, BlockMatrix **sum)
{
  const int    size = c->components;
  BlockMatrix *e, *transpose, *d, *product = NULL;

  PetscFunctionBegin;
  if (!c->lumps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateRows(c, longest, &e, &transpose));
  PetscCall(BlockMatrixCreate(e->layout, size, size, &d));
  for (PetscInt i = 0; i < d->rows; i++) d->start[i + 1] = 1;
  PetscCall(BlockMatrixAllocate(d));
  for (PetscInt i = 0; i < d->rows; i++) {
    d->column[i] = e->layout->rstart + i;
    for (int k = 0; k < size * size; k++)
      BlockMatrixBlock(d, i)[k] = k / size == k % size ? ScaledWeight(c, of, i, k % size) : 0;
  }
  PetscCall(BlockMatrixLocalize(d, e->layout));
  PetscCall(GalerkinMultiply(transpose, d, e, &product));
  PetscCall(BlockMatrixAdd(sum, 1, product));
  PetscCall(BlockMatrixDestroy(&product));
  PetscCall(BlockMatrixDestroy(&d));
  PetscCall(BlockMatrixDestroy(&transpose));
  PetscCall(BlockMatrixDestroy(&e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void LumpsAddForces(const Constraints *c, CofemForm of, const double *u, double *force)
{
  const size_t local = (size_t)c->mesh->info.nodes * c->components;

  for (size_t k = local; c->lumps && k < ConstraintsFieldLength(c); k++)
    force[k] += LumpsWeight(c->lumps, of, k - local) * u[k];
}
