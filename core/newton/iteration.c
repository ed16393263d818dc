/* Newton's method on one increment: when to go on, how well to solve, and when to give up. */
#include "newton/newton.h"

#include "solid/cell.h"

#include <float.h>

/* A solve's relative tolerance lies in this range. Prescribed values give a first residual far above the true forces.
 */
static const double LOOSEST = 2e-2, TIGHTEST = 1e-4;
/* Where the tangent may be all but singular, a solve's error can lead far off a symmetric path. After a deep
 * overlap, a small share of the residual would still tear the cells apart. */
static const double CAREFUL = 1e-7;
/* Forces count as at least these shares of the largest so far, and of the increment's first imbalance. */
static const double LEAST_OF_EARLIER = 1e-4, LEAST_OF_FIRST = 1e-6;

/* The rounding of a displacement of more than this many times the model's size excuses no imbalance. */
static const double FARTHEST = 1e4;

/* Contact finds its nodes by trial, and so gets twice as many. */
enum { MOST_ITERATIONS = 40, PATIENCE = 7, MOST_OVERSHOOTS = 3, EASY_ITERATIONS = 6 };

/* A few nodes may keep changing between sticking and slipping. So from this iteration on, the tolerance of contact's
 * forces doubles with each, up to this factor. */
enum { LENIENT_FROM = 12, MOST_LENIENCY = 250 };

typedef struct {
  double least_force;
  double last_norm;       /* of the residual before the last step; 0 if that had prescribed values */
  double step, last_step; /* the sizes of the last two */
  bool   whole;           /* the last was all of Newton's own */
  double best;            /* norm of a residual */
  int    since_best, overshoots;
} Course;

static double ForceScale(CofemNewton n, const Course *course)
{
  return fmax(n->imbalance.force, course->least_force);
}

/* A pull that follows a free end takes away all that the tension adds to the stiffness of bending. Once the body
 * yields, next to none is left, and it drifts sideways by equal steps under an imbalance that only its mesh causes.
 * Mixing would throw it far off, so the drift ends the iteration if that imbalance is small. */
static bool DriftsPlastically(CofemNewton n)
{
  for (const FormTerm *term = n->form->terms; term && n->doubts_loads; term = term->next)
    if (term->type == &solid_term && ((CofemSolid)term->object)->remembers) return true;
  return false;
}

/* What the rounding of the displacement leaves of a force. It is all that a body without stress has. */
static double Rounding(CofemNewton n, double size)
{
  return 20 * DBL_EPSILON * n->stiffest * fmin(size, FARTHEST * n->extent);
}

