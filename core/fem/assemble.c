/* Assembles the tangent of a term that cannot be matrix-free. */
#include "fem/interface.h"
#include "fem/term.h"

/* A tile is four nodes, as one SIMD vector. */
enum { TILE = 4, TILES = (SHAPE_MAX_NODES + TILE - 1) / TILE };
enum { MAX_FACTORS = TERMS * QUADRATURE_MAX_POINTS };

/* An element's matrix is the sum over k of the products of test[k] and trial[k], where k runs over the points and,
 * at each, over the terms that the law uses there. */
typedef struct {
  Tangent *tangent;
  int      components;
  LawWalk  walk;
  PetscInt element; /* the current element's index among the group's members */
  Fault    fault;
  Integral integral;

  int       factors;
  DenseQuad test[MAX_FACTORS][TILES];
  DenseQuad trial[TILES][MAX_FACTORS][9];  /* for each pair of components */
  DenseQuad entry[TILES * TILE][TILES][9]; /* the element matrix, from the diagonal tile on */
  Restraint restraint;
  uint8_t  *position; /* for BlockMatrixFindClique */

  AssumedStrain assumed;

  bool *on_interface; /* [local nodes] */
} Assembly;

/* The bits of the terms that the matrix uses. */
SPECIALIZED unsigned UsedTerms(int components, const Integral *integral, const double *matrix)
{
  const unsigned derivatives = (1U << integral->mesh->info.dimension) - 1;
  uint64_t       bits[TERMS] = {0};
  unsigned       used = 0;

  for (int k = 0; k < TERMS * components * components; k++) {
    uint64_t entry[TERMS];

    memcpy(entry, matrix + TERMS * k, sizeof entry);
    for (int i = 0; i < TERMS; i++) bits[i] |= entry[i];
  }
  for (int i = 0; i < TERMS; i++)
    used |= (unsigned)(bits[i] << 1 != 0) << i; /* the shift drops the sign, so -0 is zero */
  return used & (1U << VALUE | (IntegralHasGradient(integral) ? derivatives : 0));
}

/* term[i] gets term i of each shape function at point q. */
SPECIALIZED void Differentiate(const Integral *integral, int q, int tiles, DenseQuad term[TERMS][TILES])
{
  const Jacobian *inverse = &integral->inverse;

  for (int t = 0; t < tiles; t++) {
    double           transposed[TERMS * TILE];
    const DenseQuad *along = (const DenseQuad *)transposed;

    DenseTranspose(TILE, TERMS, (const double *)(integral->table->function[q] + TILE * t), transposed);
    for (int d = 0; d < 3; d++)
      term[d][t] = along[0] * inverse->at[0][d] + along[1] * inverse->at[1][d] + along[2] * inverse->at[2][d];
    term[VALUE][t] = along[VALUE];
  }
}

/* Adds the point's part of the matrix's product with constant fields to tangent->sums. A constant field has no
 * derivatives, so only its value counts. */
static void AddSums(Assembly *assembly, double weight, const double *matrix, DenseQuad term[TERMS][TILES],
                    unsigned used)
{
  const Cell *element = &assembly->integral.cell;
  const int   components = assembly->components, pairs = components * components;

  for (int i = 0; i < TERMS; i++)
    for (int pair = 0; used & 1U << i && pair < pairs; pair++) {
      const double factor =
          weight * matrix[TERMS * ((TERMS * (pair / components) + i) * components + pair % components) + VALUE];

      for (int a = 0; factor != 0 && a < element->nodes; a++)
        if (element->node[a] < assembly->tangent->matrix->rows)
          assembly->tangent->sums[(size_t)element->node[a] * pairs + pair] += factor * term[i][a / TILE][a % TILE];
    }
}

SPECIALIZED void AddRestraint(int components, Assembly *assembly, const double *matrix)
{
  double values[3][3] = {{0}};

  for (int c = 0; c < components; c++)
    for (int d = 0; d < components; d++)
      values[c][d] = matrix[(TERMS * c + VALUE) * TERMS * components + TERMS * d + VALUE];
  if (!assembly->integral.along_sides) RestraintAdd(&assembly->restraint, assembly->integral.point.x, values);
}

/* Under an assumed strain each term depends on all motions. With those terms in the rows of B, and the law's matrix D,
 * the point adds B' D B. The values gain those of incompatible modes only `with_modes`. */
