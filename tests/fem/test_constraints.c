/* Linear constraints, against exact solutions and against a dense solve with Lagrange multipliers. -blocks sets the
 * size of the models with exact solutions. */
#include "tied.h"

#include <petscblaslapack.h>

/* Wrong multigrid levels would only slow the solver down. */
enum { MOST_ITERATIONS = 45 };

static PetscInt     blocks = 5;
static const double middle[3] = {1, 0.5, 0.5};

static Lattice Cube(CofemShape shape, int n)
{
  const int across = ShapeGet(shape)->dimension == 2 ? n * n : n;

  return (Lattice){{.shape = shape}, {across, across, across}, .jitter = ShapeGet(shape)->corners <= 4 ? 0.1 : 0};
}

static bool IsAt(const Tied *t, int node, int direction, double position)
{
  return t->exists[node] && fabs(t->x[node][direction] - position) < 1e-9;
}

static void ClampStart(Tied *t)
{
  for (int i = 0; i < t->nodes; i++)
    for (int c = 0; IsAt(t, i, 0, 0) && c < t->size; c++) TiedHold(t, i, c, 0);
}

static void SolveQuickly(Tied *t, const char *name)
{
  OK(TiedSolve(t));
  OK(PetscPrintf(PETSC_COMM_WORLD, "%s, %s: %d iterations\n", name, ShapeGet(t->mesh->shape[0])->name,
                 (int)t->iterations));
  CHECK(t->iterations <= MOST_ITERATIONS);
}

static void CheckStretched(const Tied *t, double strain)
{
  for (int k = 0; k < t->nodes * t->size; k++)
    if (t->exists[k / t->size]) CHECK_NEAR(t->u[k], k % t->size ? 0 : strain * t->x[k / t->size][0], 1e-8);
}

/* A force and a moment on a rigid end give uniform tension and pure bending, in any unit of the rotation. */
static void TestRigidEnds(CofemShape shape, double unit)
{
  Tied         t = TiedCreate(Cube(shape, (int)blocks), true);
  const int    end = t.nodes, base = t.nodes + 2, about_z = t.size == 3 ? 2 : 0;
  const double force = 3, moment = ShapeGet(shape)->order == 2 ? 0.2 : 0;
  const double strain = force / stiffness, curvature = 12 * moment / stiffness;

  for (int i = 0; i < t.nodes; i++)
    if (IsAt(&t, i, 0, 0) || IsAt(&t, i, 0, 1)) TiedAddToBody(&t, i, IsAt(&t, i, 0, 1) ? end : base, middle);
  for (PetscInt k = 0; k < t.terms; k++)
    if (t.term[k].node == end + 1) t.term[k].coefficient *= unit;
  for (int k = 0; k < 2 * t.size; k++) TiedHold(&t, base + k / t.size, k % t.size, 0);
  t.load[end * t.size] = force;
  t.load[(end + 1) * t.size + about_z] = moment * unit;
  SolveQuickly(&t, "rigid ends");
  for (int i = 0; i < t.nodes; i++) {
    if (!t.exists[i]) continue;
    CHECK_NEAR(t.u[i * t.size], (strain - curvature * (t.x[i][1] - 0.5)) * t.x[i][0], 1e-8);
    CHECK_NEAR(t.u[i * t.size + 1], curvature * t.x[i][0] * t.x[i][0] / 2, 1e-8);
  }
  CHECK_NEAR(t.u[end * t.size], strain, 1e-8);
  CHECK_NEAR(t.u[(end + 1) * t.size + about_z] * unit, curvature, 1e-8);
  CHECK_NEAR(t.reactions[base * t.size], -force, 1e-7);
  CHECK_NEAR(t.reactions[(base + 1) * t.size + about_z], -moment, 1e-7);
  TiedDestroy(&t);
}

/* Opposite ends differ by the value of a held extra node. */
static void TestPeriodic(CofemShape shape, bool elastic)
{
  Lattice lattice = Cube(shape, (int)blocks);

  lattice.jitter = 0;
  Tied t = TiedCreate(lattice, elastic);
  for (int i = 0; i < t.nodes; i++)
    for (int j = 0; IsAt(&t, i, 0, 1) && j < t.nodes; j++) {
      if (!IsAt(&t, j, 0, 0) || !IsAt(&t, j, 1, t.x[i][1]) || !IsAt(&t, j, 2, t.x[i][2])) continue;
      for (int c = 0; c < t.size; c++) {
        TiedAddTerm(&t, i, c, 1);
        TiedAddTerm(&t, j, c, -1);
        TiedAddTerm(&t, t.nodes, c, -1);
        TiedEndEquation(&t);
        if (IsAt(&t, j, 1, 0)) TiedHold(&t, j, c, 0);
      }
    }
  for (int c = 0; c < t.size; c++) TiedHold(&t, t.nodes, c, c ? 0 : 0.25);
  SolveQuickly(&t, "periodic");
  CheckStretched(&t, 0.25);
  CHECK_NEAR(t.reactions[t.nodes * t.size], 0.25 * stiffness, 1e-7);
  TiedDestroy(&t);
}

