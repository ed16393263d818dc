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

enum { MOST_SLOPES = 3 * 27, HOOP = 2 };

/* Integrals of the products of a cell's slopes, up to the diagonal's blocks. Slope 3 a + d is the derivative of node
 * a's shape function along d. In a ring, the third is the hoop strain of a radial displacement. */
typedef double Products[MOST_SLOPES][MOST_SLOPES];

static void AddProducts(int count, double weight, const double *restrict slope, Products products)
{
  for (int i = 0; i < count; i++)
    for (int j = 0; j < i / 3 * 3 + 3; j++) products[i][j] += weight * slope[i] * slope[j];
}

/* The block of the nodes a and b. */
static void SetBlock(int dimension, Mixture mixture, Products products, int a, int b, CofemElement *e)
{
  double n[3][3], trace = 0;

  for (int k = 0; k < 9; k++) n[k / 3][k % 3] = products[3 * a + k / 3][3 * b + k % 3];
  for (int d = 0; d < dimension; d++) trace += n[d][d];
  for (int c = 0; c < dimension; c++)
    for (int d = 0; d < dimension; d++) {
      double swelling = n[c][d], strain = n[d][c] + (c == d ? trace : 0);

      if (dimension == 2) {
        swelling += (c == 0) * n[HOOP][d] + (d == 0) * n[c][HOOP] + (c + d == 0) * n[HOOP][HOOP];
        strain += (c + d == 0) * 2 * n[HOOP][HOOP];
      }
      e->matrix[(a * dimension + c) * e->unknowns + b * dimension + d] =
          mixture.lambda * swelling + mixture.mu * strain;
    }
}

/* What one point adds to the row of the pressure's node a, up to the diagonal. */
static void AddPressureRow(int dimension, const double *slope, const CofemBasis *p, const double *psi, int a,
                           double weight, double softness, CofemElement *e)
{
  double *row = e->matrix + (p->first + a) * e->unknowns;

  for (int b = 0; b < e->basis[0].nodes; b++) {
    for (int d = 0; d < dimension; d++) row[b * dimension + d] -= weight * psi[a] * slope[3 * b + d];
    if (dimension == 2) row[b * dimension] -= weight * psi[a] * slope[3 * b + HOOP];
  }
  for (int b = 0; b <= a; b++) row[p->first + b] -= weight * psi[a] * softness * psi[b];
}

static void Element(CofemElement *e, void *context)
{
  const Solid      *solid = context;
  const CofemBasis *u = &e->basis[0], *p = &e->basis[1 + PressureOfCell(solid, e->cell)];
  const Mixture     mixture = MixtureOf(MaterialAt(solid->domain, e->point));
  const int         dimension = solid->problem.components, slopes = 3 * u->nodes;
  double            volume = 0, measure = 0, slope[MOST_SLOPES];
  Products          products;

  memset(products, 0, slopes * sizeof *products);
  for (int q = 0; q < e->points; q++) {
    const double weight = e->measure[q] * WidthAt(solid->domain, &e->point[q]);

    memcpy(slope, u->gradient + q * slopes, slopes * sizeof *slope);
    for (int a = 0; solid->domain->ring && a < u->nodes; a++)
      slope[3 * a + HOOP] = u->value[q * u->nodes + a] / e->point[q].x[0];
    AddProducts(slopes, weight, slope, products);
    for (int a = 0; a < p->nodes; a++)
      AddPressureRow(dimension, slope, p, p->value + q * p->nodes, a, weight * mixture.share, mixture.softness, e);
    volume += weight;
    measure += e->measure[q];
  }
  for (int a = 0; a < u->nodes; a++)
    for (int b = 0; b <= a; b++) SetBlock(dimension, mixture, products, a, b, e);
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
