/* Prescribed displacements, temperatures and velocities. */
#include "analysis/joints.h"
#include "analysis/timeline.h"

/* Two values for one node agree if they differ by less than this fraction of the largest prescribed value. Formulas
 * that meet at an edge differ by round-off. */
static const double agreement = 1e-9;

/* Where a lid or an inlet meets a wall, the wall must not leak. */
static bool ZeroPrevails(const Problem *problem)
{
  return problem->step->physics == PHYSICS_FLOW;
}

static double Prescribed(const Problem *problem, int s, PetscInt node, int c)
{
  return FormulaEvaluate(problem->step->support[s].value.component[c], &problem->mesh->coordinates[3 * (size_t)node]);
}

static void PrescribeGroup(const Problem *problem, int s, int c, double *largest)
{
  const CofemGroupInfo *group = problem->support_group[s].info;

  for (PetscInt i = 0; i < group->nodes; i++) {
    const size_t k = (size_t)problem->components * group->node[i] + c;

    if (problem->held[k] && ZeroPrevails(problem) && Prescribed(problem, s, group->node[i], c) == 0) problem->u[k] = 0;
    if (problem->held[k]) continue;
    problem->held[k] = true;
    problem->held_by[k] = s + 1;
    problem->u[k] = Prescribed(problem, s, group->node[i], c);
    *largest = fmax(*largest, fabs(problem->u[k]));
  }
}

static PetscErrorCode CheckAgreement(const Problem *problem, int s, int c, double tolerance)
{
  static const char *const names[PHYSICS_COUNT][3] = {
      [PHYSICS_SOLID] = {"displacements along x", "displacements along y", "displacements along z"},
      [PHYSICS_HEAT] = {"temperatures"},
      [PHYSICS_FLOW] = {"velocities along x", "velocities along y", "velocities along z"}};
  const CofemGroupInfo *group = problem->support_group[s].info;
  const Support        *support = problem->step->support;
  int64_t               id = 0;
  int                   first = s;
  double                value = 0, earlier = 0;
  bool                  in_time = true; /* they agree at all times */

  PetscFunctionBegin;
  for (PetscInt i = 0; i < group->nodes && fabs(value - earlier) <= tolerance && in_time; i++) {
    const size_t k = (size_t)problem->components * group->node[i] + c;

    if (problem->held_by[k] == s + 1 || (ZeroPrevails(problem) && problem->u[k] == 0)) continue;
    id = problem->mesh->node_id[group->node[i]];
    first = problem->held_by[k] - 1;
    earlier = problem->u[k];
    value = Prescribed(problem, s, group->node[i], c);
    in_time = fabs(value) <= tolerance || AmplitudesAreSame(support[first].amplitude, support[s].amplitude);
  }
  PetscCall(FormulaSetCheck(&problem->model->formulas));
  PetscCall(RefuseIfAny(fabs(value - earlier) > tolerance, FormulaPlace(support[s].value.component[c]),
                        "conflicting %s at node %" PRId64 ": '%s' gives %.12g and '%s' gives %.12g",
                        names[problem->step->physics][c], id, support[first].name.text, earlier, support[s].name.text,
                        value));
  PetscCall(RefuseIfAny(!in_time, FormulaPlace(support[s].value.component[c]),
                        "conflicting %s at node %" PRId64 ": '%s' and '%s' have different amplitudes",
                        names[problem->step->physics][c], id, support[first].name.text, support[s].name.text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrescribeGroups(const Problem *problem)
{
  const Step *step = problem->step;
  double      largest = 0;

  PetscFunctionBegin;
  for (int s = 0; s < step->supports; s++) {
    PetscCall(VectorCheck(&step->support[s].value, step->physics == PHYSICS_FLOW ? "velocity" : "displacement",
                          problem->mesh->dimension));
    for (int c = 0; c < problem->components; c++)
      if (step->support[s].value.component[c]) PrescribeGroup(problem, s, c, &largest);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, problem->mesh->comm));
  for (int s = 0; s < step->supports; s++)
    for (int c = 0; c < problem->components; c++)
      if (step->support[s].value.component[c]) PetscCall(CheckAgreement(problem, s, c, agreement * largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solid step may have changed the temperatures since the last heat step. */
static double FrozenValue(const Problem *problem, size_t k)
{
  const double *last = problem->domain->history[problem->step->physics].solution;

  if (problem->step->physics == PHYSICS_HEAT && k < problem->local) return problem->domain->temperature[k];
  return last ? last[k] : 0;
}

PetscErrorCode ProblemSetSupports(const Problem *problem)
{
  const Step *step = problem->step;

  PetscFunctionBegin;
  PetscCall(PrescribeGroups(problem));
  JointsHold(problem);
  for (const Support *support = step->support; support < step->support + step->supports; support++)
    for (size_t i = 0; i < support->nodes; i++) {
      const ptrdiff_t k = ProblemFindUnknown(problem, support->node[i].at);

      if (k < 0) continue;
      problem->held[k] = true;
      problem->u[k] = support->node[i].frozen ? FrozenValue(problem, (size_t)k) : support->node[i].at.value;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}
