/* Each rank holds only its share of the constraints, and their elimination does not depend on the number of ranks. The
 * same slab is made on all ranks, and on each rank alone. Run it with -malloc_dump, with which PETSc counts
 * its memory. */
#include "../check.h"
#include "fem/elimination.h"
#include "fem/supports.h"

enum { CELLS = 40, SIDE = CELLS + 1, FACE = SIDE * SIDE, MOST_EQUATIONS = 4 * FACE, BODY = 1000000 };

static struct {
  PetscInt  count, terms, start[MOST_EQUATIONS + 1];
  CofemTerm term[5 * MOST_EQUATIONS];
} list;

typedef struct {
  int64_t  members, terms, bytes; /* the most on any rank */
  uint64_t checksum;              /* of all rows */
} Counts;

static int64_t Node(int i, int j, int layer)
{
  return 1 + i % SIDE + SIDE * (j % SIDE) + FACE * layer;
}

static void AddTerm(int64_t node, int component, double coefficient)
{
  list.term[list.terms++] = (CofemTerm){node, component, coefficient};
}

static void EndEquation(void)
{
  list.start[++list.count] = list.terms;
}

/* Each of these adds the equations of one node of the top face. */
static void RigidBody(int i, int j)
{
  const double arm[3] = {i, j, 2};

  for (int c = 0; c < 3; c++) {
    AddTerm(Node(i, j, 2), c, 1);
    AddTerm(BODY, c, -1);
    AddTerm(BODY + 1, (c + 1) % 3, -arm[(c + 2) % 3]);
    AddTerm(BODY + 1, (c + 2) % 3, arm[(c + 1) % 3]);
    EndEquation();
  }
}

/* Neighbours share their masters, so all equations of a direction are connected. */
static void Tie(int i, int j)
{
  for (int c = 0; c < 3; c++) {
    AddTerm(Node(i, j, 2), c, 1);
    for (int k = 0; k < 4; k++) AddTerm(Node(i + k % 2, j + k / 2, 1), c, -0.25);
    EndEquation();
  }
}

/* No equation has an unknown to itself. */
static void SkewSupports(int i, int j)
{
  for (int k = 0; k < 2; k++) {
    for (int c = 0; c < 3; c++) AddTerm(Node(i, j, 2), c, cos(i + 2 * j + 2 * k + c * (1 + k)));
    EndEquation();
  }
}

/* A star that is written with its centre first. */
static void Star(int i, int j)
{
  AddTerm(Node(0, 0, 1), 0, 1);
  AddTerm(Node(i, j, 2), 0, -1);
  EndEquation();
}

/* Chains of equations among far nodes, some held, and a rigid body on a skew line. */
static void Tangle(int i, int j)
{
  unsigned short seed[3] = {(unsigned short)i, (unsigned short)j, 7};

  if (i == j) RigidBody(i, j);
  for (int k = 0; k < 4; k++) (void)nrand48(seed);
  for (int k = 0; k < 3; k++)
    AddTerm(Node((int)(nrand48(seed) % SIDE), (int)(nrand48(seed) % SIDE), k ? (int)(nrand48(seed) % 2) : 1),
            (int)(nrand48(seed) % 3), 0.5 + erand48(seed));
  EndEquation();
}

