/* What each slave face sees of the master along its normal, and the integrals of their functions' products there.
 *
 * A face that is all covered takes dual test functions, which leave a slave node's gap without the other slave nodes.
 * If the covered part is a smaller face of the same shape, as it is in 2D, they are dual to that face's functions, so
 * the master's edge bears where it is. They are negative in places, so any other part takes positive ones. All add up
 * to 1, so a uniform pressure passes exactly. */
#include "contact/contact.h"

/* The test functions become dual between these shares of the smaller face that are covered, between these cosines of
 * the normals, and between these widths of that face. */
static const double DUAL_COVER[2] = {0.96, 0.999}, DUAL_COSINE[2] = {0.7, 0.9}, DUAL_WIDTH[2] = {0.1, 0.2};
/* A face stops being level with the master between these mean angles. */
static const double TILT[2] = {0.1, 0.2};

/* The part of a master face within the slave's outline. */
typedef struct {
  PetscInt face;
  Polygon  part;
  Vector3  centre;
  double   gap;
  bool     seen;
} Piece;

typedef struct {
  PetscInt node;
  double   moment[FACE_NODES]; /* of its function, with each positive test function */
} Column;

typedef struct {
  CofemContact   contact;
  OverlapRules   rules;
  PetscInt      *column_of; /* [nodes] or -1 */
  PetscErrorCode error;

  /* The slave face in hand */
  const Face *slave;
  Outline     outline;
  double      width, ahead, behind, radius;
  size_t      pieces, piece_room, columns, column_room;
  Piece      *piece;
  Column     *column; /* the slave's own nodes come first */
  double      covered, least_cosine, deepest, stiffness, positive[FACE_NODES];
  Vector3     other_normal[FACE_NODES], tilt; /* the last is the mean sum of the two normals, times `covered` */

  /* The master face in hand */
  const Face *master;
  double      share; /* a half if the two faces also meet with their roles swapped; else 1 */
  Column     *of_master[FACE_NODES];
} Search;

/* ---- The pieces ---- */

static bool SharesNode(const Face *a, const Face *b)
{
  for (int k = 0; k < a->corners * b->corners; k++)
    if (a->local[k / b->corners] == b->local[k % b->corners]) return true;
  return false;
}

static double RadiusOf(const Face *face)
{
  double radius = 0;

  for (int a = 1; a < face->nodes; a++) radius = PetscMax(radius, Distance(face->x[a], face->x[0]));
  return radius;
}

/* A face that looks the slave's way is kept too, since it hides what lies beyond it. */
static bool AddPiece(PetscInt item, const void *context)
{
  Search     *s = (Search *)context;
  const Face *slave = s->slave, *master = &s->contact->master_faces.face[item];
  Piece       piece = {.face = item};
  Vector3     offset;

  if (!FacesAreOpposite(slave, master) && Dot(slave->normal, master->normal) < 0.1) return false;
  for (int d = 0; d < 3; d++) offset[d] = master->x[0][d] - slave->x[0][d];
  if (Dot(offset, offset) - PetscSqr(Dot(offset, slave->normal)) > PetscSqr(s->radius + RadiusOf(master)) ||
      SharesNode(slave, master) || !OverlapFind(&s->outline, master, &piece.part))
    return false;
  for (int k = 0; k < 3 * piece.part.corners; k++)
    piece.centre[k % 3] += piece.part.x[k / 3][k % 3] / piece.part.corners;
  for (int d = 0; d < 3; d++) offset[d] = slave->x[0][d] + piece.centre[d];
  const FacePoint own = FaceProject(slave, offset, slave->normal), other = FaceProject(master, own.x, slave->normal);

  for (int d = 0; d < 3; d++) piece.gap += (other.x[d] - own.x[d]) * slave->normal[d];
  if (!(piece.gap <= s->ahead && piece.gap >= -s->behind)) return false;
  if (s->pieces == s->piece_room &&
      (s->error = PetscRealloc((s->piece_room = 2 * s->pieces + 16) * sizeof piece, &s->piece)))
    return true;
  s->piece[s->pieces++] = piece;
  return false;
}

static bool Encloses(const Polygon *polygon, const Vector3 normal, const Vector3 x)
{
  int sides[2] = {0, 0};

  for (int a = 0; a < polygon->corners; a++) {
    Vector3 edge, offset, across;

    for (int d = 0; d < 3; d++)
      edge[d] = polygon->x[(a + 1) % polygon->corners][d] - polygon->x[a][d], offset[d] = x[d] - polygon->x[a][d];
    if (polygon->corners == 2 && Dot(edge, offset) <= 0) return false;
    Cross(edge, offset, across);
    const double side = Dot(across, normal);

    if (fabs(side) > 1e-12 * Dot(offset, offset)) sides[side > 0]++;
  }
  return polygon->corners == 2 || !sides[0] != !sides[1];
}

