/* The pressure and the friction at a slave node, and their multipliers. A spring that is stiffer than the tangent may
 * be is one of that stiffness, which the multiplier stretches by the slack between their compliances. The friction is
 * bounded by the last iterate's pressure, so the tangent is symmetric. */
#include "contact/contact.h"

/* The stiffest tangent over the cells' stiffness: along the normal and along the surface while Newton's method
 * iterates, and both outside it. */
static const double NORMAL_FACTOR = 20, SHEAR_FACTOR = 5, SETTLED_FACTOR = 2000;

static double Stiffest(CofemContact c, const Pairing *p, double factor)
{
  return (c->iterating ? factor : SETTLED_FACTOR) * p->stiffness;
}

/* The w for which w + ln(w) = x. */
static double WrightOmega(double x)
{
  if (x < -40) return exp(x);
  double w = x > 1 ? x - log(x) : exp(x - 1);

  for (int iteration = 0; iteration < 8; iteration++) w *= (1 + x - log(w)) / (1 + w);
  return w;
}

/* The pressure is K d (1/2 + atan(d / e) / pi) at an overclosure d, where e = pi tension / K. That is convex, so
 * Newton's method finds the d that the slack leaves. */
static void FindRoundedPressure(const CofemContactLaw *law, const SlaveNode *slave, double slack, double multiplier,
                                Response *r)
{
  const double width = PETSC_PI * law->tension / law->stiffness, closure = slack * multiplier - r->gap;
  double       depth = closure, pressure = 0, slope = 0, step = INFINITY;

  for (int iteration = 0; iteration < 50 && fabs(step) > 1e-14 * (fabs(depth) + width); iteration++) {
    const double closed = atan2(width, -depth) / PETSC_PI;

    pressure = law->stiffness * depth * closed;
    slope = fmax(0, law->stiffness * (closed + depth * width / (PETSC_PI * (depth * depth + width * width))));
    step = (closure - depth - slack * pressure) / (1 + slack * slope);
    depth += step;
  }
  if (slave->released && pressure < 0) return;
  r->traction[PRESSURE] = pressure;
  r->normal_slope = slope / (1 + slack * slope);
}

static void FindPressure(CofemContact c, const SlaveNode *slave, double multiplier, Response *r)
{
  const Pairing         *p = &slave->pairing;
  const CofemContactLaw *law = &c->law;
  const double           most = Stiffest(c, p, NORMAL_FACTOR);

  if (law->kind == COFEM_CONTACT_EXPONENTIAL) {
    const double rate = log(100) / law->clearance;
    const double w = WrightOmega(rate * (multiplier / most - r->gap) + log(law->pressure * rate / most));

    if (w < 1e-8 * law->pressure * rate / most) return;
    r->traction[PRESSURE] = w * most / rate;
    r->normal_slope = most * w / (1 + w);
    return;
  }
  const double compliance = law->kind == COFEM_CONTACT_HARD ? 0 : 1 / law->stiffness;
  const double slope = 1 / fmax(compliance, 1 / most), closure = (1 / slope - compliance) * multiplier - r->gap;

  const bool rounded = law->kind == COFEM_CONTACT_LINEAR && law->tension > 0;

  if (rounded) FindRoundedPressure(law, slave, 1 / slope - compliance, multiplier, r);
  else r->traction[PRESSURE] = slope * (law->kind == COFEM_CONTACT_TIED ? closure : fmax(closure, 0));
  if (rounded && !c->eager) return;
  if (closure > (c->eager ? -TOUCHING * p->size : 0) || law->kind == COFEM_CONTACT_TIED) r->normal_slope = slope;
}

/* A slip has no stiffness along itself, so Newton's steps would jump to and fro across the state of sticking. The
 * tangent is that of Chan, Golub and Mulet's primal-dual method: it loses that stiffness only as far as the slip agrees
 * with the drag that was foretold. */