/* The end's nodes move alike, by equations that form a chain from one node to the next and repeat it as a star. */
static void TestChain(CofemShape shape)
{
  Tied t = TiedCreate(Cube(shape, (int)blocks), true);
  int  first = -1, last = -1;

  ClampStart(&t);
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < t.nodes; i++) {
      if (!IsAt(&t, i, 0, 1)) continue;
      if (first >= 0) {
        TiedAddTerm(&t, pass ? first : last, 0, 2);
        TiedAddTerm(&t, i, 0, -2);
        TiedEndEquation(&t);
      } else first = i;
      last = i;
    }
  t.load[first * t.size] = stiffness;
  SolveQuickly(&t, "chain");
  CheckStretched(&t, 1);
  TiedDestroy(&t);
}

/* The nodal forces of a uniform strain weigh the end's mean displacement. It is prescribed, or else loaded. */
static void TestMean(CofemShape shape, bool prescribed)
{
  Tied t = TiedCreate(Cube(shape, (int)blocks), true);

  for (int i = 0; i < t.nodes; i++) t.u[i * t.size] = t.x[i][0] / stiffness;
  TiedApply(&t, t.u, t.reactions);
  ClampStart(&t);
  for (int k = 0; k < t.nodes * t.size; k++)
    if (IsAt(&t, k / t.size, 0, 1)) TiedAddTerm(&t, k / t.size, k % t.size, t.reactions[k]);
  TiedAddTerm(&t, t.nodes, 0, -1);
  TiedEndEquation(&t);
  if (prescribed) TiedHold(&t, t.nodes, 0, 0.5);
  else t.load[t.nodes * t.size] = 0.5 * stiffness;
  SolveQuickly(&t, "mean");
  CheckStretched(&t, 0.5);
  CHECK_NEAR(t.u[t.nodes * t.size], 0.5, 1e-8);
  TiedDestroy(&t);
}

/* Solves K u + C' m = f + r with C u = 0 and the supports, for the least multipliers. */
static void SolveDense(const Tied *t, double *solution)
{
  const int    n = (t->nodes + EXTRA_NODES) * t->size;
  PetscBLASInt rows = n + (int)t->equations, one = 1, rank, room = 200 * rows, info;
  double      *a, *b, *work, *singular, *unit, cut = 1e-12;

  OK(PetscCalloc5((size_t)rows * rows, &a, rows, &b, room, &work, rows, &singular, n, &unit));
  for (int j = 0; j < t->nodes * t->size; j++) {
    unit[j] = 1;
    TiedApply(t, unit, a + (size_t)j * rows);
    unit[j] = 0;
  }
  for (PetscInt e = 0; e < t->equations; e++)
    for (const CofemTerm *term = t->term + t->start[e]; term < t->term + t->start[e + 1]; term++) {
      const size_t j = (size_t)term->node * t->size + term->component;
      a[j * rows + n + e] += term->coefficient;
      a[(n + e) * (size_t)rows + j] += term->coefficient;
    }
  for (int i = 0; i < n; i++) {
    b[i] = t->held[i] ? t->u[i] : t->load[i];
    for (int j = 0; t->held[i] && j < rows; j++) a[(size_t)j * rows + i] = i == j;
  }
  LAPACKgelss_(&rows, &rows, &one, a, &rows, b, &rows, singular, &cut, &rank, work, &room, &info);
  CHECK(info == 0);
  memcpy(solution, b, rows * sizeof *b);
  OK(PetscFree5(a, b, work, singular, unit));
}

static double Random(void)
{
  static uint64_t state = 1;

  state = state * 6364136223846793005U + 1442695040888963407U;
  return (double)(state >> 11) / 9007199254740992.0;
}

/* Of the mesh, or an extra one. */
static int RandomNode(const Tied *t)
{
  for (;;) {
    const int node = (int)(Random() * (t->nodes + 4));
    if (node >= t->nodes || t->exists[node]) return node;
  }
}

static void TestRandom(CofemShape shape, bool elastic)
{
  const int n = ShapeGet(shape)->dimension == 2 ? 4 : 2;
  Tied      t = TiedCreate((Lattice){{.shape = shape}, {n, n, 1}, .distributed = true}, elastic);
  double   *expected, *reactions;

  for (int k = 0; k < t.nodes * t.size; k++)
    if (IsAt(&t, k / t.size, 0, 0)) TiedHold(&t, k / t.size, k % t.size, Random());
    else if (t.exists[k / t.size]) t.load[k] = Random() - 0.5;
  TiedHold(&t, t.nodes, 0, Random());
  for (int e = 0; e < 6 * t.size; e++) {
    int node;
    do node = RandomNode(&t);
    while (t.held[node * t.size]);
    TiedAddTerm(&t, node, (int)(Random() * t.size), 0.1 + Random());
    for (int k = 0; k < 2 + e % 3; k++) TiedAddTerm(&t, RandomNode(&t), (int)(Random() * t.size), Random() - 0.5);
    TiedEndEquation(&t);
  }
  OK(PetscCalloc2((t.nodes + EXTRA_NODES) * t.size + t.equations, &expected, (t.nodes + EXTRA_NODES) * t.size,
                  &reactions));
  SolveDense(&t, expected);
  TiedApply(&t, expected, reactions);
  for (PetscInt e = 0; e < t.equations; e++)
    for (const CofemTerm *term = t.term + t.start[e]; term < t.term + t.start[e + 1]; term++)
      reactions[term->node * t.size + term->component] +=
          term->coefficient * expected[(t.nodes + EXTRA_NODES) * t.size + e];
  OK(TiedSolve(&t));
  for (int k = 0; k < (t.nodes + EXTRA_NODES) * t.size; k++) {
    if (k < t.nodes * t.size) CHECK_NEAR(t.u[k], expected[k], 1e-7);
    CHECK_NEAR(t.reactions[k], t.held[k] ? reactions[k] - t.load[k] : 0, 1e-6);
  }
  OK(PetscFree2(expected, reactions));
  TiedDestroy(&t);
}