SPECIALIZED void AddAssumed(int components, Assembly *assembly, int q, double weight, const double *matrix,
                            bool with_modes)
{
  enum { HALVES = ASSUMED_NODES / TILE };
  const Cell    *element = &assembly->integral.cell;
  const int      rows = TERMS * components, tiles = (element->nodes + TILE - 1) / TILE;
  const unsigned used = UsedTerms(components, &assembly->integral, matrix);
  DenseQuad      term[TERMS][TILES] = {0}, b[3 * TERMS][3][HALVES];
  double         constant[3 * TERMS][3]; /* the terms of a unit shift along each axis */

  Differentiate(&assembly->integral, q, tiles, term);
  for (int r = 0; r < rows; r++)
    for (int e = 0; e < components; e++) {
      const int     c = r / TERMS, i = r % TERMS;
      const double *gain = i != VALUE   ? assembly->assumed.gain[q][3 * c + i]
                           : with_modes ? assembly->assumed.modes[q][c]
                                        : NULL;

      constant[r][e] = (gain && e == 0 ? gain[ALL_RADIAL] : 0) + (i == VALUE && c == e);
      for (int t = 0; t < HALVES; t++) {
        b[r][e][t] = gain ? *(const DenseQuad *)(gain + ASSUMED_NODES * e + TILE * t) : (DenseQuad){0};
        if (c == e) b[r][e][t] += term[i][t];
      }
    }
  for (int r = 0; r < rows; r++) {
    DenseQuad db[3][HALVES] = {0};
    double    sum[3] = {0};

    if (!(used & 1U << r % TERMS)) continue;
    for (int k = 0; k < rows; k++)
      for (int e = 0; e < components && matrix[rows * r + k] != 0; e++) {
        sum[e] += weight * matrix[rows * r + k] * constant[k][e];
        for (int t = 0; t < HALVES; t++) db[e][t] += weight * matrix[rows * r + k] * b[k][e][t];
      }
    for (int a = 0; a < element->nodes; a++)
      for (int c = 0; c < components; c++)
        for (int e = 0; e < components; e++) {
          const double test = ((const double *)b[r][c])[a];

          for (int t = a / TILE; t < HALVES; t++) assembly->entry[a][t][c * components + e] += test * db[e][t];
          if (sum[e] != 0 && element->node[a] < assembly->tangent->matrix->rows)
            assembly->tangent->sums[((size_t)element->node[a] * components + c) * components + e] += test * sum[e];
        }
  }
  if (used & 1U << VALUE) AddRestraint(components, assembly, matrix);
}

SPECIALIZED void AddFactors(int components, Assembly *assembly, int q, double weight, const double *matrix)
{
  const int      tiles = (assembly->integral.cell.nodes + TILE - 1) / TILE, rows = TERMS * components;
  const unsigned used = UsedTerms(components, &assembly->integral, matrix);
  DenseQuad      term[TERMS][TILES];

  Differentiate(&assembly->integral, q, tiles, term);
  for (int i = 0; i < TERMS; i++) {
    if (!(used & 1U << i)) continue;
    const int k = assembly->factors++;

    for (int t = 0; t < tiles; t++) {
      DenseQuad sum[9] = {0};

      for (int j = 0; j < TERMS; j++) {
        if (!(used & 1U << j)) continue;
        for (int c = 0; c < components; c++)
          for (int d = 0; d < components; d++)
            sum[c * components + d] += matrix[(TERMS * c + i) * rows + TERMS * d + j] * term[j][t];
      }
      for (int pair = 0; pair < components * components; pair++) assembly->trial[t][k][pair] = sum[pair];
      assembly->test[k][t] = weight * term[i][t];
    }
  }
  if (!(used & 1U << VALUE)) return;
  AddRestraint(components, assembly, matrix);
  AddSums(assembly, weight, matrix, term, used);
}

/* One component of a tile's rows, by all components of another tile's columns, fits the registers. */
SPECIALIZED void MultiplyTiles(int components, Assembly *assembly, int row, int column, int c)
{
  DenseQuad sum[TILE][3] = {0};

  for (int k = 0; k < assembly->factors; k++) {
    const double    *test = (const double *)&assembly->test[k][row];
    const DenseQuad *trial = assembly->trial[column][k] + c * components;

    for (int a = 0; a < TILE; a++)
      for (int d = 0; d < components; d++) sum[a][d] += test[a] * trial[d];
  }
  for (int a = 0; a < TILE; a++)
    for (int d = 0; d < components; d++) assembly->entry[TILE * row + a][column][c * components + d] = sum[a][d];
}

