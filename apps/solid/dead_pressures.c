/* Which pressures keep their direction in buckling. One on the free end of a column is not conservative, and the
 * symmetric part of its stiffness would give four times Euler's load, so it counts as a dead load. A connected surface
 * under pressure is such an end if most of its force is along axes in which none of its nodes is held. */
#include "solid/nonlinear.h"

#include "analysis/loads.h"
#include "base/world.h"

static const double LEAST_FREE_SHARE = 0.5;

enum { CORNERS = 4, ALL_AXES = 7 };

typedef struct {
  int64_t  id[CORNERS];
  double   force[3], size; /* the integrals of the pressure times the normal, and of its size */
  unsigned held;           /* a bit for each axis */
  size_t   parent;         /* among the sides of one surface */
} Patch;

typedef struct {
  const Problem *problem;
  const Load    *load;
  unsigned char *held; /* [nodes] as in a patch */
  PetscSegBuffer sides;
  Patch         *side;
  PetscErrorCode error;
} Survey;

/* A skew support holds a node along all axes here. */
static void MarkHeld(const Problem *problem, unsigned char *held)
{
  const CofemConstraints *own = &problem->model->constraints[PHYSICS_SOLID];

  for (size_t k = 0; k < problem->local; k++)
    held[k / problem->components] |= problem->held[k] << k % problem->components;
  for (PetscInt e = 0; e < own->equations; e++) {
    const CofemTerm *first = own->term + own->start[e], *last = own->term + own->start[e + 1] - 1;
    const ptrdiff_t  support = ProblemFindUnknown(problem, (NodeValue){first->node, first->component, 0});
    const ptrdiff_t  k = ProblemFindUnknown(problem, (NodeValue){last->node, 0, 0});

    if (support >= (ptrdiff_t)problem->local && problem->held[support] && k >= 0 && (size_t)k < problem->local)
      held[k / problem->components] = ALL_AXES;
  }
}

static void AddPoint(const CofemPoint *point, PETSC_UNUSED double *density, void *context)
{
  Survey *s = context;
  Patch   own = {.size = 0};
  double  value[3];

  if (point->cell >= s->problem->mesh->owned_cells || s->error) return;
  for (int a = 0; a < CORNERS; a++) own.id[a] = s->problem->mesh->node_id[point->node[a % point->nodes]];
  if (!s->side || memcmp(s->side->id, own.id, sizeof own.id) != 0) {
    if ((s->error = PetscSegBufferGet(s->sides, 1, &s->side))) return;
    *s->side = own;
  }
  LoadEvaluate(s->load, (size_t)point->member, point->x, value);
  const double force = value[0] * AmplitudeAt(s->load->amplitude, s->problem->time) * point->measure *
                       WidthAt(s->problem->domain, point);

  for (int d = 0; d < 3; d++) s->side->force[d] += force * point->normal[d];
  s->side->size += fabs(force);
  for (int a = 0; a < point->nodes; a++) s->side->held |= s->held[point->node[a]];
  if (PlaneAt(s->problem->domain, point) == PLANE_AXISYMMETRIC) s->side->held |= 1;
}

/* Those of all ranks. */
static PetscErrorCode ListSides(Pool *pool, const Problem *problem, size_t *count, Patch **all)
{
  const Step *step = problem->step;
  Survey      s = {.problem = problem};
  double     *unused;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, problem->mesh->nodes, &s.held));
  PetscCall(PoolArray(pool, problem->size, &unused));
  MarkHeld(problem, s.held);
  PetscCall(PetscSegBufferCreate(sizeof(Patch), 256, &s.sides));
  for (s.load = step->load; s.load < step->load + step->loads; s.load++) {
    PetscInt group = 0;

    if (s.load->kind != LOAD_PRESSURE) continue;
    PetscCall(ProblemGetLoadGroup(problem, s.load, &group));
    PetscCall(ProblemIntegrate(problem, group, AddPoint, &s, unused));
    PetscCall(s.error);
  }
  PetscCall(PetscSegBufferGetSize(s.sides, (void *)count));
  PetscCall(PetscSegBufferExtractInPlace(s.sides, &s.side));
  PetscCall(WorldGather(pool, *count, sizeof *s.side, s.side, count, all));
  PetscCall(PetscSegBufferDestroy(&s.sides));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Patch *SurfaceOf(Patch *side, size_t k)
{
  while (side[k].parent != k) k = side[k].parent = side[side[k].parent].parent;
  return &side[k];
}

static void Join(Patch *surface, Patch *other)
{
  if (surface == other) return;
  for (int d = 0; d < 3; d++) surface->force[d] += other->force[d];
  surface->size += other->size, surface->held |= other->held;
  other->parent = surface->parent;
}

static bool IsEnd(const Patch *surface)
{
  double square = 0;

  for (int d = 0; d < 3; d++) square += surface->held >> d & 1 ? 0 : PetscSqr(surface->force[d]);
  return sqrt(square) > LEAST_FREE_SHARE * surface->size;
}

PetscErrorCode PressuresFindDead(const Problem *problem, const bool **result)
{
  Pool       *scratch;
  PetscKeyMap side_at = NULL; /* from a node's id to the index of a side, plus one */
  Patch      *side = NULL;
  size_t      count = 0;
  bool       *dead, any = false;

  PetscFunctionBegin;
  *result = NULL;
  if (!StepFindLoad(problem->step, LOAD_PRESSURE)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, problem->mesh->nodes, &dead));
  PetscCall(PoolCreateNested(problem->pool, &scratch));
  PetscCall(ListSides(scratch, problem, &count, &side));
  for (size_t k = 0; k < count; k++) {
    side[k].parent = k;
    for (int a = 0; a < CORNERS && side[k].size > 0; a++) {
      const size_t other = KeyMapGet(side_at, (uint64_t)side[k].id[a]);

      if (other) Join(SurfaceOf(side, other - 1), SurfaceOf(side, k));
      else
        PetscCheck(KeyMapSet(&side_at, (uint64_t)side[k].id[a], k + 1), PETSC_COMM_SELF, PETSC_ERR_MEM,
                   "out of memory");
    }
  }
  for (PetscInt node = 0; node < problem->mesh->nodes; node++) {
    const size_t k = KeyMapGet(side_at, (uint64_t)problem->mesh->node_id[node]);

    dead[node] = k && IsEnd(SurfaceOf(side, k - 1));
  }
  for (size_t k = 0; k < count; k++) any |= IsEnd(SurfaceOf(side, k));
  if (any) *result = dead;
  PetscCall(PetscKeyMapDestroy(&side_at));
  PetscCall(PoolRelease(scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}