static void FindFriction(CofemContact c, const SlaveNode *slave, const double *multiplier, Response *r)
{
  const CofemContactLaw *law = &c->law;
  const double           compliance = law->stick_stiffness > 0 ? 1 / law->stick_stiffness : 0;
  const double           slope = 1 / fmax(compliance, 1 / Stiffest(c, &slave->pairing, SHEAR_FACTOR));
  const double bound = law->kind == COFEM_CONTACT_TIED ? INFINITY : law->friction * fmax(0, multiplier[BOUND]);
  double       trial[2];

  if (bound == 0 && (law->friction == 0 || r->status == OPEN)) return;
  for (int k = 0; k < 2; k++)
    trial[k] = slope * (r->slip[k] + compliance * slave->traction[SHEAR + k] +
                        (1 / slope - compliance) * multiplier[SHEAR + k]);
  const double size = hypot(trial[0], trial[1]);
  const bool   slips = size > (1 + 1e-9) * bound && c->iterating;
  const double share = slips ? bound / size : 1;

  r->bound = bound;
  if (r->status != OPEN && !slips) r->status = STICKS;
  for (int k = 0; k < 2; k++) {
    r->traction[SHEAR + k] = share * trial[k];
    for (int l = 0; l < 2; l++)
      r->shear_slope[k][l] =
          slope * share *
          ((k == l) - (slips ? (slave->drag[k] * trial[l] + trial[k] * slave->drag[l]) / (2 * size) : 0));
  }
}

Response ContactRespond(CofemContact c, PetscInt j, const double *further)
{
  const SlaveNode *slave = &c->slave[j];
  const double    *multiplier = c->multiplier + MULTIPLIERS * (size_t)j;
  Response         r = {OPEN, .gap = INFINITY};
  Vector3          closing, sliding;

  if (slave->pairing.area == 0) return r;
  ContactMotion(c, slave, c->searched, c->u, closing);
  ContactMotion(c, slave, c->committed, c->u, sliding);
  r.gap = slave->pairing.gap + slave->offset + closing[0] + (further ? further[0] : 0);
  for (int k = 0; k < 2; k++) r.slip[k] = sliding[1 + k] + (further ? further[1 + k] : 0);
  FindPressure(c, slave, multiplier[PRESSURE], &r);
  if (r.normal_slope > 0 || r.traction[PRESSURE] != 0) r.status = SLIPS;
  FindFriction(c, slave, multiplier, &r);
  return r;
}

static void SetDrag(SlaveNode *slave, double first, double second, double bound)
{
  const double size = fmax(bound, hypot(first, second));

  slave->drag[0] = size > 0 ? first / size : 0, slave->drag[1] = size > 0 ? second / size : 0;
}

void ContactRestart(CofemContact c)
{
  c->settled = false;
  for (PetscInt j = 0; j < c->slaves; j++) {
    double *multiplier = c->multiplier + MULTIPLIERS * (size_t)j;

    memcpy(multiplier, c->slave[j].traction, sizeof c->slave[j].traction);
    multiplier[BOUND] = multiplier[PRESSURE];
    c->slave[j].releases = 0;
    c->slave[j].depth = fmax(0, c->slave[j].offset - c->slave[j].gap);
    SetDrag(&c->slave[j], multiplier[SHEAR], multiplier[SHEAR + 1], c->law.friction * multiplier[BOUND]);
  }
}

/* The tension ends with a jump, so a node may have no equilibrium on either side of it. Then it stays released. */
void ContactRelease(CofemContact c)
{
  enum { MOST_RELEASES = 3 };

  for (PetscInt j = 0; j < c->slaves && c->law.tension > 0; j++) {
    SlaveNode *slave = &c->slave[j];
    const bool beyond = ContactRespond(c, j, NULL).gap > c->law.reach * slave->pairing.size;

    slave->releases += beyond && !slave->released;
    slave->released = beyond || slave->releases >= MOST_RELEASES;
  }
}

