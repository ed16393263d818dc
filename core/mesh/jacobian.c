/* Checks the Jacobians of cells. Usable curved cells may have a negative Jacobian at a corner, so only the points
 * that the stiffness is integrated at count. */
#include "mesh/cell.h"
#include "mesh/piece.h"

/* A set of the signs that a cell's Jacobian takes. */
enum { POSITIVE = 1, NEGATIVE = 2, ZERO = 4 };

/* A cell that is thinner than this fraction of its length is flat but for rounding. */
static const double flat = 1e-12;

/* Loads and mixed forms have other points in a wedge15 than the stiffness has. */
static void AppendPointsOfLoads(CofemShape shape, Quadrature *rule)
{
  Quadrature loads;

  QuadratureOfDegree(shape, 5, &loads);
  memcpy(rule->xi + rule->points, loads.xi, loads.points * sizeof *loads.xi);
  rule->points += loads.points;
}

static const Basis *Tabulate(CofemShape shape, bool reduced, JacobianRules *rules)
{
  Basis *basis = &rules->basis[shape][reduced];

  if (basis->rule.points) return basis;
  if (reduced) QuadratureReduced(shape, &basis->rule);
  else QuadratureOfStiffness(shape, false, &basis->rule);
  if (!reduced && shape == COFEM_WEDGE15) AppendPointsOfLoads(shape, &basis->rule);
  BasisFill(shape, basis);
  return basis;
}

/* A file's nodes may come in any order, so those of a later cell are prefetched. */
static void Gather(const Piece *piece, PetscInt index, Cell *cell)
{
  const PetscInt later = PetscMin(index + PIECE_LOOK_AHEAD, piece->cells - 1);

  for (PetscInt j = piece->start[later]; j < piece->start[later + 1]; j++)
    __builtin_prefetch(&piece->coordinates[3 * piece->node[j]]);
  CellOfNodes(piece->shape[index], piece->node + piece->start[index], piece->coordinates, cell);
}

/* The squared determinant of a cell that is as thick as it is long. */
static double SquaredScale(int dimension, double tangent[3][3])
{
  const double u = Dot(tangent[0], tangent[0]), v = Dot(tangent[1], tangent[1]), w = Dot(tangent[2], tangent[2]);
  const double longer = PetscMax(u, v);

  return dimension == 2 ? longer * longer : PetscMax(longer, w) * PetscMax(u * v, longer * w);
}

static int Sign(int dimension, Jacobian jacobian)
{
  double tangent[3][3], normal[3], determinant;

  if (dimension == 2) jacobian.at[2][2] = 1;
  for (int r = 0; r < 3; r++)
    for (int d = 0; d < 3; d++) tangent[r][d] = jacobian.at[d][r];
  Cross(tangent[0], tangent[1], normal);
  determinant = Dot(normal, tangent[2]);
  if (determinant * determinant > flat * flat * SquaredScale(dimension, tangent))
    return determinant > 0 ? POSITIVE : NEGATIVE;
  return ZERO;
}

static int SignsAtPoints(const Cell *cell, bool reduced, JacobianRules *rules)
{
  const int    dimension = ShapeGet(cell->shape)->dimension;
  const Basis *basis;
  int          signs = 0;

  if (CellIsAffine(cell)) return Sign(dimension, CellCornerJacobian(cell));
  basis = Tabulate(cell->shape, reduced, rules);
  for (int q = 0; q < basis->rule.points; q++) signs |= Sign(dimension, CellJacobian(cell, basis->gradient[q][0]));
  return signs;
}

/* The reduced rule decides if it gives one sign and the full rule does not. */
static int Signs(const Cell *cell, JacobianRules *rules)
{
  const int full = SignsAtPoints(cell, false, rules);

  if (full == POSITIVE || full == NEGATIVE || !ShapeMayFold(cell->shape)) return full;
  const int reduced = SignsAtPoints(cell, true, rules);
  return reduced == POSITIVE || reduced == NEGATIVE ? reduced : full;
}

bool CellIsFolded(const Cell *cell, JacobianRules *rules)
{
  return !CellIsAffine(cell) && SignsAtPoints(cell, false, rules) != POSITIVE;
}

PetscErrorCode MeshMoveNodes(CofemMesh mesh, const double *coordinates)
{
  JacobianRules *rules;
  bool           sound = true;

  PetscFunctionBegin;
  PetscCall(PetscNew(&rules));
  for (PetscInt c = 0; c < mesh->info.owned_cells && sound; c++) {
    Cell before, after;
    bool moves = false;

    CellGet(mesh, c, NULL, &before);
    CellOfNodes(before.shape, before.node, coordinates, &after);
    for (int k = 0; k < 3 * before.nodes; k++) moves |= before.x[k / 3][k % 3] != after.x[k / 3][k % 3];
    if (moves) sound = SignsAtPoints(&after, MeshIntegration(mesh, c) & INTEGRATION_FOLDED, rules) == POSITIVE;
  }
  PetscCall(PetscFree(rules));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sound, 1, MPI_C_BOOL, MPI_LAND, mesh->info.comm));
  if (!sound) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy((double *)mesh->info.coordinates, coordinates, 3 * (size_t)mesh->info.nodes));
  PetscCall(PetscFree(mesh->bounds.box));
  PetscCall(PetscFree(mesh->wall_gap));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Mirrors a 2D cell in the diagonal of its reference shape. */
