/* Von Mises plasticity with isotropic and kinematic hardening, by radial return. At small strain the strains add. At
 * large strain it is Simo's multiplicative model (Comput. Methods Appl. Mech. Engrg. 68, 1988): the elastic part is
 * neo-Hookean, and the back stress moves with the material. */
#include "solid/tensors.h"

/* The state is in the undeformed body. The metric is the inverse plastic Cauchy-Green tensor less the identity, which
 * at small strain is -2 times the plastic strain. */
enum { METRIC = 0, BACK_STRESS = SYMMETRIC, EQUIVALENT = 2 * SYMMETRIC };
enum { STRAIN, YIELD, BACK, COLUMNS };

static const double ROOT_2_3 = 0.816496580927726;
/* A committed point lies on the yield surface, and is to count as elastic there. */
static const double ON_SURFACE = 1e-10;

typedef struct {
  int rows;
  const double (*row)[COLUMNS];
} Hardening;

/* The index of the first row beyond a plastic strain. */
SPECIALIZED int RowBeyond(Hardening curve, double strain)
{
  int low = 0, high = curve.rows;

  while (low < high) {
    const int middle = (low + high) / 2;

    if (curve.row[middle][STRAIN] <= strain) low = middle + 1;
    else high = middle;
  }
  return low;
}

/* On the way to row r. */
SPECIALIZED double Slope(Hardening curve, int r, int column)
{
  if (r == 0 || r == curve.rows) return 0;
  return (curve.row[r][column] - curve.row[r - 1][column]) / (curve.row[r][STRAIN] - curve.row[r - 1][STRAIN]);
}

SPECIALIZED double StressAt(Hardening curve, int r, int column, double strain)
{
  const double *from = curve.row[r ? r - 1 : 0];

  return from[column] + Slope(curve, r, column) * (strain - from[STRAIN]);
}

/* The state that the point would have without flow. Stresses are deviators. */
typedef struct {
  double    change, scale;    /* det F - 1, and det F to the power -2/3 */
  double    shear, effective; /* the shear moduli of the stress, and of that less the back stress */
  double    back_mean;
  Symmetric stress, back, relative;
  double    norm; /* of the relative stress */
} Trial;

SPECIALIZED void FindTrial(CofemMaterialPoint *at, double mu, Trial *t)
{
  const double *state = at->state;
  Symmetric     metric = {0};

  *t = (Trial){.scale = 1, .shear = mu};
  if (at->large) {
    t->change = VolumeChange(at->gradient);
    t->scale = IsochoricScale(t->change);
    LeftStrain(at->gradient, t->stress);
    if (state[EQUIVALENT] > 0) Transform(1, at->gradient, state + METRIC, metric);
    if (state[EQUIVALENT] > 0) Transform(1, at->gradient, state + BACK_STRESS, t->back);
    EACH_COMPONENT (k) t->stress[k] = mu * t->scale * (t->stress[k] + metric[k]), t->back[k] *= t->scale;
    t->shear = mu * t->scale + MakeDeviator(t->stress);
    t->back_mean = MakeDeviator(t->back);
  } else {
    GreenStrain(false, at->gradient, t->stress);
    t->change = Trace(t->stress);
    EACH_COMPONENT (k) t->stress[k] = mu * (2 * t->stress[k] + state[METRIC + k]), t->back[k] = state[BACK_STRESS + k];
    (void)MakeDeviator(t->stress);
    (void)MakeDeviator(t->back);
  }
  t->effective = t->shear - t->back_mean;
  EACH_COMPONENT (k) t->relative[k] = t->stress[k] - t->back[k];
  t->norm = sqrt(Contract(t->relative, t->relative));
}

typedef struct {
  double strain;    /* by which the equivalent plastic strain grows */
  double radius;    /* the norm of the new stress less the old back stress */
  double back;      /* the norm by which the back stress moves */
  double hardening; /* the radius's derivative by the norm of the plastic strain */
} Flow;

/* The curves are piecewise linear, so the return is exact on the first segment that holds it. */
SPECIALIZED Flow Return(Hardening curve, double strain, double volume, const Trial *t)
{
  const double scale = ROOT_2_3 * volume, unloading = 3 * ROOT_2_3 * t->effective;
  int          r = RowBeyond(curve, strain);
  const double back = StressAt(curve, r, BACK, strain);

  if (t->norm <= (1 + ON_SURFACE) * scale * StressAt(curve, r, YIELD, strain)) return (Flow){0};
  for (;; r++) {
    const double slope = scale * (Slope(curve, r, YIELD) + Slope(curve, r, BACK));
    const double radius = scale * (StressAt(curve, r, YIELD, strain) + StressAt(curve, r, BACK, strain) - back);
    const double growth = (t->norm - radius) / (unloading + slope);

    if (r < curve.rows && (unloading + slope <= 0 || strain + growth > curve.row[r][STRAIN])) continue;
    return (Flow){growth, radius + slope * growth, scale * (StressAt(curve, r, BACK, strain + growth) - back),
                  ROOT_2_3 * slope};
  }
}

