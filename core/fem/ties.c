/* What equations demand of the rigid motions of bodies, and of the extra nodes. */
#include "fem/gaps.h"
#include "mesh/fault.h"
#include "mesh/idmap.h"

/* A node that equations name. The members are doubles so that the ranks can add them up. */
typedef struct {
  double member; /* plus one; zero for a node that does not exist */
  double held;   /* a bit for each component */
  double x[3];
} Site;

typedef struct {
  const CofemConstraints *constraints;
  PetscInt                bodies, sites;
  PetscInt               *site_of_term;
  Site                   *site;
  double                 *unit; /* [extra_nodes] how far a value of 1 there moves the mesh; zero if that is unknown */
} Ties;

static double HeldBits(int components, const bool *held, PetscInt node)
{
  int bits = 0;

  for (int c = 0; c < components; c++) bits |= held[(size_t)node * components + c] << c;
  return bits;
}

static PetscErrorCode FindSites(CofemMesh mesh, const Bodies *bodies, int components, const bool *held, Ties *ties)
{
  const CofemConstraints *constraints = ties->constraints;
  const PetscInt          terms = constraints->start[constraints->equations];
  PetscIdMap              index;
  PetscInt                s = -1;

  PetscFunctionBegin;
  PetscCall(PetscIdMapCreate(&index));
  PetscCall(PetscMalloc1(terms, &ties->site_of_term));
  for (PetscInt k = constraints->start[0]; k < terms; k++) {
    PetscCall(IdMapInsert(index, constraints->term[k].node, ties->sites, &ties->site_of_term[k]));
    ties->sites += ties->site_of_term[k] == ties->sites;
  }
  PetscCall(PetscCalloc1(ties->sites + 1, &ties->site));
  for (PetscInt node = 0; node < mesh->info.owned_nodes; node++) {
    const double *x = mesh->info.coordinates + 3 * (size_t)node;

    PetscCall(PetscIdMapGet(index, mesh->info.node_id[node], &s));
    if (s >= 0) ties->site[s] = (Site){bodies->of_node[node] + 1, HeldBits(components, held, node), {x[0], x[1], x[2]}};
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, ties->site, (int)(ties->sites * (sizeof(Site) / sizeof(double))), MPI_DOUBLE,
                             MPI_SUM, mesh->info.comm));
  for (PetscInt e = 0; e < constraints->extra_nodes; e++) {
    PetscCall(PetscIdMapGet(index, constraints->extra_id[e], &s));
    if (s >= 0) ties->site[s] = (Site){bodies->count + e + 1, .held = HeldBits(components, held, mesh->info.nodes + e)};
  }
  PetscCall(PetscIdMapDestroy(&index));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt MemberOf(const Ties *ties, PetscInt term)
{
  return (PetscInt)ties->site[ties->site_of_term[term]].member - 1;
}

static bool IsHeld(const Ties *ties, PetscInt term)
{
  return (int)ties->site[ties->site_of_term[term]].held >> ties->constraints->term[term].component & 1;
}

static void CheckTerms(const Ties *ties, int components, Fault *fault)
{
  const CofemConstraints *constraints = ties->constraints;

  for (PetscInt k = constraints->start[0]; k < constraints->start[constraints->equations]; k++) {
    const CofemTerm *term = &constraints->term[k];

    if (MemberOf(ties, k) < 0)
      FaultSet(fault, "an equation names node %" PRId64 ", which is neither in an element nor an extra node",
               term->node);
    if (term->component < 0 || term->component >= components)
      FaultSet(fault, "an equation names component %d of node %" PRId64 ", which has only 0 to %d", term->component,
               term->node, components - 1);
    if (!isfinite(term->coefficient))
      FaultSet(fault, "an equation's coefficient for node %" PRId64 " is not finite", term->node);
  }
}

