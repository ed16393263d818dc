/* The arithmetic of a cell of air, for all back ends. Include a lane type first. */
#ifndef COFEM_LATTICE_COLLISION_H
#define COFEM_LATTICE_COLLISION_H

#include "backend/unrolled.h"

/* Axis d and the next make up plane d. */
#define NEXT(d) (((d) + 1) % 3)
#define PREVIOUS(d) (((d) + 2) % 3)

typedef struct {
  Lane excess, inverse;     /* the density less 1, and 1 over the density */
  Lane momentum[3], u[3];   /* u is the velocity */
  Lane normal[3], shear[3]; /* the second moments' departure from equilibrium; shear[d] is in plane d */
} Moments;

/* Lane by lane, which keeps them in registers. An assignment would copy the struct through memory. */
LANE_FUNCTION void CopyMoments(const Moments *from, Moments *to)
{
  to->excess = from->excess;
  to->inverse = from->inverse;
  FOR_EACH (d, 3) {
    to->momentum[d] = from->momentum[d];
    to->u[d] = from->u[d];
    to->normal[d] = from->normal[d];
    to->shear[d] = from->shear[d];
  }
}

LANE_FUNCTION Moments FindMoments(const Lane f[LATTICE_POPULATIONS])
{
  Moments m;
  Lane    in_plane[3], along[3], across[3];

  FOR_EACH (d, 3) {
    const Lane *g = f + LATTICE_FACES + 4 * d;
    const Lane  alike = g[0] + g[1], unlike = g[2] + g[3], forward = g[0] - g[1], skew = g[2] - g[3];

    in_plane[d] = alike + unlike;
    m.shear[d] = alike - unlike;
    along[d] = forward + skew;
    across[d] = forward - skew;
  }
  m.excess = f[LATTICE_REST];
  FOR_EACH (d, 3) {
    const Lane own = f[2 * d] + f[2 * d + 1] + in_plane[d];

    m.excess += own;
    m.normal[d] = own + in_plane[PREVIOUS(d)];
    m.momentum[d] = f[2 * d] - f[2 * d + 1] + along[d] + across[PREVIOUS(d)];
  }
  m.inverse = 1.0F / (1.0F + m.excess);
  FOR_EACH (d, 3) m.u[d] = m.momentum[d] * m.inverse;
  FOR_EACH (d, 3) {
    m.normal[d] -= m.excess * (1.0F / 3) + m.momentum[d] * m.u[d];
    m.shear[d] -= m.momentum[d] * m.u[NEXT(d)];
  }
  return m;
}

/* The mean normal stress, of which the bulk viscosity bears a part. */
LANE_FUNCTION Lane Pressure(const Moments *m)
{
  return m->excess * (1.0F / 3) + (m->normal[0] + m->normal[1] + m->normal[2]) * (1.0F / 6);
}

/* The populations with these moments whose cumulants of third and fourth order are zero. */
LANE_FUNCTION void Reconstruct(const Moments *m, Lane f[LATTICE_POPULATIONS])
{
  const Lane third = m->excess * (1.0F / 3);
  Lane       second[3], whole[3], even[3], odd[3]; /* even and odd: what the diagonals leave of an axis's moments */

  FOR_EACH (d, 3) {
    second[d] = m->normal[d] + m->momentum[d] * m->u[d];
    whole[d] = second[d] + third + 1.0F / 3;
    even[d] = second[d] + third;
    odd[d] = m->momentum[d];
  }
  f[LATTICE_REST] = -(second[0] + second[1] + second[2]);
  FOR_EACH (a, 3) {
    const int  b = NEXT(a);
    const Lane twice = 2.0F * m->shear[a], uv = m->u[a] * m->u[b];
    const Lane ab = m->shear[a] + m->momentum[a] * m->u[b];
    const Lane abb = m->u[a] * whole[b] + twice * m->u[b], aab = m->u[b] * whole[a] + twice * m->u[a];
    const Lane aabb = (second[a] * second[b] + twice * m->shear[a]) * m->inverse + 2.0F * twice * uv +
                      (second[a] + second[b] + third) * (1.0F / 3);
    const Lane alike = 0.25F * (aabb + ab), unlike = 0.25F * (aabb - ab), forward = abb + aab, skew = abb - aab;
    Lane      *g = f + LATTICE_FACES + 4 * a;

    g[0] = alike + 0.25F * forward;
    g[1] = alike - 0.25F * forward;
    g[2] = unlike + 0.25F * skew;
    g[3] = unlike - 0.25F * skew;
    f[LATTICE_REST] += aabb;
    even[a] -= aabb;
    even[b] -= aabb;
    odd[a] -= abb;
    odd[b] -= aab;
  }
  FOR_EACH (d, 3) {
    const Lane mean = 0.5F * even[d];

    f[2 * d] = mean + 0.5F * odd[d];
    f[2 * d + 1] = mean - 0.5F * odd[d];
  }
}

/* A cell between the two halves of its collision. */
typedef struct {
  Moments moments; /* without the trace's departure from equilibrium */
  Lane    square;  /* of the norm of the other departures */
  Lane    time;    /* twice the relaxation time of those */
  Lane    kept;    /* the share of those that survives */
} Collision;

/* Twice the relaxation time to which a mixing length adds. The strain is the stress over that time, so it solves a
 * quadratic equation, whose `term` is 18 times the square of the length, times the norm sqrt(2 S : S) of the stress S.
 */
LANE_FUNCTION Lane AddEddies(Lane relaxation_time, Lane term)
{
  return relaxation_time + Sqrt(relaxation_time * relaxation_time + term);
}

