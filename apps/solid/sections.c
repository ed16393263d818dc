/* The force and the moment across a section: what the cells behind it need at its nodes, beyond their own loads, to be
 * in equilibrium. That is as exact as a reaction, where an integral of the stress over the section would not be. */
#include "analysis/loads.h"
#include "analysis/timeline.h"
#include "base/world.h"
#include "solid/parts.h"

enum { MOST_POINTS = 27 };
enum { AREA, FIRST_MOMENT, NORMAL = FIRST_MOMENT + 3, GEOMETRY = NORMAL + 3 };

typedef struct PlacedSection {
  const CofemGroupInfo *group;
  PetscInt              cells, *cell; /* the local ones behind it */
  SectionForce          geometry;     /* without forces */
} PlacedSection;

/* ---- Where the sections are ---- */

typedef struct {
  const Domain *domain;
  const double *facing;
  double       *normal; /* a field: the sum of the normals of a node's faces */
  bool          edgewise;
} Survey;

static void Measure(const CofemPoint *point, double *value, void *context)
{
  Survey      *survey = context;
  const bool   given = Dot(survey->facing, survey->facing) > 0;
  const double cosine = given ? Dot(survey->facing, point->normal) : 1, sign = cosine < 0 ? -1 : 1;

  survey->edgewise |= fabs(cosine) < 1e-3;
  value[AREA] = WidthAt(survey->domain, point);
  for (int d = 0; d < 3; d++) {
    value[FIRST_MOMENT + d] = value[AREA] * point->x[d];
    value[NORMAL + d] = value[AREA] * sign * point->normal[d];
    for (int a = 0; a < point->nodes; a++) survey->normal[3 * (size_t)point->node[a] + d] += sign * point->normal[d];
  }
}

/* Each of the cell's other nodes is judged from the nearest one on the section, so that curved sections work. */
static bool IsBehind(const CofemMeshInfo *mesh, int nodes, const PetscInt *node, const double *normal)
{
  double height = 0;

  for (int b = 0; b < nodes; b++) {
    double least = INFINITY, own = 0, offset[3];

    for (int a = 0; a < nodes; a++) {
      const double *n = normal + 3 * (size_t)node[a];

      if (Dot(n, n) == 0) continue;
      for (int d = 0; d < 3; d++)
        offset[d] = mesh->coordinates[3 * (size_t)node[b] + d] - mesh->coordinates[3 * (size_t)node[a] + d];
      if (Dot(offset, offset) < least) least = Dot(offset, offset), own = Dot(offset, n) / sqrt(Dot(n, n));
    }
    if (isinf(least)) return false;
    height += own;
  }
  return height <= 0;
}