SPECIALIZED void AddDeviatoricModuli(bool large, const Trial *t, Flow flow, double (*moduli)[SYMMETRIC])
{
  const double returned = flow.strain > 0 ? 1 - flow.radius / t->norm : 0, shear = t->shear - returned * t->effective;
  Symmetric    coupled, n, square, w;

  AddIsotropic(-2. / 3 * shear, shear, moduli);
  EACH_COMPONENT (k) coupled[k] = -2. / 3 * (t->stress[k] - returned * t->relative[k]);
  if (large) AddCoupling(coupled, coupled, moduli);
  if (flow.strain == 0) return;
  const double hardened = flow.hardening / (2 * t->effective + flow.hardening), lost = 1 - returned - hardened;

  EACH_COMPONENT (k) n[k] = t->relative[k] / t->norm, w[k] = 2 * t->effective * lost * n[k];
  if (large) {
    Square(n, square);
    (void)MakeDeviator(square);
    EACH_COMPONENT (k)
      w[k] += t->norm * (2 * lost * square[k] + 2 * ROOT_2_3 * hardened * flow.strain * n[k]) -
              (k < 3 ? (1 - hardened) * flow.radius : 0);
  }
  AddOuter(-1, n, w, moduli);
}

/* The mean, less 1, of the tensor that has this deviator and a determinant of 1. */
static double IsochoricMean(const Symmetric deviator)
{
  Symmetric square;
  double    excess = 0;

  Square(deviator, square);
  const double second = Trace(square) / 2, third = Contract(square, deviator) / 3;

  if (second > 0.1) excess = sqrt(second);
  for (int iteration = 0; iteration < 30; iteration++) {
    const double step =
        (excess * (3 + excess * (3 + excess)) - second * (1 + excess) + third) / (3 * PetscSqr(1 + excess) - second);

    excess -= step;
    if (fabs(step) < 1e-16) break;
  }
  return excess;
}

/* `stress` is the new deviator. */
static void KeepState(CofemMaterialPoint *at, double mu, const Trial *t, Flow flow, const Symmetric stress)
{
  double   *state = at->new_state;
  Symmetric elastic, back, total;
  Matrix    inverse;

  state[EQUIVALENT] += flow.strain;
  EACH_COMPONENT (k) {
    elastic[k] = stress[k] / mu;
    back[k] = t->back[k] + flow.back * t->relative[k] / t->norm + (k < 3 ? t->back_mean : 0);
  }
  if (!at->large) {
    EACH_COMPONENT (k) state[METRIC + k] += elastic[k] - t->stress[k] / mu, state[BACK_STRESS + k] = back[k];
    return;
  }
  const double mean = IsochoricMean(elastic);

  LeftStrain(at->gradient, total);
  EACH_COMPONENT (k) {
    elastic[k] = (elastic[k] + (k < 3 ? mean + 1 - t->scale : 0)) / t->scale - total[k];
    back[k] /= t->scale;
  }
  InvertDeformation(at->gradient, 1 + t->change, inverse);
  Transform(0, inverse, elastic, state + METRIC);
  Transform(0, inverse, back, state + BACK_STRESS);
}

/* At large strain the energy of the volume is bulk ((J^2 - 1) / 4 - ln(J) / 2). */
VECTORIZED static void Plastic(CofemMaterialPoint *at)
{
  const double    mu = at->constant[1], bulk = at->constant[0] + 2. / 3 * mu;
  const Hardening curve = {(at->constants - 2) / COLUMNS, (const double(*)[COLUMNS])(at->constant + 2)};
  Trial           t;

  FindTrial(at, mu, &t);
  const double volume = at->large ? 1 + t.change : 1, mean = bulk * t.change * (1 + volume) / 2;
  const Flow   flow = Return(curve, at->state[EQUIVALENT], volume, &t);
  const double returned = flow.strain > 0 ? 1 - flow.radius / t.norm : 0;

  EACH_COMPONENT (k) at->stress[k] = t.stress[k] - returned * t.relative[k];
  at->energy = 0.25 * Contract(at->stress, at->stress) / mu + 0.5 * mean * t.change;
  at->plastic_strain = at->state[EQUIVALENT] + flow.strain;
  if (at->new_state && flow.strain > 0) KeepState(at, mu, &t, flow, at->stress);
  EACH_AXIS (i) at->stress[i] += mean;
  if (!at->moduli) return;
  AddIsotropic(bulk * volume * volume, at->large ? -mean : 0, at->moduli);
  AddDeviatoricModuli(at->large, &t, flow, at->moduli);
}

void LawPlastic(CofemMaterialPoint *at)
{
  Plastic(at);
}