/* Entries below the diagonal are taken from above it. */
SPECIALIZED void AddEntry(int components, const Assembly *assembly, int a, int b, double *block)
{
  const int     low = PetscMin(a, b), high = PetscMax(a, b);
  const double *from = (const double *)assembly->entry[low][high / TILE] + high % TILE;
  const int     down = a <= b ? TILE * components : TILE, across = a <= b ? TILE : TILE * components;

  for (int c = 0; c < components; c++)
    for (int d = 0; d < components; d++) block[c * components + d] += from[c * down + d * across];
}

SPECIALIZED void Scatter(int components, Assembly *assembly, BlockMatrix *matrix)
{
  const Cell *element = &assembly->integral.cell;
  Places      place;

  BlockMatrixFindClique(matrix, element->nodes, element->node, assembly->position, place);
  for (int a = 0; a < element->nodes; a++) {
    if (element->node[a] >= matrix->rows) continue;
    for (int b = 0; b < element->nodes; b++)
      AddEntry(components, assembly, a, b, matrix->value + (size_t)place[a][b + 1] * components * components);
  }
}

SPECIALIZED void ScatterToInterface(int components, Assembly *assembly)
{
  const Cell *element = &assembly->integral.cell;
  int         index[SHAPE_MAX_NODES];
  Places      place;
  const int   count = InterfaceFindClique(assembly->on_interface, assembly->tangent->interface, element->nodes,
                                          element->node, assembly->position, index, place);

  for (int a = 0; a < count; a++)
    for (int b = 0; b < count; b++)
      AddEntry(components, assembly, index[a], index[b],
               BlockMatrixBlock(assembly->tangent->interface, place[a][b + 1]));
}

/* Takes the element's matrix from the term's type. Only a ring's hoop strain resists a constant field. */
static const char *TakeMatrix(Assembly *assembly)
{
  FormTerm     *term = (FormTerm *)assembly->walk.term;
  const Cell   *element = &assembly->integral.cell;
  const int     components = assembly->components, rows = components * element->nodes;
  const bool    ring = MeshIntegration(term->mesh, assembly->integral.point.cell) & INTEGRATION_AXISYMMETRIC;
  const double *matrix;
  const char   *wrong = term->type->cell_matrix(term, &assembly->integral, assembly->walk.u, &matrix);

  if (wrong) return wrong;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < rows; j++) {
      const int    a = i / components, b = j / components, pair = i % components * components + j % components;
      const double entry = matrix[rows * i + j];

      assembly->entry[a][b / TILE][pair][b % TILE] = entry;
      if (ring && j % components == 0 && element->node[a] < assembly->tangent->matrix->rows)
        assembly->tangent->sums[(size_t)element->node[a] * components * components + pair] += entry;
    }
  for (int a = 0; ring && a < element->nodes; a++)
    RestraintAdd(&assembly->restraint, term->mesh->info.coordinates + 3 * (size_t)element->node[a],
                 (double[3][3]){{1}});
  return NULL;
}

/* Returns what is wrong with the element, or NULL. Symmetry is checked at its first point only. */
SPECIALIZED const char *AddElement(int components, Assembly *assembly, BlockMatrix *matrix)
{
  Integral *integral = &assembly->integral;
  const int tiles = (integral->cell.nodes + TILE - 1) / TILE;
  double    trace = 0;

  assembly->factors = 0;
  const bool of_modes = assembly->walk.term->of_modes;

  if (of_modes && !(MeshIntegration(integral->mesh, integral->point.cell) & INTEGRATION_INCOMPATIBLE)) return NULL;
  const bool modified = AssumedStrainFind(integral, components, &assembly->assumed);

  if (modified) memset(assembly->entry, 0, ASSUMED_NODES * sizeof *assembly->entry);
  for (int q = 0; q < integral->table->rule.points; q++) {
    const double weight = IntegralVisit(integral, q);
    double       coefficients[TERMS * 3 * TERMS * 3];

    if (!(weight > 0) && integral->dimension == integral->mesh->info.dimension) return INVERTED_IN_PLACES;
    LawEvaluate(&assembly->walk, integral, assembly->element, q, modified ? &assembly->assumed : NULL, coefficients);
    const char *wrong = q == 0 ? PointMatrixCheck(components, coefficients) : NULL;
    if (wrong) return wrong;
    if (q == 0 && integral->dimension == integral->mesh->info.dimension)
      TangentNoteCell(integral->dimension, components, integral->point.cell, coefficients, assembly->tangent);
    if (of_modes) AddAssumed(components, assembly, q, -weight, coefficients, false);
    if (modified) AddAssumed(components, assembly, q, weight, coefficients, of_modes);
    else AddFactors(components, assembly, q, weight, coefficients);
  }
  if (!assembly->factors && !modified) return NULL;
  for (int column = 0; column < tiles && !modified; column++)
    for (int row = 0; row <= column; row++)
      for (int c = 0; c < components; c++) MultiplyTiles(components, assembly, row, column, c);
  for (int pair = 0; pair < components * components; pair++) trace += assembly->entry[0][0][pair][0];
  if (!isfinite(trace)) return "has coefficients that are not finite";
  Scatter(components, assembly, matrix);
  if (integral->point.cell < integral->mesh->info.owned_cells) ScatterToInterface(components, assembly);
  return NULL;
}

