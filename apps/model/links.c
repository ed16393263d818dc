#include "model/links.h"

#include "model/axes.h"

/* v + a r x v + b r x (r x v), less `less` times v */
static void Expand(const double r[3], double a, double b, double less, const double v[3], double result[3])
{
  double once[3], twice[3];

  Cross(r, v, once);
  Cross(r, once, twice);
  for (int d = 0; d < 3; d++) result[d] = (1 - less) * v[d] + a * once[d] + b * twice[d];
}

static double Sinc(double x)
{
  return x == 0 ? 1 : sin(x) / x;
}

void RotationMove(const double rotation[3], const double arm[3], double motion[3])
{
  const double angle = sqrt(Dot(rotation, rotation));

  Expand(rotation, Sinc(angle), 0.5 * PetscSqr(Sinc(angle / 2)), 1, arm, motion);
}

void RotationConjugate(const double rotation[3], bool back, double moment[3])
{
  const double square = Dot(rotation, rotation), angle = sqrt(square);
  const bool   tiny = angle < 1e-3;

  if (back) Expand(rotation, 0.5, tiny ? 1. / 12 : (1 - angle / 2 / tan(angle / 2)) / square, 0, moment, moment);
  else
    Expand(rotation, -0.5 * PetscSqr(Sinc(angle / 2)), tiny ? 1. / 6 : (1 - Sinc(angle)) / square, 0, moment, moment);
}

static void Turn(const double rotation[3], const double v[3], double turned[3])
{
  RotationMove(rotation, v, turned);
  for (int d = 0; d < 3; d++) turned[d] += v[d];
}

/* From node a to node b: at rest, and now. */
static void Between(const Link *link, double (*u)[3], int a, int b, double rest[3], double now[3])
{
  for (int d = 0; d < 3; d++) rest[d] = link->node[b].x[d] - link->node[a].x[d], now[d] = rest[d] + (u[b][d] - u[a][d]);
}

static double Rigid(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double arm[3], now[3], motion[3], lack[3];

  Between(link, u, 1, 0, arm, now);
  RotationMove(u[2], arm, motion);
  Turn(link->kind == LINK_GUIDED ? u[2] : (double[3]){0}, link->axis, gradient[0]);
  for (int d = 0; d < 3; d++) {
    lack[d] = u[0][d] - u[1][d] - motion[d];
    gradient[1][d] = -gradient[0][d];
    if (link->kind == LINK_RIGID) now[d] = arm[d] + motion[d];
  }
  Cross(gradient[0], now, gradient[2]);
  RotationConjugate(u[2], false, gradient[2]);
  return Dot(gradient[0], lack);
}

static double Distance(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double rest[3], squares = 0;

  Between(link, u, 1, 0, rest, gradient[0]);
  for (int d = 0; d < 3; d++) squares += (u[0][d] - u[1][d]) * (gradient[0][d] + rest[d]);
  const double elongation = squares / (Normalize(gradient[0]) + Normalize(rest));

  for (int d = 0; d < 3; d++) gradient[1][d] = -gradient[0][d];
  if (link->nodes == 2) return elongation;
  gradient[2][0] = -1;
  return elongation - u[2][0];
}

static double Tether(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double rest[3], now[3];

  Between(link, u, 1, 0, rest, now);
  const double excess = Normalize(now) - link->axis[0];

  for (int d = 0; excess > 0 && d < 3; d++) gradient[0][d] = now[d], gradient[1][d] = -now[d];
  gradient[2][0] = -1;
  return fmax(excess, 0) - u[2][0];
}

/* The volume that the edges from node 1 span, over the undeformed area. For a line the third edge is the axis, turned
 * along the shortest way. */
static double Coplanar(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double rest[3][3], now[3][3], normal[3];

  Between(link, u, 1, 0, rest[0], now[0]);
  Between(link, u, 1, 2, rest[1], now[1]);
  if (link->kind == LINK_PLANE) Between(link, u, 1, 3, rest[2], now[2]);
  else {
    double half[3];

    for (int d = 0; d < 3; d++)
      half[d] = rest[1][d] / sqrt(Dot(rest[1], rest[1])) + now[1][d] / sqrt(Dot(now[1], now[1]));
    Normalize(half);
    for (int d = 0; d < 3; d++)
      rest[2][d] = link->axis[d], now[2][d] = link->axis[d] - 2 * Dot(link->axis, half) * half[d];
  }
  Cross(rest[1], rest[2], normal);
  const double area = Normalize(normal);

  for (int k = 0; k < link->nodes - 1; k++) {
    double *own = gradient[k ? k + 1 : 0];

    Cross(now[(k + 1) % 3], now[(k + 2) % 3], own);
    for (int d = 0; d < 3; d++) gradient[1][d] -= own[d] /= area;
  }
  return Dot(gradient[0], now[0]) - Dot(normal, rest[0]);
}

