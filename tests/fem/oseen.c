#include "oseen.h"

void Polynomial(int dimension, const double x[3], double value[4])
{
  const double z = dimension == 3 ? x[2] : 0;

  value[0] = x[1] * x[1] + z * z + x[0] * x[1];
  value[1] = x[0] * x[0] - x[1] * x[1] / 2 + z;
  value[2] = dimension == 3 ? x[0] * x[1] + x[0] : 0;
  value[3] = x[0] + 2 * x[1] - z;
}

void Waves(int dimension, const double x[3], double value[4])
{
  const double z = dimension == 3 ? x[2] : 0;

  value[0] = sin(2 * x[1] + z);
  value[1] = cos(2 * x[0] - z);
  value[2] = dimension == 3 ? sin(x[0] + x[1]) : 0;
  value[3] = 10 * sin(x[0] + 2 * x[1] - z);
}

void Swelling(int dimension, const double x[3], double value[4])
{
  Polynomial(dimension, x, value);
  value[0] += x[0] * x[0];
}

/* f and g, from central differences. */
static void Sources(const CofemPoint *point, double *source, void *context)
{
  const Oseen *o = context;
  const double h = 1. / 1024;
  const int    n = o->dimension;
  double       here[4];

  o->exact(n, point->x, here);
  for (int c = 0; c <= n; c++) source[c] = c < n ? o->mass * here[c] : 0;
  for (int d = 0; d < n; d++) {
    double x[3] = {point->x[0], point->x[1], point->x[2]}, ahead[4], behind[4];

    x[d] += h;
    o->exact(n, x, ahead);
    x[d] -= 2 * h;
    o->exact(n, x, behind);
    for (int c = 0; c < n; c++)
      source[c] += o->wind * (o->inertia ? here[d] : 1) * (ahead[c] - behind[c]) / (2 * h) -
                   o->viscosity * (ahead[c] - 2 * here[c] + behind[c]) / (h * h);
    source[d] += o->viscosity * (ahead[3] - behind[3]) / (2 * h);
    source[n] -= (ahead[d] - behind[d]) / (2 * h);
  }
}

static void Add(CofemElement *e, int row, int column, double value)
{
  if (e->matrix) e->matrix[row * e->unknowns + column] += value;
  else e->vector[row] += value * e->u[column];
}

/* With inertia, the matrix is Picard's. */
void OseenElement(CofemElement *e, void *context)
{
  const Oseen      *o = context;
  const CofemBasis *v = &e->basis[0], *p = &e->basis[1];
  const int         n = o->dimension;

  e->compliance = 1 / o->viscosity;
  for (int q = 0; q < e->points; q++) {
    const double *value = v->value + q * v->nodes, *gradient = v->gradient + 3 * q * v->nodes;
    double        wind[3] = {0};

    for (int k = 0; k < n * v->nodes; k++) wind[k % n] += o->wind * value[k / n] * (o->inertia ? e->u[k] : 1);
    for (int a = 0; a < v->nodes; a++) {
      for (int b = 0; b < v->nodes; b++) {
        double sum = o->mass * value[a] * value[b];

        for (int d = 0; d < n; d++)
          sum += (o->viscosity * gradient[3 * a + d] + value[a] * wind[d]) * gradient[3 * b + d];
        for (int c = 0; c < n; c++) Add(e, a * n + c, b * n + c, e->measure[q] * sum);
      }
      for (int b = 0; b < p->nodes; b++)
        for (int c = 0; c < n; c++) {
          const double divergence = e->measure[q] * gradient[3 * a + c] * p->value[q * p->nodes + b];

          Add(e, a * n + c, p->first + b, -divergence);
          Add(e, p->first + b, a * n + c, -divergence);
        }
    }
  }
}