static const char *AddGivenMatrix(Assembly *assembly, BlockMatrix *matrix)
{
  const char *wrong = TakeMatrix(assembly);

  if (wrong) return wrong;
  Scatter(matrix->height, assembly, matrix);
  if (assembly->integral.point.cell < assembly->integral.mesh->info.owned_cells)
    ScatterToInterface(matrix->height, assembly);
  return NULL;
}

VECTORIZED static const char *AddAnyElement(Assembly *assembly, BlockMatrix *matrix)
{
  if (assembly->walk.term->type) return AddGivenMatrix(assembly, matrix);
  if (matrix->height == 3) return AddElement(3, assembly, matrix);
  return matrix->height == 2 ? AddElement(2, assembly, matrix) : AddElement(1, assembly, matrix);
}

static PetscErrorCode AddElements(Assembly *assembly, PetscSegBuffer restraints)
{
  const CofemMeshInfo *info = &assembly->integral.mesh->info;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < assembly->integral.elements && !FaultIsSet(&assembly->fault); e++) {
    PetscCall(IntegralEnter(&assembly->integral, e));

    const PetscInt cell = assembly->integral.point.cell;
    Restraint     *kept;

    assembly->element = e;
    assembly->restraint.cell = cell;
    const char *wrong = AddAnyElement(assembly, assembly->tangent->matrix);
    if (wrong) FaultSet(&assembly->fault, "element %" PRId64 " %s", info->cell_id[cell], wrong);
    if (!assembly->restraint.points) continue;
    if (cell < info->owned_cells) {
      PetscCall(PetscSegBufferGet(restraints, 1, &kept));
      *kept = assembly->restraint;
      assembly->tangent->restraints++;
    }
    assembly->restraint = (Restraint){0};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermAssemble(FormTerm *term, const double *u)
{
  CofemMesh      mesh = term->mesh;
  Tangent       *tangent = &term->tangent;
  Assembly      *assembly;
  PetscSegBuffer restraints;

  PetscFunctionBegin;
  PetscCall(PetscNew(&assembly));
  assembly->tangent = tangent;
  assembly->components = term->components;
  assembly->fault.source = mesh->source;
  PetscCall(LawWalkCreate(term, u, &assembly->walk));
  PetscCall(IntegralCreate(mesh, term->group, FOR_STIFFNESS, &assembly->integral));
  assembly->integral.along_sides = term->law.along_sides;
  PetscCall(InterfaceFind(mesh, &assembly->on_interface));
  if (tangent->matrix) PetscCall(TangentZeroMatrix(tangent));
  else
    PetscCall(TangentCreateMatrix(mesh, assembly->integral.group, term->components, assembly->on_interface, tangent));
  PetscCall(TangentClearNotes(mesh, tangent));
  PetscCall(PetscCalloc1(mesh->info.nodes, &assembly->position));
  PetscCall(PetscSegBufferCreate(sizeof(Restraint), 64, &restraints));
  PetscCall(AddElements(assembly, restraints));
  PetscCall(PetscSegBufferExtractAlloc(restraints, &tangent->restraint));
  PetscCall(PetscSegBufferDestroy(&restraints));

  const PetscErrorCode error = FaultShare(mesh->info.comm, &assembly->fault);
  PetscCall(PetscFree(assembly->on_interface));
  PetscCall(IntegralDestroy(&assembly->integral));
  PetscCall(LawWalkDestroy(&assembly->walk));
  PetscCall(PetscFree(assembly->position));
  PetscCall(PetscFree(assembly));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}