/* Nodes on the axis have no angle, and do not count. */
static double MeanRotation(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double centre[3] = {0}, moved[3] = {0}, total[3] = {0}, sum = 0, size = 0, counted = 0;

  for (int a = 1; a < link->nodes; a++)
    for (int d = 0; d < 3; d++)
      centre[d] += link->node[a].x[d] / (link->nodes - 1), moved[d] += u[a][d] / (link->nodes - 1);
  for (int a = 1; a < link->nodes; a++)
    for (int d = 0; d < 3; d++) size = fmax(size, fabs(link->node[a].x[d] - centre[d]));
  for (int a = 1; a < link->nodes; a++) {
    double rest[3], now[3], before[3], after[3];

    for (int d = 0; d < 3; d++) rest[d] = link->node[a].x[d] - centre[d], now[d] = rest[d] + (u[a][d] - moved[d]);
    Cross(link->axis, rest, before);
    Cross(link->axis, now, after);
    if (Dot(before, before) < 1e-10 * size * size) continue;
    sum += remainder(atan2(Dot(before, now), Dot(before, after)) - u[0][0], 2 * PETSC_PI);
    counted++;
    for (int d = 0; d < 3; d++) total[d] += gradient[a][d] = after[d] / Dot(after, after);
  }
  for (int a = 1; a < link->nodes; a++)
    for (int d = 0; d < 3; d++) gradient[a][d] = (gradient[a][d] - total[d] / (link->nodes - 1)) / counted;
  gradient[0][0] = -1;
  return sum / counted;
}

/* What the rotation leaves of the nodes' motion has no moment about their centre. */
static double FitRotation(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double sum = 0;

  for (int a = 1; a < link->nodes; a++) {
    double moment[3], motion[3], lack[3], turned[3], lever[3], part[2][3];

    Turn(u[0], link->node[a].weight, moment);
    RotationMove(u[0], link->node[a].x, motion);
    for (int d = 0; d < 3; d++) lack[d] = u[a][d] - u[1][d] - motion[d], turned[d] = link->node[a].x[d] + motion[d];
    Cross(link->axis, moment, gradient[a]);
    sum += Dot(gradient[a], lack);
    Cross(lack, link->axis, lever);
    Cross(moment, lever, part[0]);
    Cross(gradient[a], turned, part[1]);
    for (int d = 0; d < 3; d++) gradient[0][d] += part[0][d] + part[1][d];
  }
  RotationConjugate(u[0], false, gradient[0]);
  return sum;
}

static double FitCentre(const Link *link, double (*u)[3], double (*gradient)[3])
{
  double centre[3] = {0}, motion[3], sum = Dot(link->axis, u[0]);

  for (int a = 2; a < link->nodes; a++) {
    for (int d = 0; d < 3; d++) {
      gradient[a][d] = -link->node[a].weight[0] * link->axis[d];
      centre[d] += link->node[a].weight[0] * link->node[a].x[d];
    }
    sum += Dot(gradient[a], u[a]);
  }
  RotationMove(u[1], centre, motion);
  for (int d = 0; d < 3; d++) gradient[0][d] = link->axis[d], centre[d] += motion[d];
  Cross(centre, link->axis, gradient[1]);
  RotationConjugate(u[1], false, gradient[1]);
  return sum + Dot(link->axis, motion);
}

double LinkEvaluate(const Link *link, double (*u)[3], double (*gradient)[3])
{
  static double (*const evaluate[])(const Link *, double(*)[3], double(*)[3]) = {[LINK_RIGID] = Rigid,
                                                                                 [LINK_GUIDED] = Rigid,
                                                                                 [LINK_DISTANCE] = Distance,
                                                                                 [LINK_TETHER] = Tether,
                                                                                 [LINK_PLANE] = Coplanar,
                                                                                 [LINK_LINE] = Coplanar,
                                                                                 [LINK_MEAN_ROTATION] = MeanRotation,
                                                                                 [LINK_FIT_ROTATION] = FitRotation,
                                                                                 [LINK_FIT_CENTRE] = FitCentre};

  memset(gradient, 0, link->nodes * sizeof *gradient);
  return evaluate[link->kind](link, u, gradient);
}
