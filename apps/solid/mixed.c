/* The mixed formulation. Beside the displacement it solves for the pressure p, which is minus the mean stress:
 *   stress = 2 mu strain + lambda tr(strain) I - share p I,   tr(strain) + p / bulk = 0,
 * for the mechanical strain. The displacement's own term keeps the rest of the bulk modulus, which is always finite. */
#include "analysis/set_ups.h"
#include "solid/parts.h"

enum { MOST_PRESSURES = 64 };

/* The displacement keeps a lambda of mu, which spares a sixth of the iterations and does not lock, or less where the
 * pressure would be left with under half of the bulk modulus. */
Mixture MixtureOf(const Material *material)
{
  const double E = material->young.value, nu = material->poisson.value, mu = E / (2 * (1 + nu));
  const double softness = 3 * (1 - 2 * nu) / E, share = 1 - 5. / 3 * mu * softness;

  if (share > 0.5) return (Mixture){mu, mu, share, softness};
  return (Mixture){0.5 / softness - 2 * mu / 3, mu, 0.5, softness};
}

PetscErrorCode SolidCheckMixed(const Domain *domain)
{
  const Place           place = domain->model->formulation.place;
  const CofemSpaceField fields[] = {{.components = 1}, {1, .linear = true}};
  CofemSpace            space;
  int64_t               unknowns;

  PetscFunctionBegin;
  REQUIRE(domain->model->plane.value != PLANE_STRESS, place,
          "the mixed formulation is not for plane stress, which takes a Poisson ratio of 0.5 without it");
  PetscCall(CofemSpaceCreate(domain->model->mesh, 2, fields, &space));
  PetscCall(CofemSpaceCountUnknowns(space, &unknowns));
  PetscCall(CofemSpaceDestroy(&space));
  REQUIRE(unknowns < 2 * domain->mesh->global_nodes, place,
          "the mixed formulation needs quadratic elements, and this mesh's are linear; mesh it with order 2");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The space ---- */

/* The pressure jumps between materials, so those that touch get different fields. */
static PetscErrorCode ChooseFields(Solid *solid, int *fields)
{
  const Problem *problem = &solid->problem;
  Group         *group;
  uint64_t      *taken; /* [nodes] a bit for each field */

  PetscFunctionBegin;
  PetscCall(GroupsOfMaterials(problem->pool, problem->model, &group));
  PetscCall(PoolArray(problem->pool, problem->mesh->nodes, &taken));
  PetscCall(PoolArray(problem->pool, problem->model->materials, &solid->pressure_of));
  *fields = 0;
  for (int m = 0; m < problem->model->materials; m++) {
    const CofemGroupInfo *info = group[m].info;
    uint64_t              nearby = 0;
    int                   field = 0;

    for (PetscInt i = 0; i < info->nodes; i++) nearby |= taken[info->node[i]];
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &nearby, 1, MPI_UINT64_T, MPI_BOR, problem->mesh->comm));
    while (field < MOST_PRESSURES && nearby >> field & 1) field++;
    REQUIRE(field < MOST_PRESSURES, problem->model->material[m].group.place,
            "the mixed formulation takes at most %d materials that all touch each other", MOST_PRESSURES);
    for (PetscInt i = 0; i < info->nodes; i++) taken[info->node[i]] |= UINT64_C(1) << field;
    solid->pressure_of[m] = field;
    *fields = PetscMax(*fields, field + 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int PressureOfCell(const Solid *solid, PetscInt cell)
{
  return solid->pressure_of[solid->domain->material[cell]];
}

static PetscErrorCode CreateSpace(const Solid *solid, int pressures)
{
  const Problem  *problem = &solid->problem;
  CofemSpaceField fields[1 + MOST_PRESSURES] = {{.components = problem->components}};

  PetscFunctionBegin;
  for (int p = 0; p < pressures; p++) {
    bool *cells;

    PetscCall(PoolArray(problem->pool, problem->mesh->cells, &cells));
    for (PetscInt cell = 0; cell < problem->mesh->cells; cell++) cells[cell] = PressureOfCell(solid, cell) == p;
    fields[1 + p] = (CofemSpaceField){1, true, cells};
  }
  PetscCall(CofemSpaceCreate(problem->model->mesh, 1 + pressures, fields, solid->domain->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double PressureAt(const Solid *solid, const CofemPoint *point)
{
  const double *pressure = solid->whole.u + solid->problem.components + PressureOfCell(solid, point->cell);
  double        sum = 0;

  for (int i = 0; i < point->nodes; i++)
    sum += point->weight[i] * pressure[(size_t)point->node[i] * solid->whole.components];
  return sum;
}

/* ---- The form ---- */

enum { MOST_UNKNOWNS = 3 * 27 }; /* of a cell's displacement */

/* What each of a cell's displacements does at one point. */
typedef struct {
  double hoop[MOST_UNKNOWNS], swelling[MOST_UNKNOWNS];
} Motions;

/* The lower triangle. */
static void AddDisplacements(int dimension, const CofemBasis *u, int q, double lambda, double mu,
                             const Motions *motions, CofemElement *e)
{
  const double *gradient = u->gradient + (size_t)3 * q * u->nodes;

  for (int a = 0; a < u->nodes; a++)
    for (int c = 0; c < dimension; c++) {
      const int     i = a * dimension + c;
      const double *g = gradient + 3 * a, swelling = lambda * motions->swelling[i], hoop = 2 * mu * motions->hoop[i];
      double       *row = e->matrix + i * e->unknowns;

      for (int b = 0; b <= a; b++) {
        const double *h = gradient + 3 * b;

        row[b * dimension + c] += mu * (g[0] * h[0] + g[1] * h[1] + g[2] * h[2]);
        for (int d = 0, j = b * dimension; d < dimension; d++, j++)
          row[j] += mu * g[d] * h[c] + swelling * motions->swelling[j] + hoop * motions->hoop[j];
      }
    }
}

static void Element(CofemElement *e, void *context)
{
  const Solid      *solid = context;
  const CofemBasis *u = &e->basis[0], *p = &e->basis[1 + PressureOfCell(solid, e->cell)];
  const Mixture     mixture = MixtureOf(MaterialAt(solid->domain, e->point));
  const int         dimension = solid->problem.components;
  double            volume = 0, measure = 0;

  for (int q = 0; q < e->points; q++) {
    const double weight = e->measure[q] * WidthAt(solid->domain, &e->point[q]), *psi = p->value + q * p->nodes;
    Motions      motions;

    for (int a = 0, i = 0; a < u->nodes; a++)
      for (int c = 0; c < dimension; c++, i++) {
        motions.hoop[i] = solid->domain->ring && c == 0 ? u->value[q * u->nodes + a] / e->point[q].x[0] : 0;
        motions.swelling[i] = u->gradient[3 * (q * u->nodes + a) + c] + motions.hoop[i];
      }
    AddDisplacements(dimension, u, q, weight * mixture.lambda, weight * mixture.mu, &motions, e);
    for (int a = 0; a < p->nodes; a++) {
      const double test = -weight * mixture.share * psi[a];
      double      *row = e->matrix + (p->first + a) * e->unknowns;

      for (int j = 0; j < dimension * u->nodes; j++) row[j] += test * motions.swelling[j];
      for (int b = 0; b <= a; b++) row[p->first + b] += test * mixture.softness * psi[b];
    }
    volume += weight;
    measure += e->measure[q];
  }
  for (int i = 0; i < e->unknowns; i++)
    for (int j = 0; j < i; j++) e->matrix[j * e->unknowns + i] = e->matrix[i * e->unknowns + j];
  e->compliance = volume / measure * PetscSqr(mixture.share) / (2 * mixture.mu + mixture.lambda);
}

static PetscErrorCode CreateForm(void *context, CofemForm *form)
{
  const Solid *solid = context;

  PetscFunctionBegin;
  PetscCall(CofemFormCreateOfElements(*solid->domain->space, Element, context, form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Solving ---- */

static void ThermalSwelling(const CofemPoint *point, double *value, void *context)
{
  Solid *solid = context;
  double strain[TENSOR];

  ThermalStrainAt(solid, point, strain);
  value[solid->problem.components + PressureOfCell(solid, point->cell)] =
      -MixtureOf(MaterialAt(solid->domain, point)).share * (strain[XX] + strain[YY] + strain[ZZ]);
}

PetscErrorCode SolidWiden(Solid *solid)
{
  const Problem *problem = &solid->problem;
  Problem       *whole = &solid->whole;
  int            pressures;

  PetscFunctionBegin;
  PetscCall(ChooseFields(solid, &pressures));
  if (!*solid->domain->space) PetscCall(CreateSpace(solid, pressures));
  PetscCall(CofemSpaceCountUnknowns(*solid->domain->space, &problem->result->unknowns));
  *whole = *problem;
  whole->components += pressures;
  whole->local = whole->size = (size_t)whole->components * problem->mesh->nodes;
  whole->holder = NULL;
  PetscCall(PoolArray(problem->pool, whole->size, &whole->held));
  PetscCall(PoolArray(problem->pool, whole->size, &whole->load));
  PetscCall(PoolArray(problem->pool, whole->size, &whole->u));
  if (solid->heated) PetscCall(ProblemIntegrate(whole, COFEM_ALL_CELLS, ThermalSwelling, solid, whole->load));
  PetscCall(ProblemCheckLoads(whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where a displacement is among all the unknowns. */
static size_t Widened(const Solid *solid, size_t k)
{
  return k / solid->problem.components * solid->whole.components + k % solid->problem.components;
}

PetscErrorCode SolidSolveMixed(Solid *solid)
{
  const Problem *problem = &solid->problem, *whole = &solid->whole;
  double        *reactions;

  PetscFunctionBegin;
  for (size_t k = 0; k < problem->local; k++) {
    whole->held[Widened(solid, k)] = problem->held[k];
    whole->load[Widened(solid, k)] = problem->load[k];
    whole->u[Widened(solid, k)] = problem->u[k];
  }
  PetscCall(SetUpsSolve(whole, (FormRecipe){CreateForm, solid, NULL}));
  PetscCall(PoolArray(problem->pool, whole->size, &reactions));
  PetscCall(SetUpsFinishStep(whole, reactions, NULL));
  for (size_t k = 0; k < problem->local; k++) {
    problem->u[k] = whole->u[Widened(solid, k)];
    reactions[k] = reactions[Widened(solid, k)];
  }
  PetscCall(ProblemAddReactions(problem, reactions));
  PetscFunctionReturn(PETSC_SUCCESS);
}
