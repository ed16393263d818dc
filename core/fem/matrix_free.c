/* Stores a term's tangent at the points of its cells, in the most compact way that serves them all.
 *
 * The storage is not known beforehand. A pass over the cells starts with what earlier ones have needed, and starts
 * again when a cell needs more. That is mostly the first cell, so the law is seldom called much more than once a point.
 */
#include "fem/bodies.h"
#include "fem/term.h"

enum { MATRIX_ENTRIES = TERMS * 3 * TERMS * 3 };

typedef struct {
  FormTerm           *term;
  LawWalk             walk;
  CofemPointFunction *density; /* is called in place of the law, for a mass; or NULL */
  void               *context;
  Integral            integral;
  Coefficients       *isotropic; /* [cells] for the parent meshes, or NULL if there are none */
  Fault               fault;

  /* The current cell, point by point */
  PointTangent at[BACKEND_MAX_POINTS];
  Jacobian     inverse[BACKEND_MAX_POINTS];
  double       determinant[BACKEND_MAX_POINTS];

  /* A law often gives one matrix at many points in a row, and it is compressed only once then. */
  double       matrix[MATRIX_ENTRIES], last_matrix[MATRIX_ENTRIES];
  PointTangent last;
} Pass;

static ElementKind StiffnessLaw(unsigned storage)
{
  const bool varying = storage & (STORE_EACH_POINT | STORE_DEFORMATION);

  return (ElementKind){.law = storage & STORE_INITIAL_STRESS          ? LAW_PRESTRESSED
                              : varying || storage & STORE_ANISOTROPY ? LAW_ANISOTROPIC
                                                                      : LAW_ISOTROPIC,
                       .affine = !(storage & STORE_DEFORMATION),
                       .varying = varying};
}

static PetscErrorCode LayOut(FormTerm *term, unsigned storage)
{
  ElementKind law[2] = {{0}};
  int         laws = 0;

  PetscFunctionBegin;
  term->storage = storage;
  if (storage & STORE_MATRIX) PetscFunctionReturn(PETSC_SUCCESS);
  if (storage & STORE_STIFFNESS) law[laws++] = StiffnessLaw(storage);
  if (storage & STORE_MASS) law[laws++] = (ElementKind){.law = LAW_MASS, .affine = !(storage & STORE_MASS_AT_POINTS)};
  PetscCall(DiscretizationLayOut(term->tangent.matrix_free, laws, law));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The next two functions fill in pass->at[q], and return what is wrong at that point, or NULL. */

static const char *SampleDensity(Pass *pass, int q)
{
  PointTangent *t = &pass->at[q];

  pass->density(&pass->integral.point, &t->mass, pass->context);
  t->storage = STORE_MASS;
  return t->mass >= 0 && isfinite(t->mass) ? NULL : "needs a finite density that is not negative";
}

static const char *SampleLaw(Pass *pass, PetscInt element, int q)
{
  const int    components = pass->term->components, dimension = pass->integral.dimension;
  const size_t bytes = sizeof(double) * TERMS * components * TERMS * components;

  LawEvaluate(&pass->walk, &pass->integral, element, q, NULL, pass->matrix);
  if (q == 0) TangentNoteCell(dimension, components, pass->integral.point.cell, pass->matrix, &pass->term->tangent);
  if (pass->last.storage & STORE_DEFORMATION || memcmp(pass->matrix, pass->last_matrix, bytes) != 0) {
    const char *wrong = PointMatrixCheck(components, pass->matrix);

    if (wrong) return wrong;
    PointTangentCompress(dimension, components, pass->matrix, pass->walk.terms, &pass->last);
    memcpy(pass->last_matrix, pass->matrix, bytes);
  }
  pass->at[q] = pass->last;
  return NULL;
}

static bool StiffnessesDiffer(const PointTangent *a, const PointTangent *b)
{
  bool differ = false;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(a->coefficient); k++)
    differ |= a->coefficient[k] != b->coefficient[k];
  return differ;
}

/* Returns the storage that the cell needs. */
VECTORIZED static unsigned SampleCell(Pass *pass, PetscInt element)
{
  Integral       *integral = &pass->integral;
  const TermType *type = pass->term->type;
  unsigned        storage = 0;
  const char     *wrong = NULL;

  if (type) wrong = type->sample(pass->term, integral, pass->walk.u, pass->at, pass->inverse, pass->determinant);
  for (int q = 0; q < integral->table->rule.points && !wrong && !type; q++) {
    if (!(IntegralVisit(integral, q) > 0)) wrong = INVERTED_IN_PLACES;
    else wrong = pass->density ? SampleDensity(pass, q) : SampleLaw(pass, element, q);
    pass->inverse[q] = integral->inverse;
    pass->determinant[q] = integral->measure;
  }
  for (int q = 0; q < integral->table->rule.points && !wrong; q++) {
    storage |= pass->at[q].storage;
    if (q > 0 && !pass->density && !(storage & STORE_EACH_POINT) && StiffnessesDiffer(pass->at + q, pass->at))
      storage |= STORE_EACH_POINT;
    if (pass->at[q].mass != pass->at[0].mass) storage |= STORE_MASS_AT_POINTS;
  }
  if (wrong)
    FaultSet(&pass->fault, "element %" PRId64 " %s", integral->mesh->info.cell_id[integral->point.cell], wrong);
  return storage;
}

