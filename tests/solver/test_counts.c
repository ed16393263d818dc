/* Counts near 2^31, in little memory. They are only claimed where that is enough. Elsewhere the library's sources are
 * compiled into this program with small limits: 10,000 blocks or entries, 625 ghosts and 100 pieces. */
#include "../check.h"
#include "fem/bodies.h"
#include "mesh/build.h"
#include "mesh/route.h"
#include "solver/algebra/ghost_rows.h"
#include "solver/placement/placement.h"

#include <sys/mman.h>

#define FAILS(call, code, text) (Quieten(), CheckFailure(call, code, text, __LINE__))
#define REFUSED(call, text) FAILS(call, PETSC_ERR_USER_INPUT, text)

static const double size[3] = {1, 1, 1};
static MPI_Comm     world;
static PetscMPIInt  rank, ranks;

static void Quieten(void)
{
  OK(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
}

/* Every rank makes this check, so a refusal that only some of them raise fails it. */
static void CheckFailure(PetscErrorCode code, PetscErrorCode expected, const char *text, int line)
{
  char *message;

  OK(PetscPopErrorHandler());
  CheckThat(code == expected, "the call fails as expected", __FILE__, line);
  OK(PetscErrorMessage(code, NULL, (void *)&message));
  CheckThat(strstr(message, text), message, __FILE__, line);
}

static CofemMesh MakeBox(CofemShape shape, PetscInt x, PetscInt y)
{
  CofemMesh mesh;

  OK(CofemMeshCreateBox(world, shape, size, (PetscInt[]){x, y, 1}, &mesh));
  OK(CofemMeshSetUp(mesh, 0));
  return mesh;
}

static void TestForeseenNodes(CofemShape shape, const PetscInt cells[3], PetscInt refinements)
{
  CofemMesh mesh;

  OK(CofemMeshCreateBox(world, shape, size, cells, &mesh));
  const double foreseen = MeshPredictNodes(mesh, refinements);
  OK(CofemMeshSetUp(mesh, refinements));
  CHECK(foreseen == (double)mesh->info.global_nodes);
  OK(CofemMeshDestroy(&mesh));
}

/* 2^31 - 2 is 3 * 2 * (11 * 31 * 331) * (3 * 7 * 151). */
static void TestUnknownsOfBoxes(void)
{
  CofemMesh mesh;

  OK(CofemMeshCreateBox(world, COFEM_HEX8, size, (PetscInt[]){112870, 3170, 1}, &mesh));
  OK(CofemMeshCheckUnknowns(mesh, 0, PETSC_DETERMINE));
  REFUSED(CofemMeshCheckUnknowns(mesh, 0, 4), "2863311528 unknowns");
  OK(CofemMeshDestroy(&mesh));
  OK(CofemMeshCreateBox(world, COFEM_HEX8, size, (PetscInt[]){112871, 3170, 1}, &mesh));
  REFUSED(CofemMeshCheckUnknowns(mesh, 0, PETSC_DETERMINE), "2147502672 unknowns");
  OK(CofemMeshDestroy(&mesh));
}

static void TestUnknownsOfForms(void)
{
  CofemMesh   mesh = MakeBox(COFEM_HEX8, 1, 1);
  const bool  held[27] = {false};
  CofemForm   form;
  CofemSolver solver;
  PetscInt    group;

  mesh->info.global_nodes = 715827883;
  REFUSED(CofemFormCreate(mesh, 3, &form), "2147483649 unknowns");
  mesh->info.global_nodes--;
  OK(CofemFormCreate(mesh, 3, &form));
  const CofemConstraints extra = {.extra_nodes = 1, .extra_id = (int64_t[]){9}};
  REFUSED(CofemSolverCreateConstrained(form, held, &extra, &solver), "2147483649 unknowns");
  const CofemConstraints many = {.extra_nodes = 2, .equations = 1, .start = (PetscInt[]){0, INT32_MAX}};
  REFUSED(CofemSolverCreateConstrained(form, held, &many, &solver), "extra nodes: at least 2147483649");
  REFUSED(CofemMeshAddSides(mesh, 300000000, NULL, &group), "too many listed sides");
  OK(CofemFormDestroy(&form));
  OK(CofemMeshDestroy(&mesh));
}

static void TestEntries(void)
{
  CofemMesh mesh;
  Route     route;

  /* The mean over three ranks would fit, but one has the only cell. It is refused before the first refinement. */
  OK(CofemMeshCreateBox(world, COFEM_QUAD4, size, (PetscInt[]){1, 1}, &mesh));
  REFUSED(CofemMeshSetUp(mesh, 6), "would list 16384 nodes");
  CHECK(!mesh->parent.mesh);
  OK(CofemMeshDestroy(&mesh));

  /* Each rank's own cells reach the limit, and the copies pass it. */
  OK(CofemMeshCreateBox(world, COFEM_QUAD4, size, (PetscInt[]){50 * ranks, 50}, &mesh));
  if (ranks == 1) OK(CofemMeshSetUp(mesh, 0));
  else REFUSED(CofemMeshSetUp(mesh, 0), "use more ranks");
  OK(CofemMeshDestroy(&mesh));

  REFUSED(RouteCreate(world, rank == ranks - 1 ? 1000000000 : 0, NULL, &route), "that one rank exchanges");
}

static void TestPieces(void)
{
  PetscInt count = 102 / ranks;
  Pair    *pair;

  OK(PetscMalloc1(count, &pair));
  for (PetscInt k = 0; k < count; k++) pair[k] = (Pair){rank, k};
  REFUSED(PairsUnite(world, &count, &pair), "pieces of the mesh");
  OK(PetscFree(pair));
}

/* Blocks of 3 x 3 beyond the first 8 GiB of an array, of which only their pages exist. */
static void TestFarItems(void)
{
  const PetscInt roots = 400000000, far[3] = {roots - 1, 5, roots / 3};
  const int      next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
  PetscSFNode    remote[3] = {{next, far[0]}, {next, far[1]}, {next, far[2]}};
  double         leaf[3][9];
  PetscSF        sf;
  double(*root)[9] =
      mmap(NULL, roots * sizeof *root, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

  CHECK(root != MAP_FAILED);
  OK(PetscSFCreate(world, &sf));
  OK(PetscSFSetGraph(sf, roots, 3, NULL, PETSC_COPY_VALUES, remote, PETSC_COPY_VALUES));
  for (int v = 0; v < 27; v++) root[far[v / 9]][v % 9] = 100 * rank + v;
  OK(CopyToLeaves(sf, sizeof *root, root, leaf));
  for (int v = 0; v < 27; v++) {
    CHECK(leaf[v / 9][v % 9] == 100 * next + v);
    leaf[v / 9][v % 9] = -100 * rank - v;
  }
  OK(CopyToRoots(sf, sizeof *root, leaf, root));
  for (int v = 0; v < 27; v++) CHECK(root[far[v / 9]][v % 9] == -100 * previous - v);
  OK(PetscSFDestroy(&sf));
  OK(munmap(root, roots * sizeof *root));
}

/* The last rank has all the rows and columns. */
static BlockMatrix *MakeOnes(PetscInt height, PetscInt width)
{
  PetscLayout  rows, columns;
  BlockMatrix *a;

  OK(LayoutCreate(world, rank == ranks - 1 ? height : 0, &rows));
  OK(LayoutCreate(world, rank == ranks - 1 ? width : 0, &columns));
  OK(BlockMatrixCreate(rows, 1, 1, &a));
  for (PetscInt i = 0; i < a->rows; i++) a->start[i + 1] = width;
  OK(BlockMatrixAllocate(a));
  for (PetscInt k = 0; k < a->start[a->rows]; k++) {
    a->column[k] = k % width;
    a->value[k] = 1;
  }
  OK(BlockMatrixLocalize(a, columns));
  OK(PetscLayoutDestroy(&rows));
  OK(PetscLayoutDestroy(&columns));
  return a;
}

/* Rows that are each short enough, but not together. */
static void TestBlocks(void)
{
  BlockMatrix *a = MakeOnes(3, 1), *b;

  OK(BlockMatrixCreate(a->layout, 3, 3, &b));
  for (PetscInt i = 0; i < b->rows; i++) b->start[i + 1] = 1500000000;
  REFUSED(BlockMatrixAllocate(b), "on one rank: at least 4500000000");
  OK(BlockMatrixDestroy(&b));
  OK(BlockMatrixCreateLocal(world, a->rows, 3, 3, &b)); /* as ghost rows are */
  for (PetscInt i = 0; i < b->rows; i++) b->start[i + 1] = 1500000000;
  REFUSED(BlockMatrixAllocate(b), "on one rank: at least 4500000000");
  OK(BlockMatrixDestroy(&a));
  OK(BlockMatrixDestroy(&b));
}

/* The product has n * n blocks. At 101 its room has last been doubled well below the limit. */
static void TestProduct(PetscInt n)
{
  BlockMatrix *r = MakeOnes(n, 1), *a = MakeOnes(1, 1), *p = MakeOnes(1, n), *c = NULL;

  if (n * n > 10000) REFUSED(GalerkinMultiply(r, a, p, &c), "blocks of a matrix on one rank");
  else {
    OK(GalerkinMultiply(r, a, p, &c));
    CHECK(c->start[c->rows] == c->rows * n);
  }
  OK(BlockMatrixDestroy(&r));
  OK(BlockMatrixDestroy(&a));
  OK(BlockMatrixDestroy(&p));
  OK(BlockMatrixDestroy(&c));
}

static void TestNodesOfDevice(void)
{
  const Halo halo = {.owned = ranks == 1 ? INT32_MAX : 1000000000};
  Engine     engine = {0};
  Exchange   exchange;
  int32_t   *map;

  OK(TeamCreate(world, &engine.team));
  REFUSED(ExchangeCreate(&engine, &halo, 1, &exchange, &map), "nodes on one device");
  OK(TeamDestroy(&engine.team));
}

/* Every other rank is a device that needs the first `ghosts` nodes of rank 0. */
static void TestGhostsOfDevices(PetscInt ghosts, const char *refusal)
{
  Engine      engine = {0};
  Exchange    exchange;
  PetscLayout layout;
  PetscInt    global[1000];
  Halo        halo;
  int32_t    *map;

  for (PetscInt g = 0; g < ghosts; g++) global[g] = g;
  OK(LayoutCreate(world, ghosts, &layout));
  OK(HaloCreate(layout, rank ? ghosts : 0, global, &halo));
  OK(TeamCreateOnHost(world, &engine.team));
  OK(EngineOpen(&engine, PRECISION_SINGLE));
  REFUSED(ExchangeCreate(&engine, &halo, 1, &exchange, &map), refusal);
  OK(EngineClose(&engine));
  OK(ExchangeDestroy(&exchange));
  OK(PetscFree(map));
  OK(TeamDestroy(&engine.team));
  OK(HaloDestroy(&halo));
  OK(PetscLayoutDestroy(&layout));
}

/* An equation of 101 extra nodes couples each with all. One more for each ties it to the mesh. */
static void TestWideEquation(void)
{
  CofemMesh   mesh = MakeBox(COFEM_QUAD4, 1, 1);
  CofemTerm   term[3 * 101];
  PetscInt    start[103] = {0, 101};
  int64_t     id[101];
  bool        held[4 + 101] = {false};
  CofemForm   form;
  CofemSolver solver;

  for (int k = 0; k < 101; k++) {
    id[k] = 10 + k;
    term[k] = term[101 + 2 * k] = (CofemTerm){id[k], 0, 1};
    term[102 + 2 * k] = (CofemTerm){1, 0, -1};
    start[k + 2] = 103 + 2 * k;
  }
  OK(CofemFormCreate(mesh, 1, &form));
  const CofemConstraints wide = {101, id, 102, start, .term = term};
  REFUSED(CofemSolverCreateConstrained(form, held, &wide, &solver), "supports needs a matrix of more than 10000");
  OK(CofemFormDestroy(&form));
  OK(CofemMeshDestroy(&mesh));
}

static void TestNames(void)
{
  CofemGroupArrays group[200];
  CofemMesh        mesh;

  for (int g = 0; g < 200; g++) group[g] = (CofemGroupArrays){.name = "fixed"};
  REFUSED(CofemMeshCreate(world, &(CofemMeshArrays){.groups = 200, .group = group}, &mesh), "names of the groups");
}

static void Springs(const CofemPoint *point, double *matrix, void *components)
{
  const int rows = 4 * *(int *)components;

  (void)point;
  for (int k = 0; k < rows; k++) matrix[k * rows + k] = 1;
  matrix[3] = matrix[3 * rows] = 0.1; /* which matrix-free elements cannot hold */
}

/* An assembled form on n * n cells has (3 n + 1)^2 blocks. */
static void TestSetUp(PetscInt n, int components, const char *options, PetscErrorCode code, const char *text)
{
  CofemMesh   mesh = MakeBox(COFEM_QUAD4, n, n);
  CofemForm   form;
  CofemSolver solver;
  bool       *held;

  OK(PetscOptionsInsertString(NULL, options));
  OK(PetscCalloc1(mesh->info.nodes * components, &held));
  OK(CofemFormCreate(mesh, components, &form));
  OK(CofemFormAdd(form, COFEM_ALL_CELLS, Springs, &components));
  OK(CofemSolverCreate(form, held, &solver));
  FAILS(CofemSolverSetUp(solver), code, text);
  OK(CofemSolverDestroy(&solver));
  OK(CofemFormDestroy(&form));
  OK(PetscFree(held));
  OK(CofemMeshDestroy(&mesh));
}

int main(int count, char **words)
{
  OK(PetscInitialize(&count, &words, NULL, NULL));
  world = PETSC_COMM_WORLD;
  OK(MPI_Comm_rank(world, &rank));
  OK(MPI_Comm_size(world, &ranks));
  OK(PetscOptionsSetValue(NULL, "-cofem_ranks_per_device", "3"));
  for (CofemShape shape = COFEM_TRI3; shape <= COFEM_WEDGE18; shape++) {
    TestForeseenNodes(shape, (PetscInt[]){4, 3, 2}, 0);
    TestForeseenNodes(shape, (PetscInt[]){1, 2, 1}, 2);
  }
  if (sizeof(PetscInt) == 4) {
    TestUnknownsOfBoxes();
    TestUnknownsOfForms();
  }
  TestEntries();
  TestPieces();
  TestFarItems();
  TestBlocks();
  TestProduct(100);
  TestProduct(101);
  TestNodesOfDevice();
  if (ranks == 3) {
    TestGhostsOfDevices(626, "needs from others: at least 626");
    TestGhostsOfDevices(313, "sends to others: at least 626");
  }
  TestWideEquation();
  TestNames();
  if (ranks > 1) TestSetUp(40, 1, "", PETSC_ERR_USER_INPUT, "blocks of a matrix on one device: at least 14641");
  TestSetUp(20, 2, "-pc_cofem_coarse_size 1000", PETSC_ERR_USER_INPUT, "coarsest level's matrix: at least 14884");
  TestSetUp(20, 2, "-cofem_method direct", PETSC_ERR_NOT_CONVERGED, "at most 10000 entries, and this one has about");
  OK(PetscFinalize());
  return 0;
}
