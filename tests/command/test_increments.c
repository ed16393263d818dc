/* The driver of increments, with a solver that converges only in small ones. */
#include "../check.h"
#include "analysis/increments.h"

typedef struct {
  double largest, limit; /* it fails in a larger increment, and beyond this time */
  double accurate;       /* the size whose error is just allowed, or 0 */
  double time, longest;
  int    attempts, outputs, nominal;
  double output_time[8];
} Mock;

static PetscErrorCode Solve(void *context, Increment *increment)
{
  Mock        *mock = context;
  const double size = increment->end - increment->start;

  CHECK(increment->start == mock->time && size > 0 && ++mock->attempts < 200);
  increment->failed = size > mock->largest || increment->end > mock->limit;
  if (mock->accurate > 0) increment->error = pow(size / mock->accurate, 3);
  return PETSC_SUCCESS;
}

static PetscErrorCode Accept(void *context, const Milestone *milestone, PETSC_UNUSED bool *stop)
{
  Mock *mock = context;

  mock->time = milestone->end;
  mock->longest = fmax(mock->longest, milestone->size);
  mock->nominal += milestone->nominal;
  return PETSC_SUCCESS;
}

static PetscErrorCode Output(void *context, double time)
{
  Mock *mock = context;

  CHECK(time == mock->time && mock->outputs < 8);
  mock->output_time[mock->outputs++] = time;
  return PETSC_SUCCESS;
}

static PetscErrorCode Run(Mock *mock, const Stepping *stepping)
{
  return IncrementsRun(stepping, 1, (IncrementActions){mock, Solve, Accept, Output, false});
}

int main(int count, char **words)
{
  const double   times[] = {0.1, 0.7, 1}, of_calculix[] = {0.1, 0.2, 0.35, 0.575, 0.9125, 1};
  const Stepping listed = {.times = 3, .time = times}, growing = {.first = 0.1, .largest = 1, .every = 1};
  Mock easy = {.largest = 1, .limit = 1}, hard = {.largest = 0.12, .limit = 1}, limited = {.largest = 1, .limit = 0.4};
  Mock exacting = {.largest = 1, .limit = 1, .accurate = 0.03};

  OK(PetscInitialize(&count, &words, NULL, NULL));
  OK(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  OK(Run(&easy, NULL));
  CHECK(easy.attempts == 1 && easy.outputs == 1);
  OK(Run(&hard, &listed));
  for (int k = 0; k < 3; k++) CHECK(hard.output_time[k] == times[k]);
  CHECK(Run(&limited, &listed) == PETSC_ERR_NOT_CONVERGED);
  CHECK(limited.outputs == 1 && limited.time > 0.399);
  OK(Run(&exacting, &growing));
  CHECK(exacting.nominal == 6 && exacting.longest <= 0.03 && exacting.longest > 0.013);
  for (int k = 0; k < 6; k++) CHECK(fabs(exacting.output_time[k] - of_calculix[k]) < 1e-12);
  OK(PetscPopErrorHandler());
  OK(PetscFinalize());
  return 0;
}