/* The inverse of the Jacobian matrix at point q, from the reference shape to the body on which the tangent is stored.
 */
static Jacobian InverseAt(const Pass *pass, int q)
{
  const Jacobian *first = &pass->inverse[q], *then = &pass->at[q].inverse;
  Jacobian        product = {{{0}}};

  if (!(pass->at[q].storage & STORE_DEFORMATION)) return *first;
  for (int r = 0; r < 3; r++)
    for (int d = 0; d < 3; d++)
      for (int k = 0; k < 3; k++) product.at[r][d] += first->at[r][k] * then->at[k][d];
  return product;
}

static void StoreStiffness(const Pass *pass, const ElementBlock *block, PetscInt e)
{
  const ElementKind  kind = block->kind;
  const Coefficients isotropic = pass->at[0].isotropic;
  const int          dimension = pass->integral.dimension;
  const int          coefficients = LAW_COEFFICIENTS(kind.law, dimension, pass->term->components);
  double            *next = ElementBlockValues(block, e);

  for (int q = 0; q < (kind.affine ? 1 : kind.points); q++) {
    const double   factor = sqrt(pass->determinant[q] * (kind.law == LAW_ISOTROPIC ? isotropic.mu : 1));
    const Jacobian inverse = InverseAt(pass, q);

    for (int r = 0; r < dimension; r++)
      for (int d = 0; d < dimension; d++, next += ELEMENT_TILE) *next = factor * inverse.at[r][d];
  }
  if (kind.law == LAW_ISOTROPIC) *next = isotropic.mu > 0 ? isotropic.lambda / isotropic.mu : 0;
  else
    for (int q = 0; q < (kind.varying ? kind.points : 1); q++)
      for (int k = 0; k < coefficients; k++, next += ELEMENT_TILE) *next = pass->at[q].coefficient[k];
}

static void StoreMass(const Pass *pass, const Batch *batch, const ElementBlock *block, PetscInt e)
{
  const Integral *integral = &pass->integral;
  Tangent        *tangent = &pass->term->tangent;
  double         *values = ElementBlockValues(block, e);

  for (int q = 0; q < block->kind.points; q++) {
    /* A folded cell may have weights of its own, while the block's table has those of the batch. */
    const double mass =
        pass->at[q].mass * pass->determinant[q] * (integral->table->rule.weight[q] / batch->rule.weight[q]);

    if (q == 0 || !block->kind.affine) values[(size_t)q * ELEMENT_TILE] = mass;
    tangent->has_mass |= mass > 0;
    for (int a = 0; tangent->lumped_mass && a < block->kind.nodes; a++)
      if (integral->cell.node[a] < integral->mesh->info.owned_nodes)
        tangent->lumped_mass[integral->cell.node[a]] += batch->rule.weight[q] * mass * integral->table->value[q][a];
  }
}

/* One pass over the cells. It stops at a fault, and at the first cell that needs more than the term's storage. `needed`
 * then has the STORE_ bits for that cell too. */