static bool IsSeen(const Search *s, const Piece *piece)
{
  const Face *face = s->contact->master_faces.face;

  if (!FacesAreOpposite(s->slave, &face[piece->face])) return false;
  for (const Piece *other = s->piece; other < s->piece + s->pieces; other++)
    if (fabs(other->gap) < fabs(piece->gap) - 1e-6 * s->slave->size &&
        !SharesNode(&face[other->face], &face[piece->face]) &&
        (other->gap * piece->gap > 0 || FacesAreOpposite(s->slave, &face[other->face])) &&
        Encloses(&other->part, s->slave->normal, piece->centre))
      return false;
  return true;
}

static PetscErrorCode FindPieces(Search *s)
{
  const Face  *slave = s->slave;
  CofemContact c = s->contact;
  Bounds       box = FaceBounds(slave, 0);
  double       depth = 0;

  for (int a = 0; a < slave->nodes; a++) depth = fmax(depth, c->slave[c->slave_of[slave->local[a]]].depth);
  s->radius = RadiusOf(slave);
  s->ahead = 2 * s->radius + c->reach;
  s->behind = slave->size + 1.5 * depth;
  for (int d = 0; d < 3; d++) {
    box.low[d] += fmin(s->ahead * slave->normal[d], -s->behind * slave->normal[d]);
    box.high[d] += fmax(s->ahead * slave->normal[d], -s->behind * slave->normal[d]);
  }
  s->pieces = 0;
  (void)BoundsTreeAnyWithin(&c->master_faces.tree, &box, AddPiece, s);
  return s->error;
}

/* ---- The integrals ---- */

/* On a quadratic face these are Bernstein's polynomials. A quad8's edges share that of the centre. */
static void EvaluatePositive(const Face *face, const FacePoint *point, double value[FACE_NODES])
{
  double linear[SHAPE_MAX_NODES], rest = 1;

  memcpy(value, point->value, sizeof point->value);
  if (face->nodes == face->corners) return;
  ShapeEvaluate(ShapeGet(face->shape)->linear, point->xi, linear, NULL);
  for (int a = 0; a < face->corners; a++) rest -= value[a] = linear[a] * linear[a];
  for (int a = 0; a < face->corners && face->corners + a < face->nodes; a++)
    rest -= value[face->corners + a] = 2 * linear[a] * linear[(a + 1) % face->corners];
  for (int a = 4; face->nodes == 8 && a < 8; a++) value[a] += rest / 4;
  if (face->nodes == 9) value[8] = rest;
}

static void AddPoint(const FacePoint *own, const FacePoint *other, double weight, void *context)
{
  Search     *s = context;
  const Face *slave = s->slave;
  double      test[FACE_NODES], radius = 0;

  s->covered += weight / s->outline.measure;
  s->deepest = fmax(s->deepest, Dot(own->x, slave->normal) - Dot(other->x, slave->normal));
  s->least_cosine = fmin(s->least_cosine, -Dot(own->normal, other->normal));
  for (int d = 0; d < 3; d++) s->tilt[d] += weight / s->outline.measure * (own->normal[d] + other->normal[d]);
  for (int a = 0; slave->ring && a < slave->nodes; a++)
    radius += own->value[a] * (s->contact->large ? slave->x[a][0] : s->contact->node[slave->local[a]].x[0]);
  weight *=
      s->share * s->width * (slave->ring ? 2 * PETSC_PI * fabs(radius) : 1) / fabs(Dot(own->normal, slave->normal));
  EvaluatePositive(slave, own, test);
  for (int i = 0; i < slave->nodes; i++) {
    const double weighted = weight * test[i];

    s->positive[i] += weighted;
    for (int d = 0; d < 3; d++) s->other_normal[i][d] += weighted * other->normal[d];
    for (int a = 0; a < slave->nodes; a++) s->column[a].moment[i] -= weighted * own->value[a];
    for (int b = 0; b < s->master->nodes; b++) s->of_master[b]->moment[i] += weighted * other->value[b];
  }
}