static uint64_t Mix(uint64_t hash, uint64_t value)
{
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

static uint64_t Checksum(const Constraints *c)
{
  uint64_t sum = 0, bits;

  for (PetscInt j = 0; j < 3 * c->members; j++) {
    const uint64_t unknown = Mix(1, 3 * c->member[j / 3].id + j % 3);

    if (!ConstraintsOwns(c, j)) continue;
    sum += Mix(unknown, c->fixed[j] + 2 * c->dependent[j]);
    for (PetscInt k = 0; k < c->row[j].length; k++) {
      const Term term = c->row[j].term[k];

      memcpy(&bits, &term.coefficient, sizeof bits);
      sum += Mix(Mix(unknown, 3 * c->member[term.unknown / 3].id + term.unknown % 3), bits);
    }
  }
  return sum;
}

static void ListEquations(CofemMesh mesh, void (*add)(int, int), bool distributed)
{
  list.count = list.terms = 0;
  for (int k = 0; k < FACE && !distributed; k++) add(k % SIDE, k / SIDE);
  for (PetscInt node = 0; node < mesh->info.owned_nodes && distributed; node++) {
    const int k = (int)(mesh->info.node_id[node] - Node(0, 0, 2));

    if (k >= 0) add(k % SIDE, k / SIDE);
  }
}

static Counts Count(MPI_Comm comm, void (*add)(int, int), bool distributed)
{
  CofemMesh      mesh;
  CofemForm      form;
  Constraints    c;
  bool          *held;
  PetscLogDouble before, peak;

  OK(CofemMeshCreateBox(comm, COFEM_HEX8, (double[]){CELLS, CELLS, 2}, (PetscInt[]){CELLS, CELLS, 2}, &mesh));
  OK(CofemMeshSetUp(mesh, 0));
  OK(CofemFormCreate(mesh, 3, &form));
  OK(PetscCalloc1(3 * (mesh->info.nodes + 2), &held));
  for (PetscInt k = 0; k < 3 * mesh->info.nodes; k++) held[k] = mesh->info.node_id[k / 3] < Node(0, 0, 1);
  ListEquations(mesh, add, distributed);
  const CofemConstraints given = {2,         (int64_t[]){BODY, BODY + 1}, list.count, list.start,
                                  list.term, .distributed = distributed};

  OK(PetscMallocGetCurrentUsage(&before));
  OK(PetscMallocPushMaximumUsage(1));
  OK(ConstraintsCreate(mesh, 3, held, &given, NULL, &c));
  OK(SupportsCheck(form, &c, &given));
  OK(PetscMallocPopMaximumUsage(1, &peak));
  Counts counts = {c.members, c.terms, (int64_t)(peak - before), Checksum(&c)};

  MPI_Allreduce(MPI_IN_PLACE, &counts, 3, MPI_INT64_T, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, &counts.checksum, 1, MPI_UINT64_T, MPI_SUM, comm);
  OK(ConstraintsDestroy(&c));
  OK(PetscFree(held));
  OK(CofemFormDestroy(&form));
  OK(CofemMeshDestroy(&mesh));
  return counts;
}

/* Each unknown is the one before plus a held one, so the rows grow to half the square of their number in all. The links
 * are dealt out in turn, so the chain changes ranks at each. */
static void TestDealtChain(int rank, int ranks)
{
  enum { LINKS = 400 };
  EquationList chain = {0};

  for (int e = 0; e < LINKS / ranks; e++) {
    const int        link = e * ranks + rank, number = rank * (LINKS / ranks) + e;
    const ListedTerm term[] = {{number, 1, link + 1, 2, .first = true},
                               {number, -1, link, 2, .held = link == 0},
                               {number, -1, LINKS + 1 + link, 1, .held = true}};

    OK(EquationListAppend(&chain, 3, term));
  }
  for (int enough = 0; enough < 2; enough++) {
    const EliminationRules rules = {.first_extra = 3 * LINKS, .most_terms = LINKS * LINKS / (enough ? 1 : 4)};
    Elimination            result = {0};
    EquationList           row = {0};

    OK(EliminateInParallel(PETSC_COMM_WORLD, &chain, &rules, &result));
    CHECK(result.too_long == !enough);
    OK(EliminationFetchRows(PETSC_COMM_WORLD, &result, 1, &(int64_t){LINKS - ranks}, &row, NULL));
    CHECK(!enough || row.count == LINKS - ranks + 2);
    for (PetscInt k = 1; k < row.count; k++) CHECK(row.term[k].held && row.term[k].coefficient == 1);
    OK(EquationListDestroy(&row));
    OK(EliminationDestroy(&result));
  }
  OK(EquationListDestroy(&chain));
}

int main(int argc, char **argv)
{
  static const struct {
    const char *name;
    void (*add)(int, int);
  } models[] = {{"rigid body", RigidBody}, {"tie", Tie}, {"skew supports", SkewSupports}, {"star", Star}};
  int rank, ranks;

  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  PetscLogMemory = PETSC_TRUE;
  for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(models); m++) {
    const Counts alone = Count(PETSC_COMM_SELF, models[m].add, false);

    for (int distributed = 0; distributed < 2; distributed++) {
      const Counts shared = Count(PETSC_COMM_WORLD, models[m].add, distributed);
      const double most = 1.8 / ranks; /* ghosts come on top of an even share */

      OK(PetscPrintf(PETSC_COMM_WORLD, "%s%s: of %d members %d, of %d terms %d, of %d kB at the peak %d\n",
                     models[m].name, distributed ? ", distributed" : "", (int)alone.members, (int)shared.members,
                     (int)alone.terms, (int)shared.terms, (int)(alone.bytes / 1000), (int)(shared.bytes / 1000)));
      CHECK(shared.members <= most * alone.members && shared.terms <= most * alone.terms);
      CHECK(shared.bytes > 0 && shared.bytes <= most * alone.bytes);
      CHECK(shared.checksum == alone.checksum);
    }
  }
  CHECK(Count(PETSC_COMM_WORLD, Tangle, false).checksum == Count(PETSC_COMM_SELF, Tangle, false).checksum);
  TestDealtChain(rank, ranks);
  return PetscFinalize();
}
