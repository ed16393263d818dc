/* Each master face is clipped against the slave face, as seen along the slave's normal, and the products of their shape
 * functions are integrated over what remains. */
#include "ties/faces.h"

/* Faces count as opposite up to this cosine between their normals. Overlaps below this share are rounding. */
static const double OPPOSITE = -0.5, SLIVER = 1e-11;

enum { MOST_CORNERS = 12 };

typedef struct {
  int    corners;
  double x[MOST_CORNERS][3];
} Polygon;

typedef struct {
  const Face    *slave;
  const Surface *master;
  double         reach, gram[FACE_NODES][FACE_NODES];
  Polygon        outline;
  Quadrature     rule, fine; /* the second is for distorted quadrilaterals, whose functions are no polynomials */
  Mortar        *mortar;
  PetscErrorCode error;
} Fit;

/* The face's corners, moved into the slave's plane. */
static Polygon Flatten(const Face *face, const Face *slave)
{
  Polygon flat = {.corners = face->corners};

  for (int a = 0; a < face->corners; a++) {
    double offset[3];

    for (int d = 0; d < 3; d++) offset[d] = face->x[a][d] - slave->x[0][d];
    for (int d = 0; d < 3; d++) flat.x[a][d] = offset[d] - Dot(offset, slave->normal) * slave->normal[d];
  }
  return flat;
}

/* Keeps what lies on the inner side of a line through a point. */
static Polygon Cut(const Polygon *whole, const double point[3], const double inwards[3])
{
  Polygon part = {0};

  for (int a = 0; a < whole->corners && part.corners < MOST_CORNERS - 1; a++) {
    const double *from = whole->x[a], *to = whole->x[(a + 1) % whole->corners];
    const double  first = Dot(from, inwards) - Dot(point, inwards), second = Dot(to, inwards) - Dot(point, inwards);

    if (first >= 0) memcpy(part.x[part.corners++], from, sizeof *part.x);
    if ((first >= 0) == (second >= 0)) continue;
    for (int d = 0; d < 3; d++) part.x[part.corners][d] = from[d] + first / (first - second) * (to[d] - from[d]);
    part.corners++;
  }
  return part;
}

static Polygon Overlap(const Fit *fit, const Face *master)
{
  const Polygon *outline = &fit->outline;
  Polygon        part = Flatten(master, fit->slave);

  for (int a = 0; a < outline->corners; a++) {
    double edge[3], inwards[3];

    for (int d = 0; d < 3; d++) edge[d] = outline->x[(a + 1) % outline->corners][d] - outline->x[a][d];
    Cross(fit->slave->normal, edge, inwards);
    part = Cut(&part, outline->x[a], outline->corners == 2 ? edge : inwards);
  }
  return part;
}

/* The length or area of the simplex that a polygon's corner 0 makes with corner k, and in 3D with the one before. */
static double Measure(const Fit *fit, const Polygon *polygon, int k, double edge[2][3])
{
  double across[3];

  for (int d = 0; d < 3; d++)
    edge[0][d] = polygon->x[k][d] - polygon->x[0][d], edge[1][d] = polygon->x[k - 1][d] - polygon->x[0][d];
  if (fit->outline.corners == 2) return sqrt(Dot(edge[0], edge[0]));
  Cross(edge[0], edge[1], across);
  return sqrt(Dot(across, across)) / 2;
}

static double WholeMeasure(const Fit *fit)
{
  double sum = 0, edge[2][3];

  for (int k = 1; k < fit->outline.corners; k++) sum += Measure(fit, &fit->outline, k, edge);
  return sum;
}

static void AddPoint(Fit *fit, const Face *master, const double x[3], double weight, MortarTerm *term)
{
  const Face     *slave = fit->slave;
  const FacePoint own = FaceProject(slave, x, slave->normal), other = FaceProject(master, own.x, slave->normal);

  if (!(Distance(own.x, other.x) <= fit->reach)) return;
  fit->mortar->covered += weight;
  weight *= (slave->ring ? fabs(own.x[0]) : 1) / fabs(Dot(own.normal, slave->normal));
  for (int i = 0; i < slave->nodes; i++) {
    fit->mortar->area[i] += weight * own.value[i];
    for (int j = 0; j < slave->nodes; j++) fit->gram[i][j] += weight * own.value[i] * own.value[j];
    for (int b = 0; b < master->nodes; b++) term[b].weight[i] += weight * own.value[i] * other.value[b];
  }
}

