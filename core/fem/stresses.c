#include "fem/stresses.h"

#include "fem/element_form.h"
#include "mesh/cell.h"

#include <float.h>

/* A sample takes at least this many of a rank's cells. */
enum { SAMPLE = 1024 };

/* The share of the peak stress by which rounding may change a stress. */
static const double MOST_NOISE = 1e-3;
/* The error of the difference between two nodes' values, over the larger value, as it shows in recovered stresses. */
static const double ROUNDING = 4 * DBL_EPSILON;

typedef struct {
  CofemForm     form;
  const double *value;
  int           width; /* components per node; those beyond the form's are pressures */
  PetscInt      nodes; /* the first local ones, which have values */
} Field;

/* What is summed over cells, and what is the largest among them. */
typedef struct {
  double force, energy; /* both squared */
  double peak, noise;
  double strained; /* 1 if a cell's motion differs from a rigid one by more than rounding */
} Tally;

static Field FieldOf(CofemForm form, const double *value, PetscInt nodes)
{
  return (Field){form, value, form->elements ? form->elements->space->components : form->components, nodes};
}

static inline double SquaredDistance(CofemMesh mesh, PetscInt a, PetscInt b, double dx[3])
{
  for (int d = 0; d < 3; d++)
    dx[d] = mesh->info.coordinates[3 * (size_t)b + d] - mesh->info.coordinates[3 * (size_t)a + d];
  return Dot(dx, dx);
}

/* The least distance between two nodes, taking those of a quadratic cell to lie halfway between its corners. */
static double Spacing(CofemMesh mesh, PetscInt cell)
{
  const Shape    *shape = ShapeGet(mesh->shape[cell]);
  const PetscInt *node = mesh->node + mesh->start[cell];
  double          least = INFINITY, dx[3];

  for (int a = 1; a < shape->corners; a++)
    for (int b = 0; b < a; b++) {
      const double square = SquaredDistance(mesh, node[a], node[b], dx);

      least = square > 0 && square < least ? square : least;
    }
  return sqrt(least) / (shape->nodes > shape->corners ? 2 : 1);
}

static double Stiffest(CofemForm form, PetscInt cell)
{
  return PetscMax(form->tangent.modulus[cell], form->tangent.stiffest ? form->tangent.stiffest[cell] : 0);
}

static double Section(CofemMesh mesh, double spacing)
{
  return mesh->info.dimension == 3 ? spacing * spacing : spacing;
}

/* The largest strain along a line between two of the cell's nodes. `size` is the largest value at them. */
static double Strain(const Field *field, PetscInt cell, double size, Tally *tally)
{
  CofemMesh       mesh = field->form->mesh;
  const int       components = PetscMin(field->form->components, 3);
  const PetscInt *first = mesh->node + mesh->start[cell], *end = mesh->node + mesh->start[cell + 1];
  double          strain = 0;

  for (const PetscInt *a = first; a < end; a++)
    for (const PetscInt *b = first; b < a && *a < field->nodes; b++) {
      double       dx[3], stretch = 0, apart = 0;
      const double length = sqrt(SquaredDistance(mesh, *a, *b, dx));

      if (*b >= field->nodes || length == 0) continue;
      for (int c = 0; c < components; c++) {
        const double du = field->value[(size_t)*b * field->width + c] - field->value[(size_t)*a * field->width + c];

        stretch += components > 1 ? du * (dx[c] / length) : du;
        apart += fabs(du);
      }
      strain = PetscMax(strain, fabs(stretch) / length);
      /* A prescribed rotation is seldom written with all digits. */
      if (fabs(stretch) > 16 * ROUNDING * size + 1e-9 * apart) tally->strained = 1;
    }
  return strain;
}

static void AddCell(const Field *field, PetscInt cell, Tally *tally)
{
  CofemForm    form = field->form;
  CofemMesh    mesh = form->mesh;
  const double modulus = form->tangent.modulus[cell], spacing = Spacing(mesh, cell);
  double       size = 0, pressure = 0;

  if (!(modulus > 0)) return;
  for (PetscInt k = mesh->start[cell]; k < mesh->start[cell + 1]; k++)
    for (int c = 0; c < field->width && mesh->node[k] < field->nodes; c++) {
      double *largest = c < form->components ? &size : &pressure;

      *largest = PetscMax(*largest, fabs(field->value[(size_t)mesh->node[k] * field->width + c]));
    }
  if (pressure > 0) pressure *= sqrt(modulus * form->elements->compliance[cell]);

  const double stress = fmax(modulus * Strain(field, cell, size, tally), pressure);
  const double force = stress * Section(mesh, spacing);

  tally->force += force * force;
  tally->energy += force * (stress / modulus * spacing);
  tally->peak = fmax(tally->peak, stress);
  tally->noise = fmax(tally->noise, Stiffest(form, cell) * ROUNDING * size / spacing);
}