/* The cumulant collision. The deviatoric stress relaxes at the rate of the molecular viscosity plus Smagorinsky's. The
 * trace and all higher cumulants go to equilibrium, which damps sound and keeps the method stable at any Reynolds
 * number. */
LANE_FUNCTION void BeginCollision(const Lane f[LATTICE_POPULATIONS], Collision *c)
{
  Moments    m = FindMoments(f);
  const Lane mean = (m.normal[0] + m.normal[1] + m.normal[2]) * (1.0F / 3);

  FOR_EACH (d, 3) m.normal[d] -= mean;
  const Lane diagonal = m.normal[0] * m.normal[0] + m.normal[1] * m.normal[1] + m.normal[2] * m.normal[2];
  const Lane off_diagonal = m.shear[0] * m.shear[0] + m.shear[1] * m.shear[1] + m.shear[2] * m.shear[2];

  CopyMoments(&m, &c->moments);
  c->square = diagonal + 2.0F * off_diagonal;
}

/* `mixing` is the square of Smagorinsky's length. */
LANE_FUNCTION void FindRelaxation(float relaxation_time, Lane mixing, Collision *c)
{
  c->time = AddEddies(Splat(relaxation_time), 18 * 1.41421356F * mixing * c->moments.inverse * Sqrt(c->square));
  c->kept = 1.0F - 2.0F / c->time;
}

/* In a corner between two walls, a diagonal's populations bounce to and fro without leaving the cell. With little
 * viscosity the wind would make them swing, so there the relaxation time is at least half of this. */
#define CORNER_TIME 1.05F

LANE_FUNCTION void DampCorners(Flags flags, Collision *c)
{
  const Mask open_x = HasNone(flags, 3), open_y = HasNone(flags, 3 << 2), open_z = HasNone(flags, 3 << 4);
  const Mask flat = (open_x & open_y) | (open_z & (open_x | open_y));

  c->time = Select(flat, c->time, Max(c->time, Splat(CORNER_TIME)));
  c->kept = Select(flat, c->kept, Max(c->kept, Splat(1 - 2 / CORNER_TIME)));
}

LANE_FUNCTION Lane HorizontalSpeed(const Moments *m)
{
  return Sqrt(m->u[0] * m->u[0] + m->u[1] * m->u[1]);
}

/* Near the ground the eddies that carry its stress are smaller than a cell, so the layers there bear that stress as a
 * drag. Unlike a longer mixing length, this leaves the resolved eddies undamped. */
LANE_FUNCTION void EndCollision(const Collision *c, float drag, Lane f[LATTICE_POPULATIONS])
{
  Moments m;

  CopyMoments(&c->moments, &m);
  if (drag > 0) {
    const Lane kept = 1.0F - drag * HorizontalSpeed(&m);

    FOR_EACH (d, 2) m.u[d] *= kept, m.momentum[d] *= kept;
  }
  FOR_EACH (d, 3) m.normal[d] *= c->kept, m.shear[d] *= c->kept;
  Reconstruct(&m, f);
}

/* The tracer's, by Smagorinsky's model. The mean shear over the ground and along walls stirs no eddies as large as a
 * cell, so the strain rate is taken from its normal components, which have 2 / 5 of its square in isotropic turbulence.
 */
LANE_FUNCTION Lane EddyDiffusivity(const LatticeBlock *b, const Collision *c, int z)
{
  const Lane *normal = c->moments.normal;
  const Lane  square = normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2];
  const Lane  strain_rate = 3.0F * c->moments.inverse * Sqrt(5.0F * square) / c->time;

  return Max(b->dispersion * strain_rate, b->layer[z].mixing * HorizontalSpeed(&c->moments));
}

/* The lid has no friction. */
LANE_FUNCTION float FaceDrag(const LatticeBlock *b, int face, int z)
{
  return face == 5 && z == 0 ? b->ground_drag : face == 4 && z == b->nz - 1 ? 0 : b->wall_drag;
}

/* The stress on a wall normal to axis d, over the momentum along the wall. */
LANE_FUNCTION Lane WallFriction(const Moments *m, int d, float drag)
{
  return drag * Sqrt(m->u[NEXT(d)] * m->u[NEXT(d)] + m->u[PREVIOUS(d)] * m->u[PREVIOUS(d)]);
}

/* Exchanges the two diagonal populations that leave through a wall, so that bounce-back returns them as a mirror would,
 * and takes the wall function's stress from them. `any` has all the lane's flags. */
LANE_FUNCTION void ApplyWallStress(const LatticeBlock *b, Flags flags, uint32_t any, int z, const Moments *m,
                                   Lane f[LATTICE_POPULATIONS])
{
  FOR_EACH (face, LATTICE_FACES) {
    if (!(any & (LatticeStressBit(face, 0) | LatticeStressBit(face, 1)))) continue;
    const int  d = face / 2, sign = face % 2 ? -1 : 1;
    const Lane friction = WallFriction(m, d, 0.5F * FaceDrag(b, face, z));

    FOR_EACH (k, 2) {
      const int  t = (d + 1 + k) % 3, plus = LatticeDiagonal(d, sign, t, 1), minus = LatticeDiagonal(d, sign, t, -1);
      const Mask no_slip = HasNone(flags, LatticeStressBit(face, k));
      const Lane forward = f[plus], backward = f[minus], half = friction * m->momentum[t];

      f[plus] = Select(no_slip, forward, backward + half);
      f[minus] = Select(no_slip, backward, forward - half);
    }
  }
}

#endif