static PetscErrorCode ProvideColumns(Search *s, const Face *face)
{
  PetscFunctionBegin;
  if (s->columns + FACE_NODES > s->column_room)
    PetscCall(PetscRealloc((s->column_room = 2 * s->columns + 8 * FACE_NODES) * sizeof *s->column, &s->column));
  for (int b = 0; b < face->nodes; b++) {
    PetscInt *column = &s->column_of[face->local[b]];

    if (*column < 0) s->column[ *column = (PetscInt)s->columns++] = (Column){.node = face->local[b]};
    s->of_master[b] = &s->column[*column];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IntegratePieces(Search *s)
{
  PetscFunctionBegin;
  s->columns = 0;
  s->covered = s->deepest = 0, s->least_cosine = 1;
  PetscCall(PetscArrayzero(s->positive, FACE_NODES));
  PetscCall(PetscArrayzero(s->other_normal, FACE_NODES));
  PetscCall(PetscArrayzero(s->tilt, 3));
  PetscCall(ProvideColumns(s, s->slave));
  for (Piece *piece = s->piece; piece < s->piece + s->pieces; piece++) {
    piece->seen = IsSeen(s, piece);
    if (!piece->seen) continue;
    s->master = &s->contact->master_faces.face[piece->face];
    s->share = 1 - 0.5 * s->contact->master_data[piece->face].in_both *
                       s->contact->slave_data[s->slave - s->contact->slave_faces.face].in_both;
    s->stiffness = fmin(s->stiffness, s->contact->master_data[piece->face].stiffness);
    PetscCall(ProvideColumns(s, s->master));
    OverlapIntegrate(&s->outline, s->master, &piece->part, &s->rules, AddPoint, s);
  }
  for (size_t k = 0; k < s->columns; k++) s->column_of[s->column[k].node] = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The test functions ---- */

static double Ramp(const double ends[2], double x)
{
  return PetscClipInterval((x - ends[0]) / (ends[1] - ends[0]), 0, 1);
}

/* The least face of the slave's shape and orientation around its covered part, in reference coordinates. */
typedef struct {
  double origin[2], scale[2];
} Frame;

static Frame FindFrame(const Search *s)
{
  const Face *slave = s->slave;
  double      low[2] = {1, 1}, high[3] = {0};
  Frame       frame = {{0, 0}, {1, 1}};

  if (s->covered > 1 - 1e-9) return frame;
  for (const Piece *piece = s->piece; piece < s->piece + s->pieces; piece++)
    for (int a = 0; piece->seen && a < piece->part.corners; a++) {
      const double   *x = piece->part.x[a];
      const FacePoint at = FaceProject(
          slave, (Vector3){slave->x[0][0] + x[0], slave->x[0][1] + x[1], slave->x[0][2] + x[2]}, slave->normal);
      const double t[3] = {at.xi[0], at.xi[1], at.xi[0] + at.xi[1]};

      for (int d = 0; d < 3; d++) high[d] = fmax(high[d], fmin(t[d], 1));
      for (int d = 0; d < 2; d++) low[d] = fmin(low[d], fmax(t[d], 0));
    }
  for (int d = 0; d < (slave->corners == 2 ? 1 : 2); d++) {
    frame.origin[d] = low[d];
    frame.scale[d] = fmax(1e-9, slave->corners == 3 ? high[2] - low[0] - low[1] : high[d] - low[d]);
  }
  return frame;
}

/* Row k has the moments of the frame's function k. A quadratic face's corner functions have no positive integral, so
 * each takes a share of those of its edges. */
static void FindGram(const Search *s, Frame frame, double gram[FACE_NODES][2 * FACE_NODES])
{
  const Face  *face = s->slave;
  const double share = face->nodes == 8 ? 0.25 : face->nodes == 9 ? 0 : 0.125;

  for (int a = 0; a < face->nodes; a++) {
    const double *own = ShapeGet(face->shape)->reference[a];
    double        xi[3] = {0}, value[SHAPE_MAX_NODES];

    for (int d = 0; d < 2; d++) xi[d] = (own[d] - frame.origin[d]) / frame.scale[d];
    ShapeEvaluate(face->shape, xi, value, NULL);
    for (int k = 0; k < face->nodes; k++)
      for (int i = 0; value[k] != 0 && i < face->nodes; i++) gram[k][i] -= value[k] * s->column[a].moment[i];
  }
  for (int a = 0, m = face->corners; a < face->corners && m < face->nodes; a++, m++)
    for (int i = 0; i < face->nodes; i++) {
      gram[a][i] += share * gram[m][i];
      gram[(a + 1) % face->corners][i] += share * gram[m][i];
      gram[m][i] *= 1 - 2 * share;
    }
}

/* Column j gets the coefficients of node j's test function in the positive ones. */
static void FindTestFunctions(const Search *s, double coefficient[FACE_NODES][FACE_NODES])
{
  const int   n = s->slave->nodes;
  const Frame frame = FindFrame(s);
  double dual = Ramp(DUAL_COVER, s->covered / (frame.scale[0] * frame.scale[1])) * Ramp(DUAL_COSINE, s->least_cosine) *
                Ramp(DUAL_WIDTH, fmin(frame.scale[0], frame.scale[1]));
  double mean = 0;
  double a[FACE_NODES][2 * FACE_NODES] = {{0}};

  FindGram(s, frame, a);
  for (int k = 0; k < n; k++) mean += s->positive[k] / n;
  for (int k = 0; k < n; k++) {
    for (int i = 0; i < n; i++) a[k][n + k] += a[k][i];
    if (!(a[k][n + k] > 0.1 * mean)) dual = 0;
  }
  for (int k = 0; k < n && dual > 0; k++)
    for (int i = 0; i < n; i++) {
      const double factor = i == k ? 0 : a[i][k] / a[k][k];

      for (int j = 0; j < 2 * n; j++) a[i][j] -= factor * a[k][j];
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      coefficient[i][j] = (1 - dual) * (i == j) + (dual > 0 ? dual * a[i][n + j] / a[i][i] : 0);
}

static double TurnAt(const Face *face, int a)
{
  Vector3 edge[2];

  if (face->corners == 2) return a < 2 ? 0.5 : 1;
  if (a >= face->corners) return a < 8 ? 0.5 : 1;
  for (int k = 0; k < 6; k++)
    edge[k / 3][k % 3] = face->x[(a + (k / 3 ? 1 : face->corners - 1)) % face->corners][k % 3] - face->x[a][k % 3];
  return acos(Dot(edge[0], edge[1]) / sqrt(Dot(edge[0], edge[0]) * Dot(edge[1], edge[1]))) / (2 * PETSC_PI);
}

static PetscErrorCode GiveShares(const Search *s, NodeSums *sums, PetscSegBuffer shares)
{
  const Face   *face = s->slave;
  const double  level = 1 - Ramp(TILT, sqrt(Dot(s->tilt, s->tilt)) / s->covered);
  double        coefficient[FACE_NODES][FACE_NODES];
  Contribution *share;

  PetscFunctionBegin;
  FindTestFunctions(s, coefficient);
  PetscCall(PetscSegBufferGet(shares, s->columns * face->nodes, &share));
  for (int j = 0; j < face->nodes; j++) {
    const PetscInt  slave = s->contact->slave_of[face->local[j]];
    const FacePoint at_node = FaceAt(face, ShapeGet(face->shape)->reference[j]);
    NodeSums       *sum = &sums[slave];
    double          area = 0;

    for (size_t k = 0; k < s->columns; k++, share++) {
      *share = (Contribution){slave, {s->column[k].node, 0}};
      for (int i = 0; i < face->nodes; i++) share->weight.weight += coefficient[i][j] * s->column[k].moment[i];
    }
    for (int i = 0; i < face->nodes; i++) area += coefficient[i][j] * s->positive[i];
    sum->area += area;
    sum->level += level, sum->level_area += level * area;
    for (int d = 0; d < 3; d++) sum->own_normal[d] += at_node.normal[d], sum->other_normal[d] += s->other_normal[j][d];
    sum->covered += s->positive[j];
    sum->whole += fmin(s->covered, 1);
    sum->faces++;
    sum->turn += TurnAt(face, j);
    sum->stiffness += s->stiffness;
    sum->size += face->size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactSearch(CofemContact c, PetscInt first, PetscInt end, NodeSums *sums, double *deepest,
                             PetscSegBuffer shares)
{
  const int dimension = c->mesh->info.dimension;
  Search    s = {.contact = c};

  PetscFunctionBegin;
  OverlapRulesFill(dimension, 0.1, &s.rules);
  PetscCall(PetscMalloc1(c->nodes + 1, &s.column_of));
  for (PetscInt k = 0; k < c->nodes; k++) s.column_of[k] = -1;
  for (PetscInt f = first; f < end; f++) {
    const FaceData *data = &c->slave_data[f];

    s.slave = &c->slave_faces.face[f];
    s.outline = OutlineOf(s.slave);
    s.width = data->thickness * (c->large ? 1 - data->thinning : pow(data->size / s.slave->size, dimension - 1));
    s.stiffness = data->stiffness;
    PetscCall(FindPieces(&s));
    PetscCall(IntegratePieces(&s));
    for (const PetscInt *k = s.slave->local; k < s.slave->local + s.slave->nodes; k++)
      deepest[c->slave_of[*k]] = fmax(deepest[c->slave_of[*k]], s.deepest);
    if (s.covered > 1e-9) PetscCall(GiveShares(&s, sums, shares));
  }
  PetscCall(PetscFree(s.column_of));
  PetscCall(PetscFree(s.piece));
  PetscCall(PetscFree(s.column));
  PetscFunctionReturn(PETSC_SUCCESS);
}
