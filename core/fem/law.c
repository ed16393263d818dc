/* A pointwise law: its arguments at a point, its residual, and its state. */
#include "fem/term.h"

PetscErrorCode LawWalkCreate(const FormTerm *term, const double *u, LawWalk *walk)
{
  PetscFunctionBegin;
  *walk = (LawWalk){.term = term, .u = u};
  walk->point = (CofemLawPoint){.u = walk->terms, .residual = walk->residual};
  PetscCall(PetscMalloc1(term->law.states, &walk->point.new_state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LawWalkDestroy(LawWalk *walk)
{
  return PetscFree(walk->point.new_state);
}

/* Evaluates the field's value and gradient at point q. It takes differences from the first node, since a large offset
 * would add its rounding to each derivative. */
static void Interpolate(LawWalk *walk, const Integral *integral, int q, const AssumedStrain *assumed)
{
  const Cell     *cell = &integral->cell;
  const Jacobian *inverse = &integral->inverse;
  const size_t    components = (size_t)walk->term->components;
  const bool      has_gradient = IntegralHasGradient(integral);

  for (size_t c = 0; c < components; c++) {
    const double first = walk->u[cell->node[0] * components + c];
    DenseQuad    along = {0};

    for (int a = 1; a < cell->nodes; a++)
      along += (walk->u[cell->node[a] * components + c] - first) * integral->table->function[q][a];
    for (int d = 0; has_gradient && d < 3; d++)
      walk->gradient[3 * c + d] =
          along[0] * inverse->at[0][d] + along[1] * inverse->at[1][d] + along[2] * inverse->at[2][d];
    walk->terms[TERMS * c + VALUE] = first + along[VALUE];
  }
  if (assumed) AssumedStrainCorrect(assumed, integral, q, walk->u, walk->gradient);
  for (size_t c = 0; c < components; c++)
    for (int d = 0; d < 3; d++) walk->terms[TERMS * c + d] = walk->gradient[3 * c + d];
}

static double *StateAt(const FormTerm *term, PetscInt element, int q)
{
  return term->state + (term->first_point[element] + q) * term->law.states;
}

/* Adds a share of the mean diagonal entry between derivatives to each of those. A load loses its stiffness. */
static void Stiffen(const FormTerm *term, double *tangent)
{
  const int dimension = term->mesh->info.dimension, count = dimension * term->components;
  const int stride = TERMS * term->components + 1;
  double    sum = 0;

  if (term->law.is_load) memset(tangent, 0, PetscSqr(stride - 1) * sizeof *tangent);
  for (int k = 0; k < count; k++) sum += fabs(tangent[(TERMS * (k / dimension) + k % dimension) * stride]);
  for (int k = 0; k < count; k++)
    tangent[(TERMS * (k / dimension) + k % dimension) * stride] += term->stiffening * sum / count;
}

void LawEvaluate(LawWalk *walk, Integral *integral, PetscInt element, int q, const AssumedStrain *assumed,
                 double *tangent)
{
  const FormTerm *term = walk->term;
  const size_t    rows = (size_t)TERMS * term->components;

  if (walk->u) Interpolate(walk, integral, q, assumed);
  integral->point.gradient = walk->gradient;
  walk->point.point = &integral->point;
  walk->point.tangent = tangent;
  if (term->law.states) {
    walk->point.state = StateAt(term, element, q);
    memcpy(walk->point.new_state, walk->point.state, term->law.states * sizeof *term->state);
  }
  memset(walk->residual, 0, sizeof walk->residual);
  if (tangent) memset(tangent, 0, rows * rows * sizeof *tangent);
  term->law.f(&walk->point, term->law.context);
  if (tangent && term->stiffening > 0) Stiffen(term, tangent);
}

PetscErrorCode TermCreateState(FormTerm *term)
{
  Integral integral;

  PetscFunctionBegin;
  if (!term->law.states) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IntegralCreate(term->mesh, term->group, FOR_STIFFNESS, &integral));
  PetscCall(PetscCalloc1(integral.elements + 1, &term->first_point));
  for (PetscInt e = 0; e < integral.elements; e++) {
    PetscCall(IntegralEnter(&integral, e));
    term->first_point[e + 1] = term->first_point[e] + integral.table->rule.points;
  }
  PetscCall(PetscCalloc1(term->first_point[integral.elements] * term->law.states + 1, &term->state));
  PetscCall(IntegralDestroy(&integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds what the law has given at point q, times the point's weight, to the element's owned nodes. */
static void AddPoint(LawWalk *walk, const Integral *integral, int q, const AssumedStrain *assumed, double *residual)
{
  const Cell  *cell = &integral->cell;
  const int    components = walk->term->components;
  const bool   has_gradient = IntegralHasGradient(integral);
  const double weight = integral->point.measure;
  double       flux[9];

  for (int k = 0; assumed && k < 9; k++) flux[k] = walk->residual[TERMS * (k / 3) + k % 3];
  for (int c = 0; c < components; c++) {
    const double *given = walk->residual + TERMS * c;
    DenseQuad     pulled_back = {0, 0, 0, given[VALUE]};

    for (int r = 0; has_gradient && r < integral->dimension; r++)
      for (int d = 0; d < integral->mesh->info.dimension; d++) pulled_back[r] += integral->inverse.at[r][d] * given[d];
    for (int a = 0; a < cell->nodes; a++) {
      const DenseQuad part = pulled_back * integral->table->function[q][a];
      const double    force = part[0] + part[1] + part[2] + part[3] +
                           (assumed ? AssumedStrainWork(assumed, q, components, flux, ASSUMED_NODES * c + a) : 0);

      if (cell->node[a] >= integral->mesh->info.owned_nodes) continue;
      residual[(size_t)cell->node[a] * components + c] += weight * force;
      walk->gross.sum += fabs(weight * force);
      walk->gross.count += q == 0;
    }
  }
}

/* Calls the law at every point. Adds to `residual` if that is not NULL, and otherwise commits the new state. */
static PetscErrorCode Sweep(FormTerm *term, const double *u, double *residual)
{
  Integral integral;
  LawWalk  walk;

  PetscFunctionBegin;
  PetscCall(IntegralCreate(term->mesh, term->group, FOR_STIFFNESS, &integral));
  integral.along_sides = term->law.along_sides;
  PetscCall(LawWalkCreate(term, u, &walk));
  for (PetscInt e = 0; e < integral.elements; e++) {
    AssumedStrain own;

    PetscCall(IntegralEnter(&integral, e));
    const AssumedStrain *assumed = AssumedStrainFind(&integral, term->components, &own) ? &own : NULL;
    for (int q = 0; q < integral.table->rule.points; q++) {
      (void)IntegralVisit(&integral, q);
      LawEvaluate(&walk, &integral, e, q, assumed, NULL);
      if (residual) AddPoint(&walk, &integral, q, assumed, residual);
      else if (term->law.states) PetscCall(PetscArraycpy(StateAt(term, e, q), walk.point.new_state, term->law.states));
    }
  }
  term->gross = walk.gross;
  PetscCall(LawWalkDestroy(&walk));
  PetscCall(IntegralDestroy(&integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermAddResidual(FormTerm *term, const double *u, double *residual)
{
  return (term->type ? term->type->add_residual : Sweep)(term, u, residual);
}

PetscErrorCode TermVisitState(FormTerm *term, const double *u, CofemLawFunction *f, void *context)
{
  FormTerm visitor = *term;

  visitor.law.f = f;
  visitor.law.context = context;
  return Sweep(&visitor, u, NULL);
}