static PetscErrorCode NewTerms(Mortar *mortar, const Face *master, MortarTerm **term)
{
  PetscFunctionBegin;
  if (mortar->terms + FACE_NODES > mortar->room) {
    mortar->room = 2 * mortar->room + 16 * FACE_NODES;
    PetscCall(PetscRealloc(mortar->room * sizeof *mortar->term, &mortar->term));
  }
  *term = mortar->term + mortar->terms;
  for (int b = 0; b < master->nodes; b++) mortar->term[mortar->terms++] = (MortarTerm){.id = master->id[b]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An edge is cut as a polygon that runs there and back, of which only the ends count. */
static void KeepEnds(const Fit *fit, Polygon *part)
{
  int ends[2] = {0, 0};

  for (int a = 1; a < part->corners; a++) {
    if (Dot(part->x[a], fit->outline.x[1]) < Dot(part->x[ends[0]], fit->outline.x[1])) ends[0] = a;
    if (Dot(part->x[a], fit->outline.x[1]) > Dot(part->x[ends[1]], fit->outline.x[1])) ends[1] = a;
  }
  const Polygon whole = *part;

  for (int k = 0; k < 2; k++) memcpy(part->x[k], whole.x[ends[k]], sizeof *part->x);
  part->corners = PetscMin(part->corners, 2);
}

static bool IsDistorted(const Face *face)
{
  double twist[3] = {0};

  for (int k = 0; face->corners == 4 && k < 12; k++) twist[k % 3] += (k / 3 % 2 ? -1 : 1) * face->x[k / 3][k % 3];
  return Dot(twist, twist) > PetscSqr(1e-3 * face->size);
}

/* A triangle's rule on each of the nine that thirds of its edges make. */
static void Subdivide(const Quadrature *rule, Quadrature *fine)
{
  fine->points = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; i + j < 3; j++)
      for (int flipped = 0; flipped <= (i + j < 2); flipped++)
        for (int q = 0; q < rule->points; q++, fine->points++) {
          fine->xi[fine->points][0] = (i + (flipped ? 1 - rule->xi[q][0] : rule->xi[q][0])) / 3;
          fine->xi[fine->points][1] = (j + (flipped ? 1 - rule->xi[q][1] : rule->xi[q][1])) / 3;
          fine->weight[fine->points] = rule->weight[q] / 9;
        }
}

static bool AddMaster(PetscInt item, const void *context)
{
  Fit        *fit = (Fit *)context;
  const Face *master = &fit->master->face[item];
  const bool  edges = master->corners == 2;
  MortarTerm *term = NULL;

  if (Dot(master->normal, fit->slave->normal) > OPPOSITE) return false;
  Polygon           part = Overlap(fit, master);
  const Quadrature *rule = IsDistorted(master) || IsDistorted(fit->slave) ? &fit->fine : &fit->rule;

  if (edges) KeepEnds(fit, &part);
  for (int k = edges ? 1 : 2; k < part.corners; k++) {
    double       edge[2][3], x[3];
    const double measure = Measure(fit, &part, k, edge);

    if (measure < SLIVER * pow(fit->slave->size, edges ? 1 : 2)) continue;
    if (!term && (fit->error = NewTerms(fit->mortar, master, &term))) return true;
    for (int q = 0; q < rule->points; q++) {
      for (int d = 0; d < 3; d++)
        x[d] = fit->slave->x[0][d] + part.x[0][d] + rule->xi[q][0] * edge[0][d] + rule->xi[q][1] * edge[1][d];
      AddPoint(fit, master, x, (edges ? 1 : 2) * rule->weight[q] * measure, term);
    }
  }
  return false;
}

/* Multiplies the terms by the inverse of the Gram matrix, by Gauss-Jordan elimination. */
static void Solve(Fit *fit)
{
  const int   n = fit->slave->nodes;
  MortarTerm *end = fit->mortar->term + fit->mortar->terms;

  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++) {
      const double factor = i == k ? 0 : fit->gram[i][k] / fit->gram[k][k];

      for (int j = 0; j < n; j++) fit->gram[i][j] -= factor * fit->gram[k][j];
      for (MortarTerm *term = fit->mortar->term; term < end; term++) term->weight[i] -= factor * term->weight[k];
    }
  for (MortarTerm *term = fit->mortar->term; term < end; term++)
    for (int i = 0; i < n; i++) term->weight[i] /= fit->gram[i][i];
}

PetscErrorCode MortarFit(const Face *slave, const Surface *master, double reach, Mortar *mortar)
{
  const Bounds box = FaceBounds(slave, reach);
  Fit          fit = {slave, master, reach, .outline = Flatten(slave, slave), .mortar = mortar};

  PetscFunctionBegin;
  *mortar = (Mortar){.room = mortar->room, .term = mortar->term};
  QuadratureOfDegree(slave->corners == 2 ? COFEM_LINE2 : COFEM_TRI3, 5, &fit.rule);
  Subdivide(&fit.rule, &fit.fine);
  (void)BoundsTreeAnyWithin(&master->tree, &box, AddMaster, &fit);
  PetscCall(fit.error);
  mortar->covered /= WholeMeasure(&fit);
  if (mortar->covered > 0) Solve(&fit);
  PetscFunctionReturn(PETSC_SUCCESS);
}