static PetscErrorCode PlaceSection(Pool *scratch, const Domain *domain, const CrossSection *section,
                                   PlacedSection *placed)
{
  const CofemMeshInfo *mesh = domain->mesh;
  Survey               survey = {.domain = domain, .facing = section->facing};
  double              *field, sum[GEOMETRY] = {0};
  PetscInt            *behind;
  Group                group;

  PetscFunctionBegin;
  PetscCall(GroupOfSurface(domain->pool, domain->model, &section->surface, FACES, &group));
  PetscCall(PoolArray(scratch, 3 * (size_t)mesh->nodes, &survey.normal));
  PetscCall(PoolArray(scratch, GEOMETRY * (size_t)mesh->nodes, &field));
  PetscCall(PoolArray(scratch, mesh->cells, &behind));
  PetscCall(CofemLoadAdd(domain->model->mesh, group.index, GEOMETRY, Measure, &survey, field));
  PetscCall(RefuseIfAny(survey.edgewise, section->name.place,
                        "the direction of section '%s' lies within it; give one that points across it",
                        section->name.text));
  PetscCall(CofemFieldUpdateGhosts(domain->model->mesh, 3, survey.normal));
  for (size_t k = 0; k < GEOMETRY * (size_t)mesh->owned_nodes; k++) sum[k % GEOMETRY] += field[k];
  PetscCall(WorldSum(GEOMETRY, sum));
  *placed = (PlacedSection){group.info, .geometry = {.name = section->name.text, .area = sum[AREA]}};
  for (int d = 0; d < 3; d++) {
    placed->geometry.centre[d] = sum[FIRST_MOMENT + d] / sum[AREA];
    placed->geometry.normal[d] = sum[NORMAL + d] / sum[AREA];
  }
  if (domain->ring) placed->geometry.centre[0] = placed->geometry.normal[0] = 0;
  if (Normalize(placed->geometry.normal) < 1e-6) memset(placed->geometry.normal, 0, sizeof placed->geometry.normal);
  for (PetscInt cell = 0; cell < mesh->cells; cell++) {
    const PetscInt *node;
    int             nodes;

    PetscCall(CofemMeshGetCell(domain->model->mesh, cell, NULL, &nodes, &node));
    if (IsBehind(mesh, nodes, node, survey.normal)) behind[placed->cells++] = cell;
  }
  PetscCall(PoolArray(domain->pool, placed->cells, &placed->cell));
  PetscCall(PetscArraycpy(placed->cell, behind, placed->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidPlaceSections(Domain *domain)
{
  const Assembly *assembly = &domain->model->assembly;
  Pool           *scratch;

  PetscFunctionBegin;
  PetscCall(PoolArray(domain->pool, assembly->sections, &domain->cross_sections));
  PetscCall(PoolCreateNested(domain->pool, &scratch));
  for (int s = 0; s < assembly->sections; s++) {
    PetscCall(PlaceSection(scratch, domain, &assembly->section[s], &domain->cross_sections[s]));
    PetscCall(PoolRelease(scratch));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Their forces ---- */

typedef struct {
  int    points, next;
  double stress[MOST_POINTS][3][3]; /* nominal */
  double deformation[3][3];         /* the sum over the points */
} CellStress;

typedef struct {
  Solid        *solid;
  CellStress  **of_cell; /* [cells] NULL unless it is behind some section */
  const Mask   *mask;
  const double *acceleration;
} Forces;

static void KeepStress(const CofemPoint *point, double *value, void *context)
{
  const Forces *forces = context;
  CellStress   *cell = forces->of_cell[point->cell];
  Strain        strain;
  double        stress[TENSOR];

  *value = 0;
  if (!cell) return;
  StrainAt(forces->solid, point, &strain);
  StressOf(forces->solid, point, &strain, stress);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      cell->stress[cell->points][i][j] =
          forces->solid->body ? strain.of_body.nominal_stress[i][j] : stress[tensor_index[i][j]];
      if (forces->solid->body) cell->deformation[i][j] += strain.of_body.deformation[i][j];
    }
  cell->points++;
}

static void StressBehind(const CofemPoint *point, double *flux, void *context)
{
  const Forces *forces = context;
  CellStress   *cell = forces->mask->cell[point->cell] ? forces->of_cell[point->cell] : NULL;
  const double *stress = cell ? (const double *)cell->stress[cell->next++ % cell->points] : NULL;

  for (int k = 0; k < 3 * forces->solid->problem->components; k++)
    flux[k] = stress ? WidthAt(forces->solid->domain, point) * stress[k] : 0;
}

static void Inertia(const CofemPoint *point, double *value, void *context)
{
  const Forces *forces = context;
  const size_t  components = forces->solid->problem->components;
  const double  density = DensityAt(forces->solid, point);

  for (int a = 0; a < point->nodes; a++)
    for (size_t c = 0; c < components; c++)
      value[c] += density * point->weight[a] * forces->acceleration[components * point->node[a] + c];
}

/* The problem as far as it acts on the cells behind the section, with its loads. */
static PetscErrorCode Restrict(Pool *pool, const PlacedSection *section, Problem *part)
{
  Step     *step;
  Mask     *mask;
  Timeline *timeline;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 1, &step));
  PetscCall(PoolArray(pool, 1, &mask));
  PetscCall(PoolArray(pool, part->mesh->cells, &mask->cell));
  PetscCall(PoolArray(pool, part->mesh->nodes, &mask->node));
  PetscCall(PoolArray(pool, part->size, &part->load));
  for (PetscInt i = 0; i < section->cells; i++) mask->cell[section->cell[i]] = true;
  for (PetscInt i = 0; i < section->group->nodes; i++) mask->node[section->group->node[i]] = true;
  *step = *part->step;
  step->supports = 0;
  part->pool = pool, part->step = step, part->mask = mask;
  PetscCall(TimelineCreate(part, ProblemAddLoads, &timeline));
  PetscCall(TimelineEvaluate(timeline, part->time));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The centre moves as the section's nodes do on average, and the normal and the area as its cells deform. */
static PetscErrorCode DeformGeometry(const Forces *forces, const PlacedSection *section, SectionForce *result)
{
  const Problem *problem = forces->solid->problem;
  struct {
    double moved[3], nodes, column[3][3], points;
  } sum = {0};
  double normal[3] = {0}, across[3];

  PetscFunctionBegin;
  for (PetscInt i = 0; i < section->group->nodes && section->group->node[i] < problem->mesh->owned_nodes;
       i++, sum.nodes++)
    for (int c = problem->domain->ring; c < problem->components; c++)
      sum.moved[c] += problem->deformed[(size_t)problem->components * section->group->node[i] + c];
  for (PetscInt i = 0; i < section->cells && section->cell[i] < problem->mesh->owned_cells; i++) {
    sum.points += forces->of_cell[section->cell[i]]->points;
    for (int k = 0; k < 9; k++)
      sum.column[k / 3][k % 3] += forces->of_cell[section->cell[i]]->deformation[k % 3][k / 3];
  }
  PetscCall(WorldSum(sizeof sum / sizeof(double), (double *)&sum));
  for (int d = 0; d < 3; d++) {
    result->centre[d] += sum.moved[d] / sum.nodes;
    Cross(sum.column[(d + 1) % 3], sum.column[(d + 2) % 3], across);
    for (int c = 0; c < 3; c++) normal[c] += result->normal[d] * across[c] / PetscSqr(sum.points);
  }
  if (Dot(normal, normal) > 0) result->area *= Normalize(normal);
  memcpy(result->normal, normal, sizeof normal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindForce(Pool *pool, Forces *forces, const PlacedSection *section, SectionForce *result)
{
  Problem       part = *forces->solid->problem;
  const size_t  components = part.components;
  const double *deformed = forces->solid->body ? part.deformed : NULL;
  double       *needed, motion[RIGID_MOTIONS], arm[3];

  PetscFunctionBegin;
  PetscCall(Restrict(pool, section, &part));
  forces->mask = part.mask;
  PetscCall(PoolArray(pool, part.local, &needed));
  PetscCall(CofemLoadAddFlux(part.model->mesh, part.components, StressBehind, forces, needed));
  if (forces->acceleration) PetscCall(ProblemIntegrate(&part, COFEM_ALL_CELLS, Inertia, forces, needed));
  *result = section->geometry;
  if (deformed) PetscCall(DeformGeometry(forces, section, result));
  for (PetscInt i = 0; i < section->group->nodes && section->group->node[i] < part.mesh->owned_nodes; i++)
    for (size_t c = 0, node = section->group->node[i]; c < components; c++) {
      for (int d = 0; d < 3; d++) arm[d] = part.mesh->coordinates[3 * node + d] - result->centre[d];
      for (size_t d = 0; deformed && d < PetscMin(components, 3); d++) arm[d] += deformed[components * node + d];
      NodeMotions(arm, part.components, (int)c, motion);
      for (int m = 0; m < RIGID_MOTIONS; m++)
        if (m == 1 || !part.domain->ring)
          result->force[m] += motion[m] * (needed[components * node + c] - part.load[components * node + c]);
    }
  PetscCall(WorldSum(RIGID_MOTIONS, result->force));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolidAddSections(Solid *solid, const double *acceleration)
{
  const Problem       *problem = solid->problem;
  const PlacedSection *section = solid->domain->cross_sections;
  Result              *result = problem->result;
  Forces               forces = {.solid = solid, .acceleration = acceleration};
  Pool                *scratch;
  double              *unused;

  PetscFunctionBegin;
  result->sections = problem->model->assembly.sections;
  if (!result->sections) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, result->sections, &result->section));
  PetscCall(PoolArray(problem->pool, problem->mesh->cells, &unused));
  PetscCall(PoolAllocate(problem->pool, problem->mesh->cells * sizeof(CellStress *), NULL, &forces.of_cell));
  for (int s = 0; s < result->sections; s++)
    for (PetscInt i = 0; i < section[s].cells; i++)
      if (!forces.of_cell[section[s].cell[i]])
        PetscCall(PoolArray(problem->pool, 1, &forces.of_cell[section[s].cell[i]]));
  PetscCall(CofemFieldIntegrate(problem->model->mesh, problem->components, problem->u, 1, KeepStress, &forces, unused));
  PetscCall(PoolCreateNested(problem->pool, &scratch));
  for (int s = 0; s < result->sections; s++) {
    PetscCall(FindForce(scratch, &forces, &section[s], &result->section[s]));
    PetscCall(PoolRelease(scratch));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