static PetscErrorCode FillBlocks(Pass *pass, unsigned *needed)
{
  FormTerm             *term = pass->term;
  const Discretization *d = term->tangent.matrix_free;

  PetscFunctionBegin;
  *needed = term->storage;
  PetscCall(TangentClearNotes(term->mesh, &term->tangent));
  PetscCall(PetscFree(term->tangent.lumped_mass));
  if (term->storage & STORE_MASS && term->components == 1)
    PetscCall(PetscCalloc1(term->mesh->info.owned_nodes + 1, &term->tangent.lumped_mass));
  for (int b = 0; b < d->batches; b++)
    for (PetscInt e = 0; e < d->batch[b].count; e++) {
      PetscCall(IntegralEnter(&pass->integral, d->batch[b].member[e]));
      *needed |= SampleCell(pass, d->batch[b].member[e]);
      if (FaultIsSet(&pass->fault) || *needed != term->storage) PetscFunctionReturn(PETSC_SUCCESS);
      if (term->storage & STORE_STIFFNESS) StoreStiffness(pass, &d->elements->block[b], e);
      if (term->storage & STORE_MASS)
        StoreMass(pass, &d->batch[b], &d->elements->block[d->elements->blocks - d->batches + b], e);
      if (pass->isotropic) pass->isotropic[pass->integral.point.cell] = pass->at[0].isotropic;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Repeats the pass until the storage suffices on all ranks. */
static PetscErrorCode FillUntilStored(Pass *pass)
{
  FormTerm *term = pass->term;
  unsigned  needed = term->storage;
  bool      filled = false;

  PetscFunctionBegin;
  for (int round = 0; round < 2; round++) { /* first for this rank's needs, then for those of all ranks */
    for (; !filled && !(needed & STORE_MATRIX) && !FaultIsSet(&pass->fault); filled = needed == term->storage) {
      if (needed != term->storage) PetscCall(LayOut(term, needed));
      PetscCall(FillBlocks(pass, &needed));
    }
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &needed, 1, MPI_UNSIGNED, MPI_BOR, term->mesh->info.comm));
    filled = filled && needed == term->storage;
  }
  if (needed != term->storage) PetscCall(LayOut(term, needed));
  PetscCall(FaultShare(term->mesh->info.comm, &pass->fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Records which rigid motions a mass resists, for the check of supports: one restraint for each connected piece of this
 * rank's cells. A restraint takes the piece's first points that have a mass, and then a sample of the cells. */
static PetscErrorCode RestrainMasses(Integral *integral, FormTerm *term)
{
  const Discretization *d = term->tangent.matrix_free;
  const PetscInt        first_points = 1024, stride = term->mesh->info.owned_cells / 256 + 1;
  double                unit[3][3] = {{0}};
  PetscInt              pieces, *piece;
  Restraint            *restraint;

  PetscFunctionBegin;
  for (int c = 0; c < term->components; c++) unit[c][c] = 1;
  PetscCall(PetscMalloc1(term->mesh->info.cells + 1, &piece));
  PetscCall(BodiesFindPieces(term->mesh, &pieces, piece));
  PetscCall(PetscCalloc1(pieces + 1, &restraint));
  for (int b = d->elements->blocks - d->batches; b < d->elements->blocks; b++)
    for (PetscInt e = 0; e < d->batch_of[b]->owned; e++) {
      const ElementBlock *block = &d->elements->block[b];
      const PetscInt      cell = DiscretizationCell(d, d->batch_of[b], e);
      Restraint          *of_piece = &restraint[piece[cell]];

      if (of_piece->points >= first_points && e % stride) continue;
      of_piece->cell = cell;
      PetscCall(IntegralEnter(integral, d->batch_of[b]->member[e]));
      for (size_t q = 0; q < (size_t)block->kind.points; q++) {
        (void)IntegralVisit(integral, (int)q);
        if (ElementBlockValues(block, e)[block->kind.affine ? 0 : q * ELEMENT_TILE] > 0)
          RestraintAdd(of_piece, integral->point.x, unit);
      }
    }
  for (PetscInt p = 0; p < pieces; p++)
    if (restraint[p].points) restraint[term->tangent.restraints++] = restraint[p];
  term->tangent.restraint = restraint;
  PetscCall(PetscFree(piece));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Store(Pass *pass)
{
  FormTerm       *term = pass->term;
  Discretization *d = term->tangent.matrix_free;

  PetscFunctionBegin;
  PetscCall(FillUntilStored(pass));
  if (term->storage & STORE_MATRIX) PetscFunctionReturn(PETSC_SUCCESS);
  if (term->storage & STORE_MASS) PetscCall(RestrainMasses(&pass->integral, term));
  if (pass->isotropic && term->storage == STORE_STIFFNESS) PetscCall(DiscretizationSetParents(d, pass->isotropic));
  else PetscCall(DiscretizationDestroy(&d->parent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(FormTerm *term, const double *u, CofemPointFunction *density, void *context)
{
  const Purpose purpose = density ? term->mass_rule : FOR_STIFFNESS;
  CofemMesh     mesh = term->mesh;
  Pass         *pass;

  PetscFunctionBegin;
  PetscCall(PetscNew(&pass));
  *pass = (Pass){.term = term, .density = density, .context = context, .fault.source = mesh->source};
  PetscCall(LawWalkCreate(term, u, &pass->walk));
  PetscCall(IntegralCreate(mesh, term->group, purpose, &pass->integral));
  pass->integral.gradients = !density && TermIsNonlinear(term);
  if (!term->tangent.matrix_free)
    PetscCall(DiscretizationCreate(mesh, pass->integral.group, purpose, term->components, &term->tangent.matrix_free));
  if (mesh->parent.mesh && term->group == COFEM_ALL_CELLS)
    PetscCall(PetscMalloc1(mesh->info.cells + 1, &pass->isotropic));
  const PetscErrorCode error = Store(pass);
  PetscCall(PetscFree(pass->isotropic));
  PetscCall(IntegralDestroy(&pass->integral));
  PetscCall(LawWalkDestroy(&pass->walk));
  PetscCall(PetscFree(pass));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermStoreAtPoints(FormTerm *term, const double *u)
{
  return Run(term, u, NULL, NULL);
}

PetscErrorCode TermStoreMass(FormTerm *term, CofemPointFunction *density, void *context)
{
  return Run(term, NULL, density, context);
}
