#include "wind/surfaces.h"

/* A point of a slice takes the trilinear mean of the air cells around it. */
struct SlicePoint {
  float         at[3]; /* in the lattice, counted from the first cell's centre */
  float         weight;
  SurfaceValues sum;
};

PetscErrorCode SliceCreate(Pool *pool, const WindCase *wind, const SliceEntry *entry, const CofemLatticeSetup *setup,
                           Slice *slice)
{
  const double *from = wind->domain.from.x, *to = wind->domain.to.x;
  const int     axis[2] = {entry->axis == 0 ? 1 : 0, entry->axis == 2 ? 1 : 2};

  PetscFunctionBegin;
  slice->setup = setup;
  for (int k = 0; k < 2; k++)
    slice->count[k] = 1 + (size_t)fmax(1, round((to[axis[k]] - from[axis[k]]) / setup->spacing));
  PetscCall(PoolArray(pool, slice->count[0] * slice->count[1], &slice->point));
  PetscCall(PoolArray(pool, slice->count[0] * slice->count[1], &slice->sample));
  for (size_t p = 0; p < slice->count[0] * slice->count[1]; p++) {
    const size_t index[2] = {p % slice->count[0], p / slice->count[0]};
    double       inside[3];

    slice->point[p][entry->axis] = entry->at[entry->axis].value;
    for (int k = 0; k < 2; k++)
      slice->point[p][axis[k]] =
          from[axis[k]] + (to[axis[k]] - from[axis[k]]) * (double)index[k] / (double)(slice->count[k] - 1);
    FrameToLattice(setup, slice->point[p], inside);
    for (int d = 0; d < 3; d++) slice->sample[p].at[d] = (float)fmin(fmax(inside[d] - 0.5, 0), setup->cells[d] - 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SliceAddPlane(Slice *slice, int32_t y, const CofemLatticeCell *cell)
{
  for (struct SlicePoint *p = slice->sample; p < slice->sample + slice->count[0] * slice->count[1]; p++) {
    const float across = 1 - fabsf(p->at[1] - (float)y);

    for (int k = 0; across > 0 && k < 4; k++) {
      const size_t x = (size_t)p->at[0] + k % 2, z = (size_t)p->at[2] + k / 2;
      const float  weight = across * (1 - fabsf(p->at[0] - (float)x)) * (1 - fabsf(p->at[2] - (float)z));

      if (weight <= 0 || cell[z * slice->setup->cells[0] + x].body >= 0) continue;
      const CofemLatticeCell *air = &cell[z * slice->setup->cells[0] + x];

      p->weight += weight;
      for (int d = 0; d < 3; d++) p->sum.velocity[d] += weight * air->mean_velocity[d];
      p->sum.energy += weight * air->energy;
      p->sum.concentration += weight * air->mean_concentration;
    }
  }
}

PetscErrorCode SliceMesh(Pool *pool, const Slice *slice, QuadMesh *mesh)
{
  const size_t   row = slice->count[0], points = row * slice->count[1];
  SurfaceValues *values;
  int32_t       *number; /* in the mesh, or -1 */

  PetscFunctionBegin;
  *mesh = (QuadMesh){.size = sizeof *values, .field = air_fields};
  PetscCall(PoolArray(pool, points, &mesh->point));
  PetscCall(PoolArray(pool, points, &mesh->quad));
  PetscCall(PoolArray(pool, points, &values));
  PetscCall(PoolArray(pool, points, &number));
  for (size_t p = 0; p < points; p++) {
    const SurfaceValues sum = slice->sample[p].sum;
    const float         w = slice->sample[p].weight;

    number[p] = w > 1e-3F ? (int32_t)mesh->points++ : -1;
    if (number[p] < 0) continue;
    PetscCall(PetscArraycpy(mesh->point[number[p]], slice->point[p], 3));
    values[number[p]] = (SurfaceValues){.velocity = {sum.velocity[0] / w, sum.velocity[1] / w, sum.velocity[2] / w},
                                        .energy = sum.energy / w,
                                        .concentration = sum.concentration / w};
    if (p < row || p % row == 0) continue;
    const int32_t quad[4] = {number[p - row - 1], number[p - row], number[p], number[p - 1]};

    if (quad[0] >= 0 && quad[1] >= 0 && quad[3] >= 0) memcpy(mesh->quad[mesh->quads++], quad, sizeof *mesh->quad);
  }
  mesh->values = values;
  PetscFunctionReturn(PETSC_SUCCESS);
}
