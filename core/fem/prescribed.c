/* Values and forces of the members' unknowns, on their way between a solver's fields and the system. Arrays over those
 * unknowns are kept the same on all ranks that have a member. */
#include "fem/lumps.h"

/* Prescribed values and loads are often given to 7 digits. */
static const double AGREEMENT = 1e-6;

static PetscInt Unknowns(const Constraints *c)
{
  return c->members * c->components;
}

static PetscInt FirstExtra(const Constraints *c)
{
  return c->mesh_members * c->components;
}

static const Member *MemberOf(const Constraints *c, PetscInt unknown)
{
  return &c->member[unknown / c->components];
}

static PetscErrorCode SumOverRanks(const Constraints *c, double *value)
{
  return RendezvousReduce(&c->copies, c->components, MPI_DOUBLE, MPI_SUM, value);
}

/* Whether an owned unknown has a support. */
static bool IsHeld(const Constraints *c, PetscInt unknown)
{
  return c->held[ConstraintsLocal(c, unknown)];
}

static double Sum(Row row, const double *value)
{
  double sum = 0;

  for (PetscInt k = 0; k < row.length; k++) sum += row.term[k].coefficient * value[row.term[k].unknown];
  return sum;
}

/* Gives `total` the forces on the owned unknowns, plus what the dependent ones pass on along their rows. */
static PetscErrorCode PassOn(const Constraints *c, const Row *row, const double *force, double *total)
{
  PetscFunctionBegin;
  PetscCall(PetscArrayzero(total, Unknowns(c)));
  for (PetscInt j = 0; j < Unknowns(c); j++) {
    if (!ConstraintsOwns(c, j)) continue;
    total[j] += force[j];
    for (PetscInt k = 0; k < row[j].length; k++) total[row[j].term[k].unknown] += row[j].term[k].coefficient * force[j];
  }
  PetscCall(SumOverRanks(c, total));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns the term that contributes most if the condition is violated, and NULL if it holds. */
static const Term *FindViolation(Row row, const double *value, double largest)
{
  const Term *most = row.term;
  double      allowed = 0;

  for (const Term *t = row.term; t < row.term + row.length; t++) {
    allowed += fabs(t->coefficient) * (AGREEMENT * fabs(value[t->unknown]) + 1e-12 * largest);
    if (fabs(t->coefficient * value[t->unknown]) > fabs(most->coefficient * value[most->unknown])) most = t;
  }
  return fabs(Sum(row, value)) > allowed ? most : NULL;
}

/* Refuses the first equation that the prescribed values contradict. `value` is zero but at held unknowns. */
static PetscErrorCode CheckConditions(const Constraints *c, const double *value)
{
  const Term *culprit = NULL;
  int64_t     mine = INT64_MAX, first;
  double      largest = 0;
  Fault       fault = {0};

  PetscFunctionBegin;
  for (PetscInt j = 0; j < Unknowns(c); j++) largest = PetscMax(largest, fabs(value[j]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, c->mesh->info.comm));
  for (PetscInt k = 0; k < c->conditions && !culprit; k++)
    if ((culprit = FindViolation(c->condition[k].row, value, largest))) mine = c->condition[k].equation;
  PetscCallMPI(MPI_Allreduce(&mine, &first, 1, MPI_INT64_T, MPI_MIN, c->mesh->info.comm));
  if (culprit && mine == first)
    FaultSet(&fault,
             "the value prescribed at node %" PRId64 " contradicts those that equations tie it to; "
             "prescribe only one of them",
             MemberOf(c, culprit->unknown)->id);
  PetscCall(FaultShare(c->mesh->info.comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Refuses loads on extra nodes that do work on an idle motion. */
static PetscErrorCode CheckIdleLoads(const Constraints *c, const double *load)
{
  const double agreement = fmax(AGREEMENT, 10 * c->idle_error);
  double      *net, *gross;
  Fault        fault = {0};

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(Unknowns(c) + 1, &net, Unknowns(c) + 1, &gross));
  PetscCall(PassOn(c, c->idle_row, load, net));
  for (PetscInt j = FirstExtra(c); j < Unknowns(c); j++)
    for (PetscInt k = 0; k < c->idle_row[j].length; k++) gross[c->idle_row[j].term[k].unknown] += fabs(load[j]);
  PetscCall(SumOverRanks(c, gross));
  for (PetscInt j = FirstExtra(c); j < Unknowns(c); j++)
    if (ConstraintsOwns(c, j) && c->fixed[j] && !IsHeld(c, j) && !(fabs(net[j]) <= agreement * gross[j]))
      FaultSet(&fault,
               "nothing resists the load at node %" PRId64 ": it can move in direction %d without moving any element",
               MemberOf(c, j)->id, (int)(j % c->components) + 1);
  PetscCall(PetscFree2(net, gross));
  PetscCall(FaultShare(c->mesh->info.comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool HasLongRow(const Constraints *c, PetscInt j)
{
  return j < FirstExtra(c) && c->row[j].length > SHORT_ROW && ConstraintsOwns(c, j);
}

static PetscErrorCode DotOverRanks(const Constraints *c, const double *a, const double *b, double *dot)
{
  PetscFunctionBegin;
  *dot = 0;
  for (PetscInt j = 0; j < Unknowns(c); j++)
    if (ConstraintsOwns(c, j)) *dot += a[j] * b[j];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dot, 1, MPI_DOUBLE, MPI_SUM, c->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives `spread` the product R' p, where R is the free part of the long rows. */
static PetscErrorCode SpreadOverRows(const Constraints *c, const double *p, double *spread)
{
  PetscFunctionBegin;
  PetscCall(PassOn(c, c->row, p, spread));
  for (PetscInt j = 0; j < Unknowns(c); j++)
    if (!ConstraintsIsFree(c, j)) spread[j] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A prescribed mean of n nodes would put n times its value on the dependent one. The first residual, against which the
 * tolerance counts, would grow alike. So the free unknowns of long rows get the first guess g that makes them and the
 * dependent ones least. With the rows' prescribed sums h, that is g = -R' s, where (I + R R') s = h. A few conjugate
 * gradients find it, and one step if the rows share no unknown. */
static PetscErrorCode GuessLongRows(const Constraints *c, const double *prescribed, double *guess)
{
  const PetscInt n = Unknowns(c);
  const int      most_steps = 20;
  double        *r, *z, *p, *q, *spread, *weight, first = 0, last = 0, rho = 0, curvature = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc6(n + 1, &r, n, &z, n, &p, n, &q, n, &spread, n, &weight));
  for (PetscInt j = 0; j < n; j++) {
    double squares = 1;

    if (!HasLongRow(c, j)) continue;
    for (const Term *t = c->row[j].term; t < c->row[j].term + c->row[j].length; t++)
      if (!c->fixed[t->unknown]) squares += PetscSqr(t->coefficient);
    weight[j] = 1 / squares;
    r[j] = Sum(c->row[j], prescribed);
  }
  for (int step = 0; step < most_steps; step++, last = rho) {
    for (PetscInt j = 0; j < n; j++) z[j] = weight[j] * r[j];
    PetscCall(DotOverRanks(c, r, z, &rho));
    if (step == 0) first = rho;
    if (!(rho > 1e-12 * first)) break;
    for (PetscInt j = 0; j < n; j++) p[j] = z[j] + (step ? rho / last * p[j] : 0);
    PetscCall(SpreadOverRows(c, p, spread));
    for (PetscInt j = 0; j < n; j++) q[j] = HasLongRow(c, j) ? p[j] + Sum(c->row[j], spread) : 0;
    PetscCall(DotOverRanks(c, p, q, &curvature));
    for (PetscInt j = 0; j < n; j++) {
      r[j] -= rho / curvature * q[j];
      if (ConstraintsInSystem(c, j) >= 0) guess[ConstraintsInSystem(c, j)] -= rho / curvature * spread[j];
    }
  }
  PetscCall(PetscFree6(r, z, p, q, spread, weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `work` is four arrays over the members' unknowns, and starts as zero. */
static PetscErrorCode Prescribe(const Constraints *c, const double *load, const double *u, double *b, double *x,
                                double *guess, double *work)
{
  double *given = work, *prescribed = given + Unknowns(c), *force = prescribed + Unknowns(c),
         *total = force + Unknowns(c);

  PetscFunctionBegin;
  for (PetscInt j = 0; j < Unknowns(c); j++) {
    if (!ConstraintsOwns(c, j)) continue;
    if (IsHeld(c, j) || !c->fixed[j]) given[j] = u[ConstraintsLocal(c, j)] * MemberOf(c, j)->scale;
    if (j >= FirstExtra(c)) force[j] = load[ConstraintsLocal(c, j)] / MemberOf(c, j)->scale;
  }
  PetscCall(SumOverRanks(c, given));
  for (PetscInt j = 0; j < Unknowns(c); j++) prescribed[j] = c->fixed[j] ? given[j] : 0;
  if (!c->lenient) PetscCall(CheckConditions(c, prescribed));
  PetscCall(CheckIdleLoads(c, force));
  for (PetscInt j = FirstExtra(c); j < Unknowns(c); j++)
    if (ConstraintsHasLump(c, j))
      force[j] -= LumpsWeight(c->lumps, c->lumps->form, ConstraintsExtra(c, j)) / PetscSqr(MemberOf(c, j)->scale) *
                  Sum(c->row[j], prescribed);
  PetscCall(PassOn(c, c->row, force, total));
  PetscCall(GuessLongRows(c, prescribed, guess));
  for (PetscInt j = 0; j < Unknowns(c); j++) {
    const PetscInt k = ConstraintsInSystem(c, j);

    if (k < 0) continue;
    b[k] += total[j];
    if (ConstraintsIsFree(c, j)) x[k] = given[j] - guess[k]; /* in case u is the user's first guess */
    else x[k] = prescribed[j] + (j < FirstExtra(c) ? Sum(c->row[j], prescribed) : 0);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsPrescribe(const Constraints *c, const double *load, const double *u, double *b, double *x,
                                    double *guess)
{
  double *work;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(4 * (size_t)Unknowns(c) + 1, &work));
  const PetscErrorCode error = Prescribe(c, load, u, b, x, guess, work);
  PetscCall(PetscFree(work));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsRecover(const Constraints *c, const double *x, double *u)
{
  double *value, *result;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(Unknowns(c) + 1, &value, Unknowns(c), &result));
  for (PetscInt j = 0; j < Unknowns(c); j++)
    if (ConstraintsInSystem(c, j) >= 0 && (j < FirstExtra(c) || ConstraintsIsFree(c, j)))
      value[j] = x[ConstraintsInSystem(c, j)];
    else if (ConstraintsOwns(c, j) && IsHeld(c, j)) value[j] = u[ConstraintsLocal(c, j)] * MemberOf(c, j)->scale;
  PetscCall(SumOverRanks(c, value));
  for (PetscInt j = FirstExtra(c); j < Unknowns(c); j++) {
    if (!ConstraintsOwns(c, j)) continue;
    if (IsHeld(c, j)) result[j] = u[ConstraintsLocal(c, j)];
    else result[j] = (c->dependent[j] ? Sum(c->row[j], value) : value[j]) / MemberOf(c, j)->scale;
  }
  PetscCall(SumOverRanks(c, result));
  for (PetscInt j = FirstExtra(c); j < Unknowns(c); j++)
    if (ConstraintsLocal(c, j) >= 0) u[ConstraintsLocal(c, j)] = result[j];
  PetscCall(PetscFree2(value, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintsReact(const Constraints *c, double *force)
{
  double *own, *total;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(Unknowns(c) + 1, &own, Unknowns(c) + 1, &total));
  for (PetscInt j = 0; j < Unknowns(c); j++)
    if (ConstraintsOwns(c, j)) own[j] = force[ConstraintsLocal(c, j)] / MemberOf(c, j)->scale;
  if (c->has_members) PetscCall(PassOn(c, c->row, own, total));
  for (PetscInt j = 0; j < Unknowns(c); j++)
    if (ConstraintsLocal(c, j) >= 0) force[ConstraintsLocal(c, j)] = total[j] * MemberOf(c, j)->scale;
  PetscCall(PetscFree2(own, total));
  for (size_t k = 0; k < ConstraintsFieldLength(c); k++)
    if (!c->held[k]) force[k] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
