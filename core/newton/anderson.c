/* Anderson's acceleration. The tangent is symmetric, so it lacks a part of the derivative of follower loads and
 * friction, and it lacks the curvature of contact surfaces and equations. Where that slows Newton's method to a linear
 * rate, this recovers the rest from the last steps, as GMRES would. */
#include "newton/newton.h"

/* Steps that hardly differ, as those of a part that drifts away, would be extrapolated without end. */
static const double MOST_WEIGHT = 1e3;

/* Copies the iterate and the multipliers to an image, or back. Returns their length, also with no image. */
static size_t CopyImage(CofemNewton n, double *image, bool back)
{
  size_t length = n->length;

  if (image) memcpy(back ? n->u : image, back ? image : n->u, length * sizeof *image);
  EACH_CONTACT (n, term) {
    CofemContact c = term->object;

    for (size_t k = 0; image && k < MULTIPLIERS * (size_t)c->slaves; k++) {
      if (!back) image[length + k] = c->multiplier[k];
      else c->multiplier[k] = k % MULTIPLIERS == BOUND ? fmax(image[length + k], 0) : image[length + k];
    }
    length += MULTIPLIERS * (size_t)c->slaves;
  }
  return length;
}

/* The multiples of the newest step's differences from the others that leave least of it, by Cholesky's method. A
 * difference that adds nothing to the newer ones gets none. */
static PetscErrorCode FindWeights(CofemNewton n, double weight[ANDERSON_DEPTH + 1])
{
  const Anderson *a = &n->anderson;
  double          gram[ANDERSON_DEPTH + 1][ANDERSON_DEPTH + 1] = {{0}}, own[ANDERSON_DEPTH + 1];

  PetscFunctionBegin;
  for (size_t k = 0; k < n->form->op.unknowns; k++) {
    for (int i = 0; i < a->count; i++) own[i] = a->step[0][k] - (i ? a->step[i][k] : 0);
    for (int i = 1; i < a->count; i++)
      for (int j = 0; j < a->count; j++) gram[i][j] += own[i] * own[j];
  }
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, gram, PetscSqr(ANDERSON_DEPTH + 1), MPI_DOUBLE, MPI_SUM, n->form->mesh->info.comm));
  for (int i = 1; i < a->count; i++) own[i] = gram[i][i];
  for (int k = 1; k < a->count; k++) {
    if (!(gram[k][k] > 1e-8 * own[k])) gram[k][k] = INFINITY;
    for (int i = 1; i < a->count; i++) {
      const double factor = i == k ? 0 : gram[i][k] / gram[k][k];

      for (int j = 0; j < a->count && factor != 0; j++) gram[i][j] -= factor * gram[k][j];
    }
  }
  for (int i = 1; i < a->count; i++) weight[i] = gram[i][0] / gram[i][i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AndersonRecord(CofemNewton n, bool mix, bool *mixed)
{
  Anderson    *a = &n->anderson;
  const int    last = PetscMin(a->count, ANDERSON_DEPTH);
  const size_t length = CopyImage(n, NULL, false);
  double      *step = a->step[last], *image = a->image[last], weight[ANDERSON_DEPTH + 1] = {0}, *sum;

  PetscFunctionBegin;
  if (!step) PetscCall(PetscMalloc2(n->form->op.unknowns + 1, &step, length + 1, &image));
  for (int i = last; i > 0; i--) a->step[i] = a->step[i - 1], a->image[i] = a->image[i - 1];
  a->step[0] = step, a->image[0] = image, a->count = last + 1;
  PetscCall(PetscArraycpy(step, n->step, n->form->op.unknowns));
  (void)CopyImage(n, image, false);
  *mixed = mix && a->count > 1;
  if (!mix) a->count = 1;
  if (!*mixed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindWeights(n, weight));
  for (int i = 1; i < a->count; i++) *mixed &= fabs(weight[i]) < MOST_WEIGHT;
  if (!*mixed) a->count = 1;
  if (!*mixed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(length + 1, &sum));
  for (size_t k = 0; k < length; k++) {
    sum[k] = image[k];
    for (int i = 1; i < a->count; i++) sum[k] -= weight[i] * (image[k] - a->image[i][k]);
  }
  (void)CopyImage(n, sum, true);
  PetscCall(PetscFree(sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AndersonDestroy(Anderson *anderson)
{
  PetscFunctionBegin;
  for (int i = 0; i <= ANDERSON_DEPTH; i++) PetscCall(PetscFree2(anderson->step[i], anderson->image[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