void OseenCreate(CofemMesh mesh, Oseen *o)
{
  o->mesh = mesh;
  o->dimension = mesh->info.dimension;
  o->components = o->dimension + 1;
  o->held = FieldCreate(mesh, o->components * sizeof *o->held);
  o->load = FieldCreate(mesh, o->components * sizeof *o->load);
  o->u = FieldCreate(mesh, o->components * sizeof *o->u);
  OK(CofemSpaceCreate(mesh, 2, (CofemSpaceField[]){{.components = o->dimension}, {1, .linear = true}}, &o->space));
  OK(CofemFormCreateOfElements(o->space, OseenElement, o, &o->form));
  OK(CofemLoadAdd(mesh, COFEM_ALL_CELLS, o->components, Sources, o, o->load));
}

void OseenHold(Oseen *o, PetscInt node, int component)
{
  double value[4];

  o->exact(o->dimension, NodePosition(o->mesh, node), value);
  o->held[node * o->components + component] = true;
  o->u[node * o->components + component] = component < o->dimension ? value[component] : o->viscosity * value[3];
}

void OseenHoldSides(Oseen *o)
{
  for (int side = GROUP_XMIN; side <= GROUP_ZMAX; side++) {
    const CofemGroupInfo *group;

    OK(CofemMeshGetGroup(o->mesh, side, &group));
    for (PetscInt k = 0; k < group->nodes * o->dimension; k++)
      OseenHold(o, group->node[k / o->dimension], k % o->dimension);
  }
}

PetscErrorCode OseenSolve(Oseen *o)
{
  const PetscErrorCode error = o->solver ? PETSC_SUCCESS : CofemSolverCreate(o->form, o->held, &o->solver);

  return error ? error : CofemSolverSolve(o->solver, o->load, o->u);
}

enum { VOLUME, VELOCITY_SQUARE, PRESSURE_SQUARE, PRESSURE_ERROR, PRESSURE, INTEGRALS };

static void Errors(const CofemPoint *point, double *integrand, void *context)
{
  const Oseen *o = context;
  double       exact[4], found[4] = {0};

  o->exact(o->dimension, point->x, exact);
  for (int a = 0; a < point->nodes; a++)
    for (int c = 0; c < o->components; c++) found[c] += point->weight[a] * o->u[point->node[a] * o->components + c];
  integrand[VOLUME] = 1;
  integrand[VELOCITY_SQUARE] = 0;
  for (int c = 0; c < o->dimension; c++) integrand[VELOCITY_SQUARE] += PetscSqr(found[c] - exact[c]);
  integrand[PRESSURE] = found[o->dimension] / o->viscosity;
  integrand[PRESSURE_ERROR] = integrand[PRESSURE] - exact[3];
  integrand[PRESSURE_SQUARE] = PetscSqr(integrand[PRESSURE_ERROR]);
}

void OseenMeasure(const Oseen *o, double error[3])
{
  double *shares = FieldCreate(o->mesh, INTEGRALS * sizeof *shares), sum[INTEGRALS] = {0};

  OK(CofemLoadAdd(o->mesh, COFEM_ALL_CELLS, INTEGRALS, Errors, (void *)o, shares));
  for (PetscInt k = 0; k < o->mesh->info.owned_nodes * INTEGRALS; k++) sum[k % INTEGRALS] += shares[k];
  for (int k = 0; k < INTEGRALS; k++) sum[k] = SumOverRanks(sum[k]);
  error[0] = sqrt(fabs(sum[VELOCITY_SQUARE]));
  error[1] = sqrt(fabs(sum[PRESSURE_SQUARE] - PetscSqr(sum[PRESSURE_ERROR]) / sum[VOLUME]));
  error[2] = sum[PRESSURE] / sum[VOLUME];
  free(shares);
}

void OseenDestroy(Oseen *o)
{
  OK(CofemSolverDestroy(&o->solver));
  OK(CofemFormDestroy(&o->form));
  OK(CofemSpaceDestroy(&o->space));
  OK(CofemMeshDestroy(&o->mesh));
  free(o->held);
  free(o->load);
  free(o->u);
}
