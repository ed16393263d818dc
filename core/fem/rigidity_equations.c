/* What equations demand of the rigid motions of bodies, and of the extra nodes. They are taken as given, since solving
 * them for their dependent unknowns magnifies the rounding of their coefficients.
 *
 * Each rank turns its share of them into rows. Thousands of those may join the same two bodies, where a dozen say it
 * all. So the ranks choose a few together, and rank 0 gets only those. */
#include "fem/given_equations.h"
#include "fem/lumps.h"
#include "fem/rigidity.h"
#include "fem/rounding.h"
#include "mesh/idmap.h"

/* Rows with more blocks than this are all kept. A rigid body's have three. */
enum { MOST_BLOCKS = 5, WIDTH = MOST_BLOCKS * MODES };

/* What an owner tells of a member. */
typedef struct {
  double   x[3], spacing, scale;
  PetscInt block; /* an extra node's is the number of bodies plus its own among the extra nodes */
  int      fixed; /* a bit for each component */
} Site;

static PetscErrorCode DescribeOwnedMembers(const Constraints *c, const Bodies *bodies, const PetscInt *place,
                                           Site *site)
{
  PetscInt count = 0, *node;
  double  *spacing;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(c->mesh_members, &spacing, c->mesh_members, &node));
  for (PetscInt m = 0; m < c->mesh_members; m++)
    if (c->member[m].owned) node[count++] = c->member[m].local;
  PetscCall(SpacingAtNodes(c->mesh, count, node, spacing));
  for (PetscInt m = 0, k = 0; m < c->members; m++) {
    const Member *member = &c->member[m];

    if (!member->owned) continue;
    Site *s = &site[place[k]];

    s->scale = member->scale;
    for (PetscInt i = 0, j = m * c->components; i < c->components; i++, j++) {
      const bool sprung = ConstraintsHasLump(c, j) && LumpsWeight(c->lumps, c->lumps->form, ConstraintsExtra(c, j)) > 0;

      s->fixed |= (c->fixed[j] || sprung) << i;
    }
    if (m < c->mesh_members) {
      memcpy(s->x, c->mesh->info.coordinates + 3 * (size_t)member->local, sizeof s->x);
      s->spacing = spacing[k];
      s->block = bodies->of_node[member->local];
    } else {
      s->spacing = INFINITY;
      s->block = bodies->count + member->number - (PetscInt)c->mesh->info.global_nodes;
    }
    k++;
  }
  PetscCall(PetscFree2(spacing, node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Term k of the share is at site[place[k]]. The caller frees both. */
static PetscErrorCode FindSites(const Constraints *c, const Bodies *bodies, const CofemConstraints *share, Site **site,
                                PetscInt **place)
{
  const PetscInt terms = share->equations ? share->start[share->equations] - share->start[0] : 0;
  PetscInt       count = terms, sites;
  int64_t       *id;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)terms + c->members + 1, &id));
  PetscCall(PetscMalloc1((size_t)terms + c->members + 1, place));
  for (PetscInt k = 0; k < terms; k++) id[k] = share->term[share->start[0] + k].node;
  for (PetscInt m = 0; m < c->members; m++)
    if (c->member[m].owned) id[count++] = c->member[m].id;
  PetscCall(KeysNumber(count, id, *place, &sites));
  PetscCall(PetscCalloc1(sites + 1, site));
  PetscCall(DescribeOwnedMembers(c, bodies, *place + terms, *site));
  PetscCall(ReduceByKey(c->mesh->info.comm, sites, id, sizeof **site, MPI_BYTE, MPI_BOR, *site));
  PetscCall(PetscFree(id));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fixed unknowns count for the row's size only, so a coefficient that is mere rounding beside theirs holds nothing. */
