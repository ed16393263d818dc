#include "fem/sampler.h"
#include "fem/assumed_strain.h"

PetscErrorCode SamplerCreate(int components, const double *field, int width, CofemPointFunction *f, void *context,
                             Sampler *sampler)
{
  PetscFunctionBegin;
  *sampler = (Sampler){components, field, f, context, .stride = (width + 3) / 4 * 4};
  PetscCall(PetscCalloc2(3 * components, &sampler->gradient, QUADRATURE_MAX_POINTS * sampler->stride, &sampler->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerDestroy(Sampler *sampler)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(sampler->gradient, sampler->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It takes differences from the first node, since a large offset would add its rounding to each term. */
static inline void Differentiate(const Sampler *sampler, const Cell *cell, const DenseQuad *function,
                                 const Jacobian *inverse)
{
  for (int c = 0; c < sampler->components; c++) {
    const double first = sampler->field[(size_t)cell->node[0] * sampler->components + c];
    DenseQuad    along = {0};

    for (int i = 1; i < cell->nodes; i++)
      along += (sampler->field[(size_t)cell->node[i] * sampler->components + c] - first) * function[i];
    for (int d = 0; d < 3; d++)
      sampler->gradient[3 * c + d] =
          along[0] * inverse->at[0][d] + along[1] * inverse->at[1][d] + along[2] * inverse->at[2][d];
  }
}

VECTORIZED static void Evaluate(Sampler *sampler, Integral *integral)
{
  AssumedStrain assumed;
  const bool    modified = AssumedStrainFind(integral, sampler->components, &assumed);

  integral->point.gradient = sampler->gradient;
  for (int q = 0; q < integral->table->rule.points; q++) {
    sampler->measure[q] = IntegralVisit(integral, q);
    Differentiate(sampler, &integral->cell, integral->table->function[q], &integral->inverse);
    if (modified) AssumedStrainCorrect(&assumed, integral, q, sampler->field, sampler->gradient);
    sampler->f(&integral->point, sampler->value + q * sampler->stride, sampler->context);
  }
}

/* A VECTORIZED function must be static, or the library would export it. */
void SamplerEvaluate(Sampler *sampler, Integral *integral)
{
  Evaluate(sampler, integral);
}
