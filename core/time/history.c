/* What the last steps predict, and the error that a step's departure from that implies. */
#include "time/stepper.h"

/* The error is measured against at least these shares of the initial field's spread, and of its size. */
static const double LEAST_OF_SPREAD = 1e-3, LEAST_OF_SIZE = 1e-9;

/* By the polynomial through the accepted steps. The initial field is left out, as prescribed values may jump from it.
 */
static void FindWeights(CofemStepper s, double step, double weight[REMEMBERED])
{
  const double before[REMEMBERED] = {step, step + s->step[0], step + s->step[0] + s->step[1]};
  const int    points = PetscClipInterval(s->accepted, 1, REMEMBERED);

  for (int i = 0; i < REMEMBERED; i++) {
    weight[i] = i < points;
    for (int j = 0; i < points && j < points; j++)
      if (j != i) weight[i] *= before[j] / (before[j] - before[i]);
  }
}

void HistoryPredict(CofemStepper s, double step, double *x)
{
  double w[REMEMBERED];

  FindWeights(s, step, w);
  for (size_t i = 0; i < s->length; i++) x[i] = w[0] * s->x[0][i] + w[1] * s->x[1][i] + w[2] * s->x[2][i];
}

/* Diffusion is judged by its worst node. A wave's front is always poorly resolved somewhere, so motion is judged by the
 * root of the mean square. */
typedef struct {
  double largest, squares;
} Norm;

static inline void NormAdd(Norm *norm, double value)
{
  norm->largest = PetscMax(norm->largest, fabs(value));
  norm->squares += value * value;
}

static PetscErrorCode NormsFinish(CofemStepper s, const Norm norm[2], double value[2])
{
  const CofemMeshInfo *mesh = &s->solver->form->mesh->info;
  const bool           mean = s->settings.scheme == COFEM_HHT;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) value[k] = mean ? norm[k].squares / (double)mesh->global_nodes : norm[k].largest;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, value, 2, MPI_DOUBLE, mean ? MPI_SUM : MPI_MAX, mesh->comm));
  for (int k = 0; mean && k < 2; k++) value[k] = sqrt(value[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HistoryStart(CofemStepper s)
{
  CofemForm form = s->solver->form;
  Norm      norm[2] = {0};
  double    mean = 0, value[2];

  PetscFunctionBegin;
  for (size_t i = 0; i < form->op.unknowns; i++) mean += s->origin[i] + s->initial[i];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &mean, 1, MPI_DOUBLE, MPI_SUM, form->mesh->info.comm));
  mean /= (double)form->mesh->info.global_nodes * form->components;
  for (size_t i = 0; i < form->op.unknowns; i++) {
    NormAdd(&norm[0], s->origin[i] + s->initial[i] - mean);
    NormAdd(&norm[1], s->origin[i] + s->initial[i]);
  }
  PetscCall(NormsFinish(s, norm, value));
  /* With constraints the solves are only as accurate as the whole field. */
  s->largest_change =
      LEAST_OF_SPREAD * value[s->solver->constraints.has_members && !s->newton] + LEAST_OF_SIZE * value[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The departure from the prediction gives the third derivative. A step's error is that times the cube of its length,
 * times the scheme's constant. */
PetscErrorCode HistoryEstimateError(CofemStepper s, double *error)
{
  const double h = s->trial_step, constant = s->settings.scheme == COFEM_HHT ? 1. / 12 : 2. / 9;
  const bool  *held = s->solver->constraints.held;
  Norm         norm[2] = {0};
  double       w[REMEMBERED], value[2];

  PetscFunctionBegin;
  *error = 0;
  if (s->settings.scheme == COFEM_BACKWARD_EULER) PetscFunctionReturn(PETSC_SUCCESS);
  FindWeights(s, h, w);
  for (size_t i = 0; i < s->solver->form->op.unknowns; i++) {
    NormAdd(&norm[0], held[i] ? 0 : s->trial[i] - (w[0] * s->x[0][i] + w[1] * s->x[1][i] + w[2] * s->x[2][i]));
    NormAdd(&norm[1], s->trial[i] - s->initial[i]);
  }
  PetscCall(NormsFinish(s, norm, value));
  s->trial_change = fmax(s->largest_change, value[1]);
  if (s->accepted >= REMEMBERED && s->trial_change > 0)
    *error = 6 * constant * h * h / ((h + s->step[0]) * (h + s->step[0] + s->step[1])) * value[0] / s->trial_change;
  PetscFunctionReturn(PETSC_SUCCESS);
}
