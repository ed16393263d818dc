/* A form's mass, and the multiple of it that its tangent may have. */
#include "fem/form.h"

static FormTerm *FindShift(CofemForm form)
{
  FormTerm *term = form->terms;

  while (term && term->kind != TERM_SHIFT) term = term->next;
  return term;
}

typedef struct {
  CofemPointFunction *f;
  void               *context;
  int                 components;
} Density;

static void MassLaw(CofemLawPoint *at, void *context)
{
  const Density *density = context;
  double         value = 0;

  density->f(at->point, &value, density->context);
  for (int c = 0; c < density->components; c++)
    at->tangent[(TERMS * c + VALUE) * (TERMS * density->components + 1)] = value;
}

/* Without the mass of its modes, a thin cell's higher frequencies would be several percent too high. */
static PetscErrorCode AddModes(CofemForm mass, Density density)
{
  FormTerm *term;
  bool      any;

  PetscFunctionBegin;
  PetscCall(MeshHasIntegration(mass->mesh, INTEGRATION_INCOMPATIBLE, &any));
  if (!any || mass->components == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormAppendTerm(
      mass, (FormTerm){.kind = TERM_LINEAR, .group = COFEM_ALL_CELLS, .of_modes = true, .storage = STORE_MATRIX},
      &term));
  term->law = (CofemLaw){.f = MassLaw, .context = &density};
  PetscCall(TermAssemble(term, NULL));
  term->law = (CofemLaw){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void LumpCell(Integral *integral, Density density, Tangent *tangent)
{
  const Cell *cell = &integral->cell;
  double      diagonal[SHAPE_MAX_NODES] = {0}, trace = 0, total = 0;

  for (int q = 0; q < integral->table->rule.points; q++) {
    const double weight = IntegralVisit(integral, q);
    double       value = 0;

    density.f(&integral->point, &value, density.context);
    total += weight * value;
    for (int a = 0; a < cell->nodes; a++) diagonal[a] += weight * value * PetscSqr(integral->table->value[q][a]);
  }
  for (int a = 0; a < cell->nodes; a++) trace += diagonal[a];
  for (int a = 0; a < cell->nodes && trace > 0; a++)
    for (int c = 0; cell->node[a] < tangent->matrix->rows && c < density.components; c++) {
      const int entry = c * (density.components + 1);

      BlockMatrixBlock(tangent->matrix, cell->node[a])[entry] += total / trace * diagonal[a];
      tangent->sums[(size_t)cell->node[a] * PetscSqr(density.components) + entry] += total / trace * diagonal[a];
    }
}

/* Replaces a mass's elements by a diagonal matrix. It resists the same rigid motions. */
static PetscErrorCode Lump(FormTerm *term, Density density)
{
  Tangent  *tangent = &term->tangent;
  Integral  integral;
  Halo      nodes;
  PetscInt *index;

  PetscFunctionBegin;
  PetscCall(DiscretizationDestroy(&tangent->matrix_free));
  PetscCall(PetscFree(tangent->lumped_mass));
  term->storage = STORE_MATRIX;
  PetscCall(NodeHaloCreate(term->mesh, &nodes));
  PetscCall(PetscMalloc1(nodes.owned + 1, &index));
  for (PetscInt i = 0; i <= nodes.owned; i++) index[i] = i;
  PetscCall(BlockMatrixCreateOfCliques(&nodes, term->components, nodes.owned, index, index, &tangent->matrix));
  PetscCall(PetscCalloc1((size_t)nodes.owned * PetscSqr(term->components) + 1, &tangent->sums));
  PetscCall(PetscFree(index));
  PetscCall(HaloDestroy(&nodes));
  PetscCall(IntegralCreate(term->mesh, COFEM_ALL_CELLS, term->mass_rule, &integral));
  for (PetscInt e = 0; e < integral.elements; e++) {
    PetscCall(IntegralEnter(&integral, e));
    LumpCell(&integral, density, tangent);
  }
  PetscCall(IntegralDestroy(&integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMass(CofemMesh mesh, int components, Purpose rule, bool lumped, CofemPointFunction *density,
                                 void *context, CofemForm *mass)
{
  FormTerm *term;

  PetscFunctionBegin;
  PetscCall(CofemFormCreate(mesh, components, mass));
  PetscCall(FormAppendTerm(*mass, (FormTerm){.kind = TERM_LINEAR, .group = COFEM_ALL_CELLS, .mass_rule = rule}, &term));
  const PetscErrorCode error = TermStoreMass(term, density, context);
  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemFormDestroy(mass));
  PetscCall(error);
  if (lumped) PetscCall(Lump(term, (Density){density, context, components}));
  else PetscCall(AddModes(*mass, (Density){density, context, components}));
  PetscCall(FormSumTerms(*mass, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the shift's term form->shift times the mass's values, in blocks of the mass's kinds. */
static PetscErrorCode ScaleMass(CofemForm form, bool reshaped, FormTerm *shift)
{
  const FormTerm        *mass = form->mass->terms;
  const ElementOperator *from = mass->tangent.matrix_free ? mass->tangent.matrix_free->elements : NULL;
  Tangent               *tangent = &shift->tangent;

  PetscFunctionBegin;
  shift->storage = mass->storage;
  if (from && !tangent->matrix_free)
    PetscCall(DiscretizationCreate(form->mesh, NULL, mass->mass_rule, form->components, &tangent->matrix_free));
  if (from && reshaped)
    PetscCall(DiscretizationLayOut(tangent->matrix_free, 1,
                                   &(ElementKind){.law = LAW_MASS, .affine = !(mass->storage & STORE_MASS_AT_POINTS)}));
  for (int b = 0; from && b < from->blocks; b++) {
    const size_t tiles = ((size_t)from->block[b].count + ELEMENT_TILE - 1) / ELEMENT_TILE;

    for (size_t k = 0; k < tiles * ELEMENT_TILE * from->block[b].values; k++)
      tangent->matrix_free->elements->block[b].tiles[k] = form->shift * from->block[b].tiles[k];
  }
  if (tangent->matrix) PetscCall(TangentZeroMatrix(tangent));
  PetscCall(TangentAddMatrix(form->shift, &form->mass->tangent, tangent));
  PetscCall(TangentClearNotes(form->mesh, tangent));
  PetscCall(PetscFree(tangent->lumped_mass));
  if (form->shift > 0) PetscCall(TangentAddNotes(form->mesh, &mass->tangent, tangent));
  for (PetscInt i = 0; tangent->lumped_mass && i < form->nodes.owned; i++) tangent->lumped_mass[i] *= form->shift;
  PetscCall(FormSumTerms(form, reshaped));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetMass(CofemForm form, Purpose rule, bool lumped, CofemPointFunction *density, void *context)
{
  FormTerm *shift = FindShift(form);
  CofemForm mass;

  PetscFunctionBegin;
  PetscCheck(!form->elements, form->mesh->info.comm, PETSC_ERR_USER_INPUT,
             "a form of element matrices takes no mass; add that to its elements");
  PetscCall(CreateMass(form->mesh, form->components, rule, lumped, density, context, &mass));
  const bool other_rule =
      shift && (form->mass->terms->mass_rule != rule || lumped != !form->mass->terms->tangent.matrix_free);

  if (other_rule) PetscCall(TangentDestroy(&shift->tangent));
  const bool reshaped = !form->mass || other_rule || form->mass->terms->storage != mass->terms->storage;
  PetscCall(CofemFormDestroy(&form->mass));
  form->mass = mass;
  if (shift) PetscCall(ScaleMass(form, reshaped, shift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormSetMass(CofemForm form, CofemPointFunction *density, void *context)
{
  return SetMass(form, FOR_LOAD, false, density, context);
}

PetscErrorCode CofemFormSetFullMass(CofemForm form, CofemPointFunction *density, void *context)
{
  return SetMass(form, FOR_MOTION, false, density, context);
}

PetscErrorCode CofemFormSetLumpedMass(CofemForm form, CofemPointFunction *density, void *context)
{
  return SetMass(form, FOR_MOTION, true, density, context);
}

PetscErrorCode FormCheckMass(CofemForm form)
{
  PetscFunctionBegin;
  PetscCheck(form->mass, form->mesh->info.comm, PETSC_ERR_USER_INPUT, "the form has no mass; call CofemFormSetMass");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormApplyMass(CofemForm form, const double *u, double *result)
{
  PetscFunctionBegin;
  PetscCall(FormCheckMass(form));
  PetscCall(CofemFormApply(form->mass, u, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemFormSetShift(CofemForm form, double shift)
{
  FormTerm  *term = FindShift(form);
  const bool first = !term;

  PetscFunctionBegin;
  PetscCall(
      CofemErrorShare(form->mesh->info.comm, PETSC_ERR_USER_INPUT, isfinite(shift) ? "" : "the shift is not finite"));
  if (shift == form->shift) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormCheckMass(form));
  form->shift = shift;
  if (first) PetscCall(FormAppendTerm(form, (FormTerm){.kind = TERM_SHIFT, .group = COFEM_ALL_CELLS}, &term));
  PetscCall(shift == 0 ? FormRemoveTerm(form, term) : ScaleMass(form, first, term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A tenth of the square of the rate at which sound crosses the model. */
PetscErrorCode FormFindSmallShift(CofemForm form, double *shift)
{
  const CofemMeshInfo *info = &form->mesh->info;
  const size_t         size = (size_t)info->nodes * form->components;
  double              *volume, *ones, *weight, sum[2] = {0}, most[2][3], square = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(info->cells + 1, &volume, size + 1, &ones, size + 1, &weight));
  for (size_t i = 0; i < size; i++) ones[i] = 1;
  PetscCall(CofemFormApplyMass(form, ones, weight));
  PetscCall(CofemMeshMeasureCells(form->mesh, volume, NULL));
  for (PetscInt cell = 0; form->tangent.modulus && cell < info->owned_cells; cell++)
    sum[0] += form->tangent.modulus[cell] * volume[cell];
  for (size_t i = 0; i < form->op.unknowns; i++) sum[1] += weight[i] / form->components;
  PetscCall(PetscFree3(volume, ones, weight));
  for (int k = 0; k < 6; k++) most[k / 3][k % 3] = -INFINITY;
  for (size_t i = 0; i < 3 * (size_t)info->owned_nodes; i++) {
    most[0][i % 3] = fmax(most[0][i % 3], info->coordinates[i]);
    most[1][i % 3] = fmax(most[1][i % 3], -info->coordinates[i]);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPI_DOUBLE, MPI_SUM, info->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 6, MPI_DOUBLE, MPI_MAX, info->comm));
  for (int d = 0; d < 3; d++) square += PetscSqr(most[0][d] + most[1][d]);
  PetscCheck(sum[1] > 0, info->comm, PETSC_ERR_USER_INPUT, "the model has no mass");
  *shift = sum[0] > 0 ? 0.1 * sum[0] / sum[1] / square : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