static void Mirror(const Shape *info, PetscInt *node)
{
  for (int i = 0; i < info->nodes; i++) {
    for (int j = 0; j < i; j++) {
      const PetscInt kept = node[i];

      if (info->reference[i][0] != info->reference[j][1] || info->reference[i][1] != info->reference[j][0]) continue;
      node[i] = node[j];
      node[j] = kept;
    }
  }
}

static void Refuse(const Shape *info, int64_t id, int signs, Fault *fault)
{
  if (signs == NEGATIVE) FaultSet(fault, "element %" PRId64 " is inverted; check its node order", id);
  else if (signs == ZERO)
    FaultSet(fault, "element %" PRId64 " is degenerate: it has no %s; check its nodes", id,
             info->dimension == 2 ? "area" : "volume");
  else
    FaultSet(fault, "element %" PRId64 " is partly inverted; check its node order, or mesh more finely around it", id);
}

PetscErrorCode PieceOrient(Piece *piece, Fault *fault)
{
  JacobianRules *rules;
  Cell           cell;

  PetscFunctionBegin;
  PetscCall(PetscNew(&rules));
  for (PetscInt c = 0; c < piece->cells && !FaultIsSet(fault); c++) {
    const Shape *info = ShapeGet(piece->shape[c]);
    int          signs;

    Gather(piece, c, &cell);
    signs = Signs(&cell, rules);
    if (signs == NEGATIVE && info->dimension == 2) Mirror(info, piece->node + piece->start[c]);
    else if (signs != POSITIVE) Refuse(info, piece->cell_id[c], signs, fault);
  }
  PetscCall(PetscFree(rules));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PieceCheckChildren(const Piece *piece, Fault *fault)
{
  JacobianRules *rules;
  Cell           cell;

  PetscFunctionBegin;
  PetscCall(PetscNew(&rules));
  for (PetscInt c = 0; c < piece->cells && !FaultIsSet(fault); c++) {
    const Shape *info = ShapeGet(piece->shape[c]);

    Gather(piece, c, &cell);
    /* If one child is affine then so is the parent, whose other children follow. */
    if (CellIsAffine(&cell)) c |= (1 << info->dimension) - 1;
    else if (Signs(&cell, rules) != POSITIVE)
      FaultSet(fault,
               "element %" PRId64 " is inverted near a corner or edge, which refinement exposes; mesh more finely "
               "around it, or set Gmsh's Mesh.HighOrderOptimize",
               piece->cell_id[c]);
  }
  PetscCall(PetscFree(rules));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The corner after `node` in an anticlockwise 2D cell, or -1 if it is not a corner there. */
static PetscInt NextCorner(const Piece *piece, PetscInt cell, PetscInt node)
{
  const PetscInt *corner = piece->node + piece->start[cell];
  const int       corners = ShapeGet(piece->shape[cell])->corners;

  for (int i = 0; i < corners; i++)
    if (corner[i] == node) return corner[(i + 1) % corners];
  return -1;
}

static void CheckFoldsAt(const Piece *piece, const Incidence *around, PetscInt node, Fault *fault)
{
  for (PetscInt j = around->start[node]; j < around->start[node + 1]; j++) {
    const PetscInt next = NextCorner(piece, around->cell[j], node);

    for (PetscInt k = around->start[node]; k < j && next >= 0; k++) {
      const int64_t one = piece->cell_id[around->cell[k]], other = piece->cell_id[around->cell[j]];

      if (NextCorner(piece, around->cell[k], node) != next) continue;
      const bool same = PieceHasSameCorners(piece, around->cell[k], around->cell[j]);

      FaultSet(fault, "elements %" PRId64 " and %" PRId64 " %s", PetscMin(one, other), PetscMax(one, other),
               same ? "are duplicates on the same nodes; delete one"
                    : "overlap: one is inverted and folds the mesh; check their nodes");
    }
  }
}

PetscErrorCode PieceCheckFolds(const Piece *piece, Fault *fault)
{
  Incidence around;
  bool     *corner;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(piece->nodes, &corner));
  for (PetscInt c = 0; c < piece->cells; c++)
    for (int i = 0; i < ShapeGet(piece->shape[c])->corners; i++) corner[piece->node[piece->start[c] + i]] = true;
  PetscCall(IncidenceCreate(piece, corner, &around));
  for (PetscInt n = 0; n < piece->nodes && !FaultIsSet(fault); n++) CheckFoldsAt(piece, &around, n, fault);
  PetscCall(IncidenceDestroy(&around));
  PetscCall(PetscFree(corner));
  PetscFunctionReturn(PETSC_SUCCESS);
}
