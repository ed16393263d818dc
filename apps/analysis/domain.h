/* A model tied to its mesh, and what its steps hand on to each other. */
#ifndef APPS_DOMAIN_H
#define APPS_DOMAIN_H

#include "base/clock.h"
#include "base/id_index.h"
#include "model/groups.h"
#include "results/accounting.h"
#include "results/regions.h"

#include <cofem_space.h>

/* How a material's cells stand for a body. In 3D the plane is PLANE_STRAIN and the thickness 1. */
typedef struct {
  Plane  plane;
  double thickness;
  bool   mean_dilatation; /* its hex8 and quad4 cells use the B-bar method */
} Section;

/* From this Poisson ratio on, linear cells lock unless they take the mean dilatation. */
#define LOCKING_POISSON 0.45
/* Fully integrated quadratic cells keep their displacements for longer, but from here on their stresses oscillate. */
#define QUADRATIC_LOCKING_POISSON 0.49

/* What the last step of a physics hands on to the next. */
typedef struct {
  double *solution; /* with the extra nodes; NULL before the first step, or if no later step needs it */
  bool   *held;     /* of flow: which unknowns were prescribed */
  double *velocity; /* of a solid, if it is `moving` */
  bool    moving;
} History;

typedef struct {
  Pool                 *pool;
  Clock                *clock;
  const Model          *model;
  const CofemMeshInfo  *mesh;
  int                  *material; /* [mesh->cells] */
  Section              *section;  /* [model->materials] */
  bool                  ring;     /* some section is axisymmetric */
  const Regions        *regions;
  StepGroups           *groups;             /* [model->steps] */
  PetscInt              ungrouped_boundary; /* of a flow: the mesh's last group, with the faces that are in no other */
  IdIndex               nodes, cells;       /* only if the model names some by their ids */
  const struct Joints  *joints;
  int                   contact_changes; /* so far, of where heat passes */
  struct PlacedSection *cross_sections;  /* of a solid */
  /* These two are nodal fields, or NULL until a step needs them: */
  double             *initial_temperature, *temperature;
  bool                keeps_solutions; /* for a support that keeps the value of an earlier step, or for a motion */
  struct Preload     *preload;         /* the last static step, if a later one's modes are about it */
  struct Body        *body;            /* of a nonlinear solid */
  History             history[PHYSICS_COUNT];
  CofemSpace         *space; /* of mixed solids, once a step has made it; it outlives the solvers */
  struct SolverCache *solvers;
  struct LoadCache   *loads;
  struct KeptFit     *rise_fits; /* of a solid's temperature formulas, for later steps */
  Accounting          accounting;
} Domain;

/* The model's mesh must be set up. The domain lives as long as the pool. */
PetscErrorCode DomainCreate(Pool *pool, Clock *clock, const Model *model, Domain *domain);
/* Such as "3D" or "plane stress". */
const char *DomainKind(const Domain *domain);

static inline const Material *MaterialAt(const Domain *domain, const CofemPoint *point)
{
  return &domain->model->material[domain->material[point->cell]];
}

static inline Plane PlaneAt(const Domain *domain, const CofemPoint *point)
{
  return domain->section[domain->material[point->cell]].plane;
}

/* The body's extent across the mesh, a factor of every integral: 1, a thickness, or a ring's circumference. */
static inline double WidthAt(const Domain *domain, const CofemPoint *point)
{
  const Section section = domain->section[domain->material[point->cell]];

  return section.plane == PLANE_AXISYMMETRIC ? 2 * PETSC_PI * fmax(point->x[0], 0) : section.thickness;
}

#endif