/* Where supports hold a surface, some multipliers move hardly anything, and would creep for ever. */
static bool AreSettled(CofemContact c, double tolerance)
{
  double largest = 0, lack = 0;

  for (PetscInt j = 0; j < c->slaves; j++) {
    const Response r = ContactRespond(c, j, NULL);

    for (int k = 0; k < 3; k++) {
      largest = fmax(largest, c->slave[j].pairing.area * fabs(r.traction[k]));
      lack = fmax(lack, c->slave[j].pairing.area * fabs(r.traction[k] - c->multiplier[MULTIPLIERS * (size_t)j + k]));
    }
  }
  return lack <= tolerance * largest;
}

/* A node that the step has closed unawares has far too high a pressure, so it gets its multipliers a step later. In a
 * long iteration they go only half the way, which ends cycles between two states. */
PetscInt ContactUpdate(CofemContact c, double share, double tolerance)
{
  const double damping = c->overdue > 0 ? 0.5 : 1;
  PetscInt     changed = 0;

  if (AreSettled(c, (c->settled ? 3 : 1) * NORMAL_FACTOR * tolerance)) share = 0;
  c->settled = share == 0;
  share *= damping;
  for (PetscInt j = 0; j < c->slaves; j++) {
    const Status foreseen = c->slave[j].linearized.status;
    double      *multiplier = c->multiplier + MULTIPLIERS * (size_t)j;
    Response     r = ContactRespond(c, j, NULL);

    const Response *then = &c->slave[j].linearized;
    double          foretold[2];

    for (int k = 0; k < 2; k++)
      foretold[k] = then->traction[SHEAR + k] + then->shear_slope[k][0] * (r.slip[0] - then->slip[0]) +
                    then->shear_slope[k][1] * (r.slip[1] - then->slip[1]);
    SetDrag(&c->slave[j], foretold[0], foretold[1], then->bound);
    multiplier[BOUND] += damping * ((foreseen == OPEN ? 0 : r.traction[PRESSURE]) - multiplier[BOUND]);
    if (c->law.friction > 0) r = ContactRespond(c, j, NULL);
    for (int k = 0; k < 3; k++) multiplier[k] += (foreseen == OPEN ? 0 : share) * (r.traction[k] - multiplier[k]);
    for (int k = 0; k < 3 && r.status == OPEN; k++) multiplier[k] = 0;
    r = ContactRespond(c, j, NULL);
    /* A rounded law opens by losing its slope. */
    changed += r.status != foreseen || (c->law.tension > 0 && r.normal_slope < 0.5 * then->normal_slope);
  }
  return changed;
}

double ContactExcess(CofemContact c, double share)
{
  double excess = 0;

  for (PetscInt j = 0; j < c->slaves; j++) {
    const Response *linear = &c->slave[j].linearized;
    Vector3         motion, part;

    if (c->slave[j].pairing.area == 0) continue;
    ContactMotion(c, &c->slave[j], NULL, c->step, motion);
    for (int k = 0; k < 3; k++) part[k] = share * motion[k];
    const Response before = ContactRespond(c, j, NULL), after = ContactRespond(c, j, part);
    double work = motion[0] * (before.traction[PRESSURE] - after.traction[PRESSURE] - linear->normal_slope * part[0]);

    for (int k = 0; k < 2; k++)
      work += motion[1 + k] * (after.traction[SHEAR + k] - before.traction[SHEAR + k] -
                               linear->shear_slope[k][0] * part[1] - linear->shear_slope[k][1] * part[2]);
    excess += c->slave[j].pairing.area * work;
  }
  return excess;
}

double ContactLimitSliding(CofemContact c)
{
  double share = 1;

  for (const SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++) {
    Vector3 motion;

    if (slave->linearized.status == OPEN || slave->pairing.area == 0) continue;
    ContactMotion(c, slave, NULL, c->step, motion);
    share = fmin(share, slave->pairing.size / hypot(motion[1], motion[2]));
  }
  return share;
}
