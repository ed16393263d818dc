/* A solid's life, and its passes over the cells as a term of a form. */
#include "solid/cell.h"

#include "fem/bodies.h"

#define NO_STRESS "has no stress: it is turned inside out, or its law has no answer"

static PetscErrorCode LayOutStates(CofemSolid solid)
{
  Integral *integral = &solid->integral;
  Fault     fault = {0};

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(integral->elements + 1, &solid->first_state));
  for (PetscInt e = 0; e < integral->elements; e++) {
    CofemMaterial material = {.thickness = 1};

    PetscCall(IntegralEnter(integral, e));
    solid->first_state[e + 1] = integral->table->rule.points;
    for (int q = 0; q < integral->table->rule.points; q++) {
      (void)IntegralVisit(integral, q);
      solid->settings.choose(&integral->point, &material, solid->settings.context);
      if (material.law && material.law->f) solid->states = PetscMax(solid->states, material.law->states);
      else FaultSet(&fault, "element %" PRId64 " has no material law", solid->mesh->info.cell_id[e]);
    }
  }
  PetscCall(FaultShare(solid->mesh->info.comm, &fault));
  solid->remembers = solid->states > 0;
  solid->states += solid->remembers + (solid->mesh->info.dimension == 2);
  for (PetscInt e = 0; e < integral->elements; e++)
    solid->first_state[e + 1] = solid->first_state[e] + solid->first_state[e + 1] * solid->states +
                                (MeshIntegration(solid->mesh, e) & INTEGRATION_INCOMPATIBLE ? MODES_ROOM : 0);
  PetscCall(
      PetscCalloc2(solid->first_state[integral->elements] + 1, &solid->state, solid->states + 1, &solid->new_state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolidCreate(CofemMesh mesh, const CofemSolidSettings *settings, CofemSolid *result)
{
  const CofemMeshInfo *info;
  CofemSolid           solid;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  PetscCall(MeshCheckWhole(mesh));
  PetscCall(PetscNew(&solid));
  *result = solid;
  *solid = (struct CofemSolidData){mesh, *settings, .evaluated = -1};
  PetscCall(PetscNew(&solid->cell));
  solid->cell->solid = solid;
  PetscCall(PetscCalloc1((size_t)info->nodes * info->dimension + 1, &solid->u));
  if (info->dimension == 2) PetscCall(PetscCalloc1(info->cells + 1, &solid->thinning));
  if (settings->incompressible) {
    PetscCall(PetscMalloc1(info->cells + 1, &solid->incompressible));
    PetscCall(PetscArraycpy(solid->incompressible, settings->incompressible, info->cells));
  }
  PetscCall(IntegralCreate(mesh, COFEM_ALL_CELLS, FOR_STIFFNESS, &solid->integral));
  const PetscErrorCode error = LayOutStates(solid);

  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemSolidDestroy(result));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemSolidDestroy(CofemSolid *solid)
{
  PetscFunctionBegin;
  if (!*solid) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IntegralDestroy(&(*solid)->integral));
  PetscCall(PetscFree2((*solid)->state, (*solid)->new_state));
  PetscCall(PetscFree((*solid)->first_state));
  PetscCall(PetscFree((*solid)->incompressible));
  PetscCall(PetscFree((*solid)->u));
  PetscCall(PetscFree((*solid)->thinning));
  PetscCall(PetscFree((*solid)->cell));
  PetscCall(PetscFree(*solid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const double *CofemSolidGetThinning(CofemSolid solid)
{
  return solid->thinning;
}

PetscErrorCode CofemFormAddSolid(CofemForm form, CofemSolid solid, bool large)
{
  const CofemMeshInfo *info = &solid->mesh->info;
  bool                 assembled = false;

  PetscFunctionBegin;
  PetscCheck(form->mesh == solid->mesh && form->components == info->dimension && !form->elements, info->comm,
             PETSC_ERR_USER_INPUT, "a solid needs a form on its mesh, with one component per dimension");
  for (PetscInt cell = 0; cell < info->cells; cell++)
    assembled |= CellCountFitted(solid, cell) || MeshIntegration(solid->mesh, cell) & INTEGRATION_AXISYMMETRIC;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &assembled, 1, MPI_C_BOOL, MPI_LOR, info->comm));
  solid->large = large;
  solid->evaluated = -1;
  PetscCall(FormAddTerm(form,
                        (FormTerm){TERM_OBJECT, .group = COFEM_ALL_CELLS, .storage = assembled ? STORE_MATRIX : 0,
                                   .type = &solid_term, .object = solid, .large = large},
                        solid->u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The term ---- */

static SolidCell *Prepare(CofemSolid solid, bool large, bool with_moduli, bool commits)
{
  SolidCell *cell = solid->cell;

  cell->large = large, cell->with_moduli = with_moduli, cell->commits = commits;
  cell->stiffening = 0;
  return cell;
}

static void KeepThinning(const SolidCell *cell)
{
  double sum = 0, area = 0;

  for (const SolidPoint *at = cell->at; at < cell->at + cell->points; at++)
    sum += at->point.measure * at->thinning, area += at->point.measure;
  if (isfinite(sum)) cell->solid->thinning[cell->index] = sum / area;
}

SPECIALIZED void AddForces(const SolidCell *cell, const PetscInt *node, FormTerm *term, double *residual)
{
  GrossForce  *gross = &term->gross;
  const size_t dimension = cell->dimension;
  double       sum = 0;

  if (term->visits++ == 0) *gross = (GrossForce){0}, cell->solid->flow[0] = cell->solid->flow[1] = 0;
  for (const SolidPoint *at = cell->at;
       cell->index < cell->solid->mesh->info.owned_cells && at < cell->at + cell->points; at++) {
    cell->solid->flow[0] += at->point.measure * at->width * at->flow;
    cell->solid->flow[1] += at->point.measure * at->width * at->flow * at->flow;
  }
  if (dimension == 2) KeepThinning(cell);
  for (int a = 0; a < cell->nodes; a++) {
    if (node[a] >= cell->solid->mesh->info.owned_nodes) continue;
    EACH_AXIS (c)
      if ((size_t)c < dimension) residual[dimension * node[a] + c] += cell->force[a][c];
    sum += fabs(cell->force[a][0]) + fabs(cell->force[a][1]) + fabs(cell->force[a][2]);
    gross->count += (double)dimension;
  }
  gross->sum += sum;
}

static PetscErrorCode AddResidual(FormTerm *term, const double *u, double *residual)
{
  CofemSolid solid = term->object;
  SolidCell *cell = Prepare(solid, term->large, false, false);
  Integral  *integral = &solid->integral;

  PetscFunctionBegin;
  term->visits = 0;
  for (PetscInt e = 0; e < integral->elements; e++) {
    PetscCall(IntegralEnter(integral, e));
    if (!CellMeasure(cell, integral, u) || !CellRespond(cell))
      for (int a = 0; a < cell->nodes; a++) cell->force[a] = (DenseQuad){NAN, NAN, NAN};
    AddForces(cell, integral->cell.node, term, residual);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Commit(FormTerm *term, const double *u)
{
  CofemSolid   solid = term->object;
  SolidCell   *cell = Prepare(solid, term->large, false, true);
  Integral    *integral = &solid->integral;
  const size_t length = (size_t)solid->mesh->info.nodes * term->components;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < integral->elements; e++) {
    if (solid->first_state[e] == solid->first_state[e + 1]) continue;
    PetscCall(IntegralEnter(integral, e));
    if (CellMeasure(cell, integral, u)) (void)CellRespond(cell);
  }
  PetscCall(u ? PetscArraycpy(solid->u, u, length) : PetscArrayzero(solid->u, length));
  solid->large = term->large;
  solid->evaluated = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

VECTORIZED static const char *Linearize(FormTerm *term, Integral *integral, const double *u)
{
  SolidCell *cell = Prepare(term->object, term->large, true, false);

  if (!CellMeasure(cell, integral, u)) return INVERTED_IN_PLACES;
  if (!CellRespond(cell)) return NO_STRESS;
  if (term->residual) AddForces(cell, integral->cell.node, term, term->residual);
  cell->stiffening = term->stiffening;
  term->linear &= cell->linear;
  term->tangent.modulus[cell->index] = cell->at[0].width * cell->at[0].modulus;
  term->tangent.stiffest[cell->index] = cell->at[0].width * fmax(cell->at[0].moduli[0][0], cell->at[0].moduli[1][1]);
  return NULL;
}

static const char *Sample(FormTerm *term, Integral *integral, const double *u, PointTangent *at, Jacobian *inverse,
                          double *determinant)
{
  const SolidCell *cell = ((CofemSolid)term->object)->cell;
  const char      *wrong = Linearize(term, integral, u);

  for (int q = 0; !wrong && q < cell->points; q++) {
    CellGivePointTangent(cell, q, &at[q]);
    inverse[q] = cell->at[q].inverse;
    determinant[q] = cell->at[q].measure;
  }
  return wrong;
}

static const char *GiveMatrix(FormTerm *term, Integral *integral, const double *u, const double **matrix)
{
  SolidCell  *cell = ((CofemSolid)term->object)->cell;
  const char *wrong = Linearize(term, integral, u);

  if (wrong) return wrong;
  CellFindMatrix(cell, 0);
  CellCondense(cell);
  *matrix = cell->matrix;
  return isfinite(cell->matrix[0]) ? NULL : NO_STRESS;
}

const TermType solid_term = {AddResidual, Commit, .sample = Sample, .cell_matrix = GiveMatrix};

PetscErrorCode CofemSolidGetFlow(CofemSolid solid, double *growth)
{
  double sum[2];

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(solid->flow, sum, 2, MPI_DOUBLE, MPI_SUM, solid->mesh->info.comm));
  *growth = sum[0] > 0 ? sum[1] / sum[0] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