static PetscErrorCode AddRow(PetscInt count, const CofemTerm *term, const Site *site, const PetscInt *place,
                             RigidityTerm *work, Rigidity *rigidity)
{
  RigidityRow row = {.inexact = true, .spacing = INFINITY};
  double      largest = 0, squares = 0; /* the latter of the free coefficients over the largest */

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) largest = fmax(largest, fabs(term[k].coefficient / site[place[k]].scale));
  for (PetscInt k = 0; k < count; k++) {
    const Site *s = &site[place[k]];

    if (term[k].coefficient == 0 || s->fixed >> term[k].component & 1) continue;
    const double coefficient = term[k].coefficient / s->scale / largest;

    squares += coefficient * coefficient;
    row.spacing = fmin(row.spacing, s->spacing);
    if (s->block < rigidity->bodies->count) {
      work[row.length++] = RigidityTermOfBody(rigidity, s->block, s->x, term[k].component, coefficient);
    } else {
      work[row.length] = (RigidityTerm){.block = s->block};
      work[row.length++].value[term[k].component] = coefficient;
    }
  }
  /* The rounding errors of a long row, such as a mean, add up like the root of the squares. */
  for (PetscInt k = 0; k < row.length && squares > 4; k++)
    for (int m = 0; m < MODES; m++) work[k].value[m] *= 2 / sqrt(squares);
  PetscCall(RigidityAdd(rigidity, row, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddShare(const Constraints *c, const CofemConstraints *share, Rigidity *rigidity)
{
  PetscInt      longest = 0, *place;
  Site         *site;
  RigidityTerm *work;

  PetscFunctionBegin;
  PetscCall(FindSites(c, rigidity->bodies, share, &site, &place));
  for (PetscInt e = 0; e < share->equations; e++) longest = PetscMax(longest, share->start[e + 1] - share->start[e]);
  PetscCall(PetscMalloc1(longest, &work));
  for (PetscInt e = 0; e < share->equations; e++)
    PetscCall(AddRow(share->start[e + 1] - share->start[e], share->term + share->start[e], site,
                     place + (share->start[e] - share->start[0]), work, rigidity));
  PetscCall(PetscFree(work));
  PetscCall(PetscFree(place));
  PetscCall(PetscFree(site));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same number for rows with the same blocks. Other rows share it with a chance of 2^-64. */
static int64_t PatternOf(const RigidityRow *row)
{
  PetscHash64_t hash = 0;

  for (PetscInt k = 0; k < row->length; k++) hash = PetscHash_UInt64_64(hash + 1) ^ (PetscHash64_t)row->term[k].block;
  return (int64_t)hash;
}

/* The rows among which a few are being chosen, in sets of one pattern. */
typedef struct {
  PetscInt   rows, sets;
  PetscInt  *row;      /* [rows] among all of this rank's */
  PetscInt  *set;      /* [rows] */
  size_t    *start;    /* [rows + 1] into residual */
  double    *residual; /* what the chosen rows of its set leave of each */
  Rendezvous copies;   /* of the sets */
} Choice;

/* Keeps the rows that have too many blocks, or of whose pattern there are no more than it has columns. */
static PetscErrorCode KeepRareRows(MPI_Comm comm, PetscInt rows, const RigidityRow *row, bool *keep)
{
  PetscInt sets, *set;
  int64_t *pattern, *count;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3(rows, &pattern, rows, &count, rows, &set));
  for (PetscInt i = 0; i < rows; i++) pattern[i] = PatternOf(&row[i]);
  PetscCall(KeysNumber(rows, pattern, set, &sets));
  for (PetscInt i = 0; i < rows; i++) count[set[i]]++;
  PetscCall(ReduceByKey(comm, sets, pattern, 1, MPI_INT64_T, MPI_SUM, count));
  for (PetscInt i = 0; i < rows; i++) keep[i] = row[i].length > MOST_BLOCKS || count[set[i]] <= MODES * row[i].length;
  PetscCall(PetscFree3(pattern, count, set));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChoiceCreate(MPI_Comm comm, PetscInt rows, const RigidityRow *row, const bool *keep,
                                   Choice *choice)
{
  int64_t *pattern;

  PetscFunctionBegin;
  *choice = (Choice){0};
  PetscCall(PetscCalloc3(rows + 1, &choice->start, rows, &choice->row, rows, &choice->set));
  PetscCall(PetscMalloc1(rows, &pattern));
  for (PetscInt i = 0; i < rows; i++) {
    if (keep[i]) continue;
    pattern[choice->rows] = PatternOf(&row[i]);
    choice->row[choice->rows] = i;
    choice->start[choice->rows + 1] = choice->start[choice->rows] + (size_t)MODES * row[i].length;
    choice->rows++;
  }
  PetscCall(KeysNumber(choice->rows, pattern, choice->set, &choice->sets));
  PetscCall(RendezvousCreate(comm, choice->sets, pattern, &choice->copies));
  PetscCall(PetscFree(pattern));
  PetscCall(PetscMalloc1(choice->start[choice->rows] + 1, &choice->residual));
  for (PetscInt i = 0; i < choice->rows; i++)
    for (PetscInt k = 0; k < row[choice->row[i]].length; k++)
      PetscCall(
          PetscArraycpy(choice->residual + choice->start[i] + MODES * k, row[choice->row[i]].term[k].value, MODES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double DotResidual(const Choice *choice, PetscInt i, const double *v)
{
  double dot = 0;

  for (size_t k = 0; k < choice->start[i + 1] - choice->start[i]; k++)
    dot += choice->residual[choice->start[i] + k] * v[k];
  return dot;
}

/* As MPI_DOUBLE_INT, for MPI_MAXLOC. */
typedef struct {
  double square;
  int    rank;
} Bid;

/* Keeps in each set the row with the longest residual, and gives all ranks that residual's direction. Of equally long
 * ones it takes the first, so the choice does not depend on the number of ranks. */
static PetscErrorCode ChooseLongest(const Choice *choice, bool *keep, double (*direction)[WIDTH], bool *any)
{
  const double negligible = PetscSqr(1e-3 * NARROWEST_GAP);
  PetscMPIInt  rank;
  PetscInt    *best;
  Bid         *bid;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(choice->copies.route.comm, &rank));
  PetscCall(PetscCalloc2(choice->sets, &bid, choice->sets, &best));
  for (PetscInt i = 0; i < choice->rows; i++) {
    const double square = DotResidual(choice, i, choice->residual + choice->start[i]);

    if (square <= bid[choice->set[i]].square) continue;
    bid[choice->set[i]] = (Bid){square, rank};
    best[choice->set[i]] = i;
  }
  PetscCall(RendezvousReduce(&choice->copies, 1, MPI_DOUBLE_INT, MPI_MAXLOC, bid));
  PetscCall(PetscArrayzero(direction, choice->sets));
  *any = false;
  for (PetscInt s = 0; s < choice->sets; s++) {
    if (bid[s].square <= negligible || bid[s].rank != rank) continue;
    *any = keep[choice->row[best[s]]] = true;
    for (size_t k = choice->start[best[s]]; k < choice->start[best[s] + 1]; k++)
      direction[s][k - choice->start[best[s]]] = choice->residual[k] / sqrt(bid[s].square);
  }
  PetscCall(PetscFree2(bid, best));
  PetscCall(RendezvousReduce(&choice->copies, WIDTH, MPI_DOUBLE, MPI_SUM, direction));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, any, 1, MPI_C_BOOL, MPI_LOR, choice->copies.route.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gram-Schmidt with pivoting. The chosen rows span the others, and resist each motion about as firmly as any does. */
static PetscErrorCode ChooseRows(MPI_Comm comm, PetscInt rows, const RigidityRow *row, bool *keep)
{
  Choice choice;
  double(*direction)[WIDTH];
  bool any = true;

  PetscFunctionBegin;
  PetscCall(KeepRareRows(comm, rows, row, keep));
  PetscCall(ChoiceCreate(comm, rows, row, keep, &choice));
  PetscCall(PetscMalloc1(choice.sets + 1, &direction));
  for (int round = 0; round < WIDTH && any; round++) {
    PetscCall(ChooseLongest(&choice, keep, direction, &any));
    for (PetscInt i = 0; i < choice.rows; i++) {
      const double *v = direction[choice.set[i]], along = DotResidual(&choice, i, v);

      for (size_t k = 0; k < choice.start[i + 1] - choice.start[i]; k++)
        choice.residual[choice.start[i] + k] -= along * v[k];
    }
  }
  PetscCall(PetscFree(direction));
  PetscCall(PetscFree(choice.residual));
  PetscCall(PetscFree3(choice.start, choice.row, choice.set));
  PetscCall(RendezvousDestroy(&choice.copies));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives rank 0 the items of all ranks, in their order. The caller frees them. */
static PetscErrorCode GatherAtRoot(MPI_Comm comm, PetscInt count, int bytes, const void *items, PetscInt *all,
                                   void *gathered_pointer)
{
  PetscMPIInt *root;
  Route        route;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(count, &root));
  PetscCall(RouteCreate(comm, count, root, &route));
  PetscCall(RouteSend(&route, bytes, items, gathered_pointer));
  *all = route.received;
  PetscCall(RouteDestroy(&route));
  PetscCall(PetscFree(root));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the extra nodes that are in a row get a block. */
static PetscErrorCode RenumberExtraNodes(PetscInt terms, RigidityTerm *term, Rigidity *rigidity)
{
  const PetscInt bodies = rigidity->bodies->count;
  PetscInt       count = 0, *extra;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(terms + 1, &extra));
  for (PetscInt k = 0; k < terms; k++)
    if (term[k].block >= bodies) extra[count++] = term[k].block;
  PetscCall(PetscSortRemoveDupsInt(&count, extra));
  for (PetscInt k = 0, place; k < terms; k++) {
    if (term[k].block < bodies) continue;
    PetscCall(PetscFindInt(term[k].block, count, extra, &place));
    term[k].block = bodies + place;
  }
  rigidity->blocks = bodies + count;
  PetscCall(PetscFree(extra));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the kept rows of all ranks to the matrix of rank 0. It overwrites `row`. */
static PetscErrorCode SendKeptRows(MPI_Comm comm, PetscInt rows, RigidityRow *row, const bool *keep, Rigidity *rigidity)
{
  PetscInt      kept = 0, terms = 0;
  RigidityRow  *all_rows;
  RigidityTerm *term, *all_terms;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < rows; i++) {
    if (keep[i]) terms += row[i].length;
    if (keep[i]) row[kept++] = row[i];
  }
  PetscCall(PetscMalloc1(terms + 1, &term));
  for (PetscInt i = 0, next = 0; i < kept; next += row[i++].length)
    PetscCall(PetscArraycpy(term + next, row[i].term, row[i].length));
  PetscCall(GatherAtRoot(comm, kept, sizeof *row, row, &kept, &all_rows));
  PetscCall(GatherAtRoot(comm, terms, sizeof *term, term, &terms, &all_terms));
  PetscCall(RenumberExtraNodes(terms, all_terms, rigidity));
  for (PetscInt i = 0, next = 0; i < kept; next += all_rows[i++].length)
    PetscCall(RigidityAdd(rigidity, all_rows[i], all_terms + next));
  PetscCall(PetscFree(all_terms));
  PetscCall(PetscFree(all_rows));
  PetscCall(PetscFree(term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RigidityAddEquations(const Constraints *constraints, const CofemConstraints *given, Rigidity *rigidity)
{
  MPI_Comm               comm = constraints->mesh->info.comm;
  const CofemConstraints share = ConstraintsShareOf(comm, given);
  Rigidity               mine;
  RigidityRow           *row;
  PetscInt               rows;
  bool                  *keep;

  PetscFunctionBegin;
  PetscCall(RigidityCreate(rigidity->bodies, constraints->components, &mine));
  PetscCall(AddShare(constraints, &share, &mine));
  PetscCall(RigidityTakeRows(&mine, &rows, &row));
  PetscCall(PetscMalloc1(rows, &keep));
  PetscCall(ChooseRows(comm, rows, row, keep));
  PetscCall(SendKeptRows(comm, rows, row, keep, rigidity));
  PetscCall(PetscFree(keep));
  PetscCall(RigidityDestroy(&mine));
  PetscFunctionReturn(PETSC_SUCCESS);
}
