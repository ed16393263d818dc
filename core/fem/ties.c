/* What equations demand of the rigid motions of bodies, and of the extra nodes. They are taken as given, since solving
 * them for their dependent unknowns magnifies the rounding of their coefficients. */
#include "fem/gaps.h"
#include "mesh/idmap.h"

/* Where a node of the mesh is. All are doubles so that the ranks can add them up. */
typedef struct {
  double body, x[3];
} Site;

typedef struct {
  const Constraints *constraints;
  PetscIdMap         member; /* of each id */
  Site              *site;   /* [mesh_members] */
  GapTerm           *row;
} Ties;

static PetscErrorCode FindSites(const Constraints *c, const Bodies *bodies, Site **site)
{
  const CofemMeshInfo *info = &c->mesh->info;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(c->mesh_members + 1, site));
  for (PetscInt m = 0; m < c->mesh_members; m++) {
    const PetscInt node = c->member[m].local;

    if (node < 0 || node >= info->owned_nodes) continue;
    (*site)[m].body = bodies->of_node[node];
    memcpy((*site)[m].x, info->coordinates + 3 * (size_t)node, sizeof(*site)->x);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, *site, (int)(c->mesh_members * (sizeof(Site) / sizeof(double))), MPI_DOUBLE,
                             MPI_SUM, info->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fixed unknowns count for the row's size only, so a coefficient that is mere rounding beside theirs holds nothing. */
static PetscErrorCode AddRow(const Ties *ties, const CofemTerm *term, const CofemTerm *end, Gaps *gaps)
{
  const Constraints *c = ties->constraints;
  GapTerm           *row = ties->row;
  PetscInt           count = 0, m = 0;
  double             size = 0;

  PetscFunctionBegin;
  for (; term < end; term++) {
    PetscCall(PetscIdMapGet(ties->member, term->node, &m));

    const double coefficient = term->coefficient / c->member[m].scale;

    size = fmax(size, fabs(coefficient));
    if (coefficient == 0 || c->fixed[m * c->components + term->component]) continue;
    if (m < c->mesh_members) {
      row[count++] = GapOfBody(gaps, (PetscInt)ties->site[m].body, ties->site[m].x, term->component, coefficient);
    } else {
      row[count] = (GapTerm){.member = gaps->bodies->count + m - c->mesh_members};
      row[count++].value[term->component] = coefficient;
    }
  }
  for (PetscInt k = 0; k < count; k++)
    for (int mode = 0; mode < MODES; mode++) row[k].value[mode] /= size;
  PetscCall(GapsAdd(gaps, count, row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRows(Ties *ties, const CofemConstraints *given, Gaps *gaps)
{
  const Constraints *c = ties->constraints;
  PetscInt           longest = 0;

  PetscFunctionBegin;
  PetscCall(PetscIdMapCreate(&ties->member));
  for (PetscInt m = 0; m < c->members; m++) PetscCall(PetscIdMapSet(ties->member, c->member[m].id, m));
  for (PetscInt e = 0; e < given->equations; e++) longest = PetscMax(longest, given->start[e + 1] - given->start[e]);
  PetscCall(PetscMalloc1(longest, &ties->row));
  for (PetscInt e = 0; e < given->equations; e++)
    PetscCall(AddRow(ties, given->term + given->start[e], given->term + given->start[e + 1], gaps));
  PetscCall(PetscFree(ties->row));
  PetscCall(PetscIdMapDestroy(&ties->member));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GapsAddEquations(const Constraints *constraints, const CofemConstraints *given, bool root, Gaps *gaps)
{
  Ties ties = {.constraints = constraints};

  PetscFunctionBegin;
  PetscCall(FindSites(constraints, gaps->bodies, &ties.site));
  if (root) PetscCall(AddRows(&ties, given, gaps));
  PetscCall(PetscFree(ties.site));
  PetscFunctionReturn(PETSC_SUCCESS);
}