/* Brings the pairing and the equations to n->u. */
static PetscErrorCode Follow(CofemNewton n, bool committed)
{
  PetscFunctionBegin;
  EACH_CONTACT (n, term) {
    ((CofemContact)term->object)->overdue = PetscMax(0, n->info.iterations - EASY_ITERATIONS);
    PetscCall(ContactFollow(term->object, n->u, committed));
    ContactRelease(term->object);
  }
  if (!n->equations.nonlinear) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EquationsLinearize(n, n->u));
  if (isfinite(n->equations.violation)) PetscCall(NewtonCreateSolver(n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(CofemNewton n)
{
  double work;

  PetscFunctionBegin;
  PetscCall(NewtonWork(n, n->residual, n->residual, &work));
  if (isfinite(work + n->equations.violation)) PetscCall(NewtonMeasure(n));
  else n->imbalance.norm = NAN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual has to be small, and so has the next step, as far as the last one and the residual's fall foretell it.
 * A displacement that returns to zero keeps the rounding of its way there, and a gap has that of the coordinates. */
static PetscErrorCode Judge(CofemNewton n, const Course *course)
{
  const double tolerance = n->settings.tolerance, residual = n->imbalance.largest;
  double       size, moved;

  PetscFunctionBegin;
  PetscCall(NewtonDistance(n, n->u, NULL, &size));
  PetscCall(NewtonDistance(n, n->u, n->accepted, &moved));
  const double force = ForceScale(n, course),
               rounding = Rounding(n, fmax(size, moved) + (n->has_contact ? n->extent : 0));
  const double next =
      course->last_norm > 0 ? course->step * fmin(1, n->imbalance.norm / course->last_norm) : course->step;
  const double scale = fmax(moved, 1e-3 * size);
  const double leniency =
      n->has_contact ? PetscClipInterval(ldexp(1, n->info.iterations - LENIENT_FROM), 1, MOST_LENIENCY) : 1;
  const bool settled = course->step <= sqrt(tolerance) * scale && next <= sqrt(leniency) * tolerance * scale;
  const bool drifts = DriftsPlastically(n) && fabs(course->step - course->last_step) < 0.05 * course->step &&
                      course->step < 0.01 * moved && residual <= 100 * tolerance * force;

  n->info.residual = residual > 0 ? residual / force : 0;
  n->info.converged = course->whole &&
                      (drifts || residual <= 1e-3 * tolerance * force ||
                       (settled && residual <= fmax(leniency * tolerance * force, rounding))) &&
                      n->equations.violation <= 1e-2 * tolerance * scale + 1e-13 * n->extent;
  EACH_CONTACT (n, term) n->info.converged &= !((CofemContact)term->object)->deferred;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After Eisenstat and Walker: about as well as the last step's linear model has held, and no better than is needed. */
static double ChooseTolerance(CofemNewton n, const Course *course, bool prescribed)
{
  const double needed = 0.2 * n->settings.tolerance * ForceScale(n, course) / n->imbalance.largest;

  if ((n->doubts_loads && !DriftsPlastically(n)) || n->info.indefinite) return CAREFUL;
  EACH_CONTACT (n, term)
    if (((CofemContact)term->object)->deferred) return CAREFUL;
  if (prescribed) return TIGHTEST;
  if (course->last_norm == 0) return LOOSEST;
  return PetscClipInterval(fmax(PetscSqr(n->imbalance.norm / course->last_norm), needed), TIGHTEST, LOOSEST);
}

static PetscErrorCode Prescribe(CofemNewton n, const double *target, bool *any)
{
  PetscFunctionBegin;
  *any = false;
  for (size_t k = 0; k < n->length; k++) {
    n->step[k] = k < n->given && n->held[k] ? target[k] - n->u[k] : 0;
    if (n->step[k] != 0 && fabs(n->step[k]) <= 1e-13 * fabs(target[k])) n->u[k] = target[k], n->step[k] = 0;
    *any |= n->step[k] != 0;
  }
  if (n->equations.nonlinear) n->step[n->given] = n->equations.lack;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, any, 1, MPI_C_BOOL, MPI_LOR, n->form->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GiveUp(CofemNewton n, const char *what, const double *field, bool free_only)
{
  char place[128] = "";

  PetscFunctionBegin;
  PetscCall(NewtonLocate(n, field, free_only, place, sizeof place));
  PetscCall(PetscSNPrintf(n->info.cause, sizeof n->info.cause, "%s %s", what, place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the trial as the iterate, with new multipliers. While the steps shrink only slowly, they are mixed. */
static PetscErrorCode Advance(CofemNewton n, Course *course, LineSearch search)
{
  PetscInt changed = 0;
  bool     mixed = false;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(n->u, n->trial, n->given));
  EACH_CONTACT (n, term) changed += ContactUpdate(term->object, search.share, n->settings.tolerance);
  course->last_step = course->step;
  PetscCall(NewtonDistance(n, n->step, NULL, &course->step));
  course->whole = search.share == 1;
  if (course->whole && !search.overshot && !n->stiffened && course->last_norm > 0 && !changed) {
    double moved;

    PetscCall(NewtonDistance(n, n->u, n->accepted, &moved));
    const bool slow = course->step > (n->anderson.count > 1 ? 0.02 : 0.1) * course->last_step;

    const bool early =
        n->approximate && !DriftsPlastically(n) &&
        (course->step < 0.01 * moved || n->info.iterations > 6 || (n->has_contact && course->step > course->last_step));

    PetscCall(AndersonRecord(n, slow && (early || n->info.iterations > 12), &mixed));
  } else n->anderson.count = 0;
  PetscCall(Follow(n, false));
  PetscCall(mixed ? NewtonEvaluate(n, n->u, true) : NewtonEvaluateContact(n, n->u));
  PetscCall(Measure(n));
  PetscCall(PetscInfo(
      NULL, "iteration %d: %.3g of a step of %.3g%s%s; %d changes of contact; imbalance %.3g of %.3g; %d linear its\n",
      n->info.iterations, search.share, course->step, mixed ? ", mixed" : "", n->stiffened ? ", stiffened" : "",
      (int)changed, n->imbalance.largest, ForceScale(n, course), (int)n->info.linear.iterations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves a cause in the info if there is no next iterate. */
static PetscErrorCode TakeStep(CofemNewton n, const double *target, Course *course)
{
  LineSearch search = {.bold = n->large && course->overshoots < MOST_OVERSHOOTS};
  bool       prescribed, found;
  double     size, reached;

  PetscFunctionBegin;
  PetscCall(Prescribe(n, target, &prescribed));
  NewtonAnchor(n);
  EACH_CONTACT (n, term) ((CofemContact)term->object)->eager = n->info.iterations == 0;
  PetscCall(NewtonFindStep(n, ChooseTolerance(n, course, prescribed), &found));
  EACH_CONTACT (n, term) ((CofemContact)term->object)->eager = false;
  n->info.iterations++;
  if (!found) PetscFunctionReturn(GiveUp(n, "the stiffness is lost, with the largest imbalance at", n->residual, true));
  if (n->equations.nonlinear) n->step[n->given] = 0;
  PetscCall(NewtonDistance(n, n->step, NULL, &size));
  PetscCall(NewtonDistance(n, n->u, NULL, &reached));
  search.descends = !prescribed && n->imbalance.largest > Rounding(n, reached) &&
                    (n->stiffened || !n->info.indefinite) && n->equations.violation < 1e-3 * size;
  course->last_norm = prescribed ? 0 : n->imbalance.norm;
  EACH_CONTACT (n, term) PetscCall(ContactAim(term->object, n->step));
  PetscCall(NewtonSearchLine(n, &search));
  course->overshoots += search.overshot;
  for (size_t k = 0; k < n->given && prescribed; k++) n->trial[k] = n->held[k] ? target[k] : n->trial[k];
  if (search.share > 0) PetscCall(Advance(n, course, search));
  EACH_CONTACT (n, term)
    if (((CofemContact)term->object)->lost)
      PetscCall(GiveUp(n, "a surface passes through its master near", n->step, false));
  if (search.share == 0 || !isfinite(n->imbalance.norm))
    PetscCall(GiveUp(n, "an element is turned inside out near", n->residual, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A first guess that has no residual is given up for the accepted displacement. */
static PetscErrorCode Start(CofemNewton n)
{
  PetscFunctionBegin;
  n->fresh = false;
  n->anderson.count = 0;
  EACH_CONTACT (n, term) ContactRestart(term->object), ((CofemContact)term->object)->overdue = 0;
  EACH_CONTACT (n, term) PetscCall(ContactFollow(term->object, n->accepted, true));
  for (size_t k = 0; k < n->length; k++) n->step[k] = n->u[k] - n->accepted[k];
  EACH_CONTACT (n, term) PetscCall(ContactAim(term->object, n->step));
  for (int attempt = 0; attempt == 0 || (attempt == 1 && !isfinite(n->imbalance.norm)); attempt++) {
    if (attempt) PetscCall(PetscArraycpy(n->u, n->accepted, n->length));
    PetscCall(Follow(n, attempt));
    PetscCall(NewtonEvaluate(n, n->u, true));
    PetscCall(Measure(n));
  }
  if (!isfinite(n->imbalance.norm)) PetscCall(GiveUp(n, "there is no stress near", n->residual, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NewtonIterate(CofemNewton n, const double *target)
{
  const int scale = n->has_contact ? 2 : 1;
  Course    course = {.best = INFINITY};
  bool      prescribed;

  PetscFunctionBegin;
  PetscCall(Start(n));
  if (*n->info.cause) PetscFunctionReturn(PETSC_SUCCESS);
  course.least_force =
      fmax(LEAST_OF_EARLIER * n->largest_force, (n->form->shift > 0 ? 1e3 : 1) * LEAST_OF_FIRST * n->imbalance.largest);
  PetscCall(Prescribe(n, target, &prescribed));
  course.whole = !prescribed, course.step = INFINITY;
  PetscCall(Judge(n, &course));
  while (!n->info.converged) {
    PetscCall(TakeStep(n, target, &course));
    if (*n->info.cause) break;
    PetscCall(Judge(n, &course));
    course.since_best++;
    if (n->imbalance.norm < 0.8 * course.best)
      course.best = n->imbalance.norm, course.since_best = course.overshoots = 0;
    if (!n->info.converged && (course.since_best > scale * PATIENCE || n->info.iterations == scale * MOST_ITERATIONS))
      PetscFunctionReturn(GiveUp(n, "there is no equilibrium, and the body gives way most at", n->step, false));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
