#include "analysis/subdivision.h"

/* As Formulas, without the constant ones. */
typedef struct {
  const Domain *domain;
  int           count;
  Formula      *item[3], *factor;
  double        offset;
} Varying;

/* A CofemRangeFunction. A vector's components are added with unrelated weights, so that their features do not cancel.
 * In an axisymmetric cell, the integrand is the formula times the radius. */
static bool Range(PetscInt cell, int points, const double *x, double range[2], void *context)
{
  static const double weight[] = {1, 0.7913, 0.6271};
  const Varying      *varying = context;
  Interval            all = {-varying->offset, -varying->offset}, one, radius = {x[0], x[0]};
  bool                rough = false;

  for (int k = 0; k < PetscMin(varying->count, 3); k++) {
    rough |= FormulaBound(varying->item[k], points, x, &one);
    all = (Interval){all.lower + weight[k] * one.lower, all.upper + weight[k] * one.upper};
  }
  if (varying->factor) {
    rough |= FormulaBound(varying->factor, points, x, &one);
    all = IntervalMultiply(all, one);
  }
  if (varying->domain->ring && PlaneAt(varying->domain, &(CofemPoint){.cell = cell}) == PLANE_AXISYMMETRIC) {
    for (int k = 1; k < points; k++) radius = IntervalHull(radius, (Interval){x[3 * k], x[3 * k]});
    all = IntervalMultiply(all, radius);
  }
  range[0] = all.lower;
  range[1] = all.upper;
  return rough;
}

PetscErrorCode SubdivisionCreate(const Problem *problem, PetscInt group, Formulas formulas, Subdivision *subdivision)
{
  Varying varying = {.domain = problem->domain, .factor = formulas.factor, .offset = formulas.offset};
  bool    resolved;

  PetscFunctionBegin;
  *subdivision = (Subdivision){.group = group};
  for (int k = 0; k < 3; k++)
    if (formulas.item[k] && !FormulaIsConstant(formulas.item[k]) && !FormulaIsTabulated(formulas.item[k]))
      varying.item[varying.count++] = formulas.item[k];
  if (!varying.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CofemMeshSubdivide(problem->model->mesh, group, Range, &varying, formulas.least_size, &subdivision->group,
                               &resolved));
  subdivision->added = subdivision->group != group;
  REQUIRE(resolved, FormulaPlace(varying.item[0]),
          "the mesh does not resolve the formula '%.200s'%s, which is singular or varies on a scale far below the "
          "cells'; mesh finer there, or widen its features",
          FormulaText(varying.item[0]), varying.count > 1 ? " or one beside it" : "");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubdivisionDestroy(const Problem *problem, Subdivision *subdivision)
{
  PetscFunctionBegin;
  if (subdivision->added) PetscCall(CofemMeshRemoveGroup(problem->model->mesh, subdivision->group));
  subdivision->added = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemIntegrateFormulas(const Problem *problem, PetscInt group, Formulas formulas,
                                        CofemPointFunction *f, void *context, double *field)
{
  Subdivision subdivision;

  PetscFunctionBegin;
  PetscCall(SubdivisionCreate(problem, group, formulas, &subdivision));
  PetscCall(ProblemIntegrate(problem, subdivision.group, f, context, field));
  PetscCall(SubdivisionDestroy(problem, &subdivision));
  PetscFunctionReturn(PETSC_SUCCESS);
}
