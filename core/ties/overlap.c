/* A master face is clipped against the slave face, as seen along the slave's normal. */
#include "ties/faces.h"

/* Overlaps below this share are rounding. */
static const double SLIVER = 1e-11;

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

/* The length or area of the simplex that a polygon's corner 0 makes with corner k, and in 3D with the one before. */
static double Measure(const Outline *outline, const Polygon *polygon, int k, double edge[2][3])
{
  double across[3];

  for (int d = 0; d < 3; d++)
    edge[0][d] = polygon->x[k][d] - polygon->x[0][d], edge[1][d] = polygon->x[k - 1][d] - polygon->x[0][d];
  if (outline->polygon.corners == 2) return sqrt(Dot(edge[0], edge[0]));
  Cross(edge[0], edge[1], across);
  return sqrt(Dot(across, across)) / 2;
}

static double WholeMeasure(const Outline *outline, const Polygon *polygon)
{
  double sum = 0, edge[2][3];

  for (int k = 1; k < polygon->corners; k++) sum += Measure(outline, polygon, k, edge);
  return sum;
}

Outline OutlineOf(const Face *slave)
{
  Outline outline = {slave, Flatten(slave, slave), 0};

  outline.measure = WholeMeasure(&outline, &outline.polygon);
  return outline;
}

/* An edge is cut as a polygon that runs there and back, of which only the ends count. */
static void KeepEnds(const Outline *outline, Polygon *part)
{
  int ends[2] = {0, 0};

  for (int a = 1; a < part->corners; a++) {
    if (Dot(part->x[a], outline->polygon.x[1]) < Dot(part->x[ends[0]], outline->polygon.x[1])) ends[0] = a;
    if (Dot(part->x[a], outline->polygon.x[1]) > Dot(part->x[ends[1]], outline->polygon.x[1])) ends[1] = a;
  }
  const Polygon whole = *part;

  for (int k = 0; k < 2; k++) memcpy(part->x[k], whole.x[ends[k]], sizeof *part->x);
  part->corners = PetscMin(part->corners, 2);
}

bool OverlapFind(const Outline *outline, const Face *master, Polygon *part)
{
  const Polygon *own = &outline->polygon;

  *part = Flatten(master, outline->slave);
  for (int a = 0; a < own->corners && part->corners; a++) {
    double edge[3], inwards[3];

    for (int d = 0; d < 3; d++) edge[d] = own->x[(a + 1) % own->corners][d] - own->x[a][d];
    Cross(outline->slave->normal, edge, inwards);
    *part = Cut(part, own->x[a], own->corners == 2 ? edge : inwards);
  }
  if (own->corners == 2) KeepEnds(outline, part);
  return WholeMeasure(outline, part) >= SLIVER * outline->measure;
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

void OverlapRulesFill(int dimension, double twist, OverlapRules *rules)
{
  rules->twist = twist;
  QuadratureOfDegree(dimension == 2 ? COFEM_LINE2 : COFEM_TRI3, 5, &rules->plain);
  Subdivide(&rules->plain, &rules->fine);
}

static bool IsDistorted(const Face *face, double allowed)
{
  double twist[3] = {0};

  for (int k = 0; face->corners == 4 && k < 12; k++) twist[k % 3] += (k / 3 % 2 ? -1 : 1) * face->x[k / 3][k % 3];
  return Dot(twist, twist) > PetscSqr(allowed * face->size);
}

void OverlapIntegrate(const Outline *outline, const Face *master, const Polygon *part, const OverlapRules *rules,
                      OverlapVisitor *visit, void *context)
{
  const Face       *slave = outline->slave;
  const bool        edges = master->corners == 2;
  const Quadrature *rule =
      IsDistorted(master, rules->twist) || IsDistorted(slave, rules->twist) ? &rules->fine : &rules->plain;

  for (int k = edges ? 1 : 2; k < part->corners; k++) {
    double       edge[2][3], x[3];
    const double measure = Measure(outline, part, k, edge);

    for (int q = 0; q < rule->points && measure >= 0.01 * SLIVER * outline->measure; q++) {
      for (int d = 0; d < 3; d++)
        x[d] = slave->x[0][d] + part->x[0][d] + rule->xi[q][0] * edge[0][d] + rule->xi[q][1] * edge[1][d];
      const FacePoint own = FaceProject(slave, x, slave->normal), other = FaceProject(master, own.x, slave->normal);

      visit(&own, &other, (edges ? 1 : 2) * rule->weight[q] * measure, context);
    }
  }
}