/* The largest coefficient of a mesh node, or of an extra one whose unit is known. */
static double Scale(const Ties *ties, PetscInt equation)
{
  const CofemConstraints *constraints = ties->constraints;
  double                  scale = 0;

  for (PetscInt k = constraints->start[equation]; k < constraints->start[equation + 1]; k++) {
    const PetscInt extra = MemberOf(ties, k) - ties->bodies;
    const double   unit = extra < 0 ? 1 : ties->unit[extra];

    if (unit > 0) scale = fmax(scale, fabs(constraints->term[k].coefficient) / unit);
  }
  return scale;
}

/* An extra node may stand for angles, whose coefficients are lengths in the user's units. Each round passes units on
 * through one more equation. What lies farther from the mesh than that is taken as it comes. */
static PetscErrorCode FindUnits(Ties *ties)
{
  const CofemConstraints *constraints = ties->constraints;
  const int               rounds = 4;
  double                 *largest;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(constraints->extra_nodes, &ties->unit));
  PetscCall(PetscCalloc1(constraints->extra_nodes, &largest));
  for (int round = 0; round < rounds && constraints->extra_nodes; round++) {
    for (PetscInt e = 0; e < constraints->equations; e++) {
      const double scale = Scale(ties, e);

      for (PetscInt k = constraints->start[e]; k < constraints->start[e + 1] && scale > 0; k++) {
        const PetscInt extra = MemberOf(ties, k) - ties->bodies;

        if (extra >= 0) largest[extra] = fmax(largest[extra], fabs(constraints->term[k].coefficient) / scale);
      }
    }
    for (PetscInt extra = 0; extra < constraints->extra_nodes; extra++)
      if (ties->unit[extra] == 0) ties->unit[extra] = largest[extra] == 0 && round == rounds - 1 ? 1 : largest[extra];
  }
  PetscCall(PetscFree(largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRows(const Ties *ties, Gaps *gaps)
{
  const CofemConstraints *constraints = ties->constraints;
  PetscInt                longest = 0;
  GapTerm                *row;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < constraints->equations; e++)
    longest = PetscMax(longest, constraints->start[e + 1] - constraints->start[e]);
  PetscCall(PetscMalloc1(longest, &row));
  for (PetscInt e = 0; e < constraints->equations; e++) {
    const double scale = Scale(ties, e);
    PetscInt     count = 0;

    for (PetscInt k = constraints->start[e]; k < constraints->start[e + 1]; k++) {
      const CofemTerm *term = &constraints->term[k];
      const PetscInt   member = MemberOf(ties, k);

      if (term->coefficient == 0 || IsHeld(ties, k)) continue;
      if (member < ties->bodies) {
        row[count] =
            GapOfBody(gaps, member, ties->site[ties->site_of_term[k]].x, term->component, term->coefficient / scale);
      } else {
        row[count] = (GapTerm){.member = member};
        row[count].value[term->component] = term->coefficient / ties->unit[member - ties->bodies] / scale;
      }
      count++;
    }
    PetscCall(GapsAdd(gaps, count, row));
  }
  PetscCall(PetscFree(row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GapsAddEquations(CofemMesh mesh, int components, const bool *held, const CofemConstraints *constraints,
                                Gaps *gaps)
{
  Ties        ties = {constraints, .bodies = gaps->bodies->count};
  Fault       fault = {0};
  PetscMPIInt rank;

  PetscFunctionBegin;
  if (!constraints || !constraints->equations) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(mesh->info.comm, &rank));
  PetscCall(FindSites(mesh, gaps->bodies, components, held, &ties));
  CheckTerms(&ties, components, &fault);
  if (rank == 0 && !FaultIsSet(&fault)) {
    PetscCall(FindUnits(&ties));
    PetscCall(AddRows(&ties, gaps));
  }
  PetscCall(PetscFree(ties.site_of_term));
  PetscCall(PetscFree(ties.site));
  PetscCall(PetscFree(ties.unit));
  PetscCall(FaultShare(mesh->info.comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}
