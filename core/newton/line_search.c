/* Looks along a step for where the residual does little work, which needs no energy and no scale of the unknowns. */
#include "newton/newton.h"

/* A point will do where that work is at most this share of its first size. */
static const double ENOUGH = 0.7;
enum { MOST_EVALUATIONS = 8 };

typedef struct {
  double share, slope;
} Point;

static PetscErrorCode Visit(CofemNewton n, double share, bool likely, Point *point)
{
  PetscFunctionBegin;
  point->share = share;
  for (size_t k = 0; k < n->length; k++) n->trial[k] = n->u[k] + share * n->step[k];
  PetscCall(NewtonEvaluate(n, n->trial, likely));
  PetscCall(NewtonWork(n, n->residual, n->step, &point->slope));
  PetscCall(PetscInfo(NULL, "at %g of the step the slope is %g\n", share, point->slope));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double ContactSlope(CofemNewton n, double first, double share)
{
  double slope = (1 - share) * first;

  EACH_CONTACT (n, term) slope += ContactExcess(term->object, share);
  return slope;
}

/* Contact is the sharpest turn along a step, and costs next to nothing to evaluate. So it is searched first, with the
 * tangent for all else. */
static double SearchContact(CofemNewton n, double first)
{
  double low = 0, high = 1;

  EACH_CONTACT (n, term) high = fmin(high, n->loose ? ContactLimitSliding(term->object) : 1);
  if (!n->has_contact || ContactSlope(n, first, high) <= -ENOUGH * first) return high;
  for (int halving = 0; halving < 60; halving++) {
    const double middle = (low + high) / 2, slope = ContactSlope(n, first, middle);

    if (slope <= -0.9 * ENOUGH * first && slope >= -0.6 * ENOUGH * first) return middle;
    *(slope > -0.6 * ENOUGH * first ? &high : &low) = middle;
  }
  return high;
}

/* What the tangent has not foreseen grows with the cube of the share if it comes from rotations. */
static bool IsOfRotation(double first, Point far, Point half)
{
  return far.slope - (1 - far.share) * first > 5 * (half.slope - (1 - half.share) * first) &&
         half.slope > (1 - half.share) * first;
}

PetscErrorCode NewtonSearchLine(CofemNewton n, LineSearch *search)
{
  Point low = {0, 0}, high, point;
  int   evaluations = 1;

  PetscFunctionBegin;
  PetscCall(NewtonWork(n, n->residual, n->step, &low.slope));
  const double first = low.slope;
  const bool   shortens = search->descends && first < 0;

  search->overshot = false;
  PetscCall(Visit(n, shortens ? SearchContact(n, first) : 1, true, &high));
  for (; shortens && !isfinite(high.slope) && evaluations < MOST_EVALUATIONS; evaluations++)
    PetscCall(Visit(n, high.share / 3, false, &high));
  search->share = isfinite(high.slope) ? high.share : 0;
  if (!shortens || !(high.slope > -ENOUGH * first)) PetscFunctionReturn(PETSC_SUCCESS);
  for (bool halves = search->bold; evaluations < MOST_EVALUATIONS; evaluations++, halves = false) {
    const double fraction = halves ? 0.5 : PetscClipInterval(low.slope / (low.slope - high.slope), 0.15, 0.85);

    PetscCall(Visit(n, low.share + fraction * (high.share - low.share), false, &point));
    search->overshot = halves && IsOfRotation(first, high, point);
    if (search->overshot) PetscFunctionReturn(Visit(n, high.share, true, &high));
    search->share = isfinite(point.slope) ? point.share : 0;
    if (!(fabs(point.slope) > -ENOUGH * first)) break;
    *(point.slope > 0 ? &high : &low) = point;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