/* Rigid nodes on a skew line leave the rotation about it undetermined, which matters only to a moment about it. */
static void TestLine(void)
{
  Tied t = TiedCreate((Lattice){{.shape = COFEM_HEX8}, .blocks = {3, 3, 3}}, true);

  ClampStart(&t);
  for (int i = 0; i < t.nodes; i++)
    if (IsAt(&t, i, 0, 1) && IsAt(&t, i, 1, t.x[i][2])) TiedAddToBody(&t, i, t.nodes, middle);
  double *moment = t.load + (t.nodes + 1) * t.size, about_z = 0;
  moment[1] = -1;
  moment[2] = 1;
  OK(TiedSolve(&t));
  for (int i = 0; i < t.nodes; i++) about_z += t.x[i][0] * t.reactions[3 * i + 1] - t.x[i][1] * t.reactions[3 * i];
  CHECK_NEAR(about_z, -1, 1e-8);
  moment[1] = 0;
  CHECK(TiedSolve(&t) == PETSC_ERR_USER_INPUT && strstr(t.message, "nothing resists the load"));
  TiedDestroy(&t);
}

static void TestFaults(void)
{
  Tied t = TiedCreate((Lattice){{.shape = COFEM_QUAD4}, .blocks = {3, 3}}, true);
  int  end[4], ends = 0;

  for (int i = 0; i < t.nodes && ends < 4; i++)
    if (IsAt(&t, i, 0, 1)) end[ends++] = i;
  CHECK(ends == 4);
  ClampStart(&t);
  const struct {
    CofemTerm   term[4]; /* two equations */
    const char *expected;
  } faults[] = {
      {{{end[0], 0, 1}, {end[1], 0, -1}, {end[2], 0, 1}, {end[1], 0, -1}}, "contradicts"},
      {{{end[1], 0, 0.8660254}, {end[1], 1, 0.5}, {end[1], 0, 1.732051}, {end[1], 1, 1}}, "only to a few digits"},
      {{{end[1], 0, 1}, {99999, 0, 1}, {end[1], 1, 1}, {end[3], 1, 1}}, "node 99999"},
      {{{end[1], 2, 1}, {end[3], 0, 1}, {end[1], 1, 1}, {end[3], 1, 1}}, "component 2"},
      {{{end[1], 0, NAN}, {end[3], 0, 1}, {end[1], 1, 1}, {end[3], 1, 1}}, "not finite"},
  };
  TiedHold(&t, end[0], 0, 1);
  TiedHold(&t, end[2], 0, 2);
  for (size_t f = 0; f < sizeof faults / sizeof *faults; f++) {
    t.equations = t.terms = 0;
    for (int k = 0; k < 4; k++) {
      t.term[t.terms++] = faults[f].term[k];
      if (k % 2) TiedEndEquation(&t);
    }
    CHECK(TiedSolve(&t) == PETSC_ERR_USER_INPUT && strstr(t.message, faults[f].expected));
  }
  t.equations = t.terms = 0;
  t.load[t.nodes * t.size] = 1;
  CHECK(TiedSolve(&t) == PETSC_ERR_USER_INPUT && strstr(t.message, "nothing resists the load"));
  TiedDestroy(&t);
}

int main(int argc, char **argv)
{
  static const CofemShape shapes[] = {COFEM_TRI6, COFEM_QUAD4, COFEM_TET10, COFEM_HEX8, COFEM_HEX20};

  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  OK(PetscOptionsGetInt(NULL, NULL, "-blocks", &blocks, NULL));
  OK(PetscOptionsSetValue(NULL, "-pc_cofem_coarse_size", "40"));
  for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
    TestRigidEnds(shapes[s], s % 2 ? 1e-7 : 1e5);
    TestPeriodic(shapes[s], true);
    TestPeriodic(shapes[s], false);
    TestChain(shapes[s]);
    TestMean(shapes[s], true);
    TestMean(shapes[s], false);
    TestRandom(shapes[s], true);
    TestRandom(shapes[s], false);
  }
  TestLine();
  TestFaults();
  return PetscFinalize();
}