static PetscErrorCode Count(const Field *field, bool sampled, Tally *tally)
{
  const CofemMeshInfo *info = &field->form->mesh->info;
  const PetscInt       stride = sampled ? (info->owned_cells / SAMPLE - 1) | 1 : 1, step = PetscMax(stride, 1);

  PetscFunctionBegin;
  *tally = (Tally){0};
  for (int64_t cell = 0; cell < info->owned_cells; cell += step) AddCell(field, (PetscInt)cell, tally);

  double sum[] = {step * tally->force, step * tally->energy}, most[] = {tally->peak, tally->noise, tally->strained};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPI_DOUBLE, MPI_SUM, info->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_DOUBLE, MPI_MAX, info->comm));
  *tally = (Tally){sum[0], sum[1], most[0], most[1], most[2]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StressesMeasure(CofemForm form, const double *values, bool sampled, Stresses *stresses)
{
  const Field field = FieldOf(form, values, form->mesh->info.owned_nodes);
  Tally       tally;

  PetscFunctionBegin;
  PetscCall(Count(&field, sampled, &tally));
  *stresses = (Stresses){tally.peak, tally.noise, sqrt(tally.force), sqrt(tally.energy)};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindSpacings(CofemForm form, Spacings *s)
{
  CofemMesh mesh = form->mesh;

  PetscFunctionBegin;
  if (s->per_area) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(mesh->info.owned_nodes + 1, &s->per_area));
  s->steepest = 0;
  for (PetscInt cell = 0; cell < mesh->info.cells; cell++) {
    const double spacing = Spacing(mesh, cell);

    if (cell == 0) s->area = Section(mesh, spacing);
    const float per_area = (float)(s->area / Section(mesh, spacing));

    s->steepest = PetscMax(s->steepest, Stiffest(form, cell) / spacing);
    for (PetscInt k = mesh->start[cell]; k < mesh->start[cell + 1]; k++) {
      float *at_node = &s->per_area[PetscMin(mesh->node[k], mesh->info.owned_nodes)];

      *at_node = PetscMax(*at_node, per_area);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpacingsDestroy(Spacings *spacings)
{
  return PetscFree(spacings->per_area);
}

/* The largest of the first components of a field, each times its node's weight if there are any. Components have
 * maxima of their own, so that they do not wait for each other. */
static double Largest(const Field *field, const float *weight)
{
  const int last = field->form->components - 1;
  double    most[3] = {0};

  for (size_t node = 0; node < (size_t)field->nodes; node++)
    for (int c = 0; c < 3; c++) {
      const double value = fabs(field->value[node * field->width + PetscMin(c, last)]) * (weight ? weight[node] : 1);

      most[c] = PetscMax(most[c], value);
    }
  return fmax(fmax(most[0], most[1]), most[2]);
}

PetscErrorCode StressesOfResidual(CofemForm form, Spacings *spacings, const double *r, double *stress)
{
  const Field field = {form, r, form->components, form->mesh->info.owned_nodes};

  PetscFunctionBegin;
  PetscCall(FindSpacings(form, spacings));
  *stress = field.nodes ? Largest(&field, spacings->per_area) / spacings->area : 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, stress, 1, MPI_DOUBLE, MPI_MAX, form->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cheap upper bound on the stress that rounding causes in any cell. */
static PetscErrorCode BoundNoise(const Field *field, Spacings *spacings, double *bound)
{
  CofemForm form = field->form;

  PetscFunctionBegin;
  PetscCall(FindSpacings(form, spacings));
  *bound = spacings->steepest * ROUNDING * Largest(field, NULL);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bound, 1, MPI_DOUBLE, MPI_MAX, form->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a free unknown has a load that the films or springs at its own node do not take. */
static PetscErrorCode IsLoaded(const Field *u, const Constraints *c, const double *load, bool *loaded)
{
  CofemForm    form = u->form;
  const int    n = form->components;
  const bool  *held = c->coupled ? c->held : c->system_dirichlet;
  const size_t local = (size_t)form->mesh->info.nodes * n;
  double       most[2] = {0, 0}; /* net and gross */

  PetscFunctionBegin;
  for (size_t k = 0; k < form->op.unknowns; k++) {
    const size_t first = k / n * u->width;
    double       net = load[first + k % n];

    if (held[k]) continue;
    most[1] = fmax(most[1], fabs(net));
    for (int d = 0; form->tangent.sums && d < n; d++) net -= form->tangent.sums[k * n + d] * u->value[first + d];
    most[0] = fmax(most[0], fabs(net));
  }
  for (size_t k = local; k < ConstraintsFieldLength(c); k++)
    for (int m = 0; m < 2 && !c->held[k]; m++) most[m] = fmax(most[m], fabs(load[k]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, form->mesh->info.comm));
  *loaded = most[1] > 0 && most[0] > 1e-10 * most[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A model that moves rigidly under no load has nothing but noise for stresses, and rightly so. Time steps and
 * flows may tend to such a state by degrees, so they are exempt. */
PetscErrorCode StressesCheckRounding(CofemForm form, const Constraints *constraints, const double *load,
                                     const double *u, Spacings *spacings)
{
  const Field field = FieldOf(form, u, form->mesh->info.nodes);
  const bool  scalar = form->components == 1;
  double      bound;
  Tally       tally;
  bool        loaded, exempt = form->tangent.has_mass || constraints->lumps || form->tangent.general ||
                        (form->elements && form->elements->matrix.fluid);

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &exempt, 1, MPI_C_BOOL, MPI_LOR, form->mesh->info.comm));
  if (exempt) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BoundNoise(&field, spacings, &bound));
  PetscCall(Count(&field, true, &tally));
  if (bound <= MOST_NOISE * tally.peak) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Count(&field, false, &tally));
  if (tally.noise <= MOST_NOISE * tally.peak) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IsLoaded(&field, constraints, load, &loaded));
  PetscCheck(!loaded && tally.strained == 0, form->mesh->info.comm, PETSC_ERR_NOT_CONVERGED,
             "the model is too ill-conditioned for fp64: rounding alone changes the %s by %.0e of its peak; %s",
             scalar ? "flux" : "stress", fmin(tally.noise / tally.peak, 1),
             scalar ? "look for a conductor that only a far poorer one or a weak film cools, or measure temperatures "
                      "from a nearer zero"
                    : "look for a part that only a far softer one holds, a Poisson's ratio all but 0.5, or supports "
                      "that move far more than the "
                      "model deforms");
  PetscFunctionReturn(PETSC_SUCCESS);
}
