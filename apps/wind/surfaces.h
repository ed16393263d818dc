/* Surfaces with the air's values on them, which rank 0 collects from the lattice's planes as they pass. These functions
 * are local. */
#ifndef APPS_WIND_SURFACES_H
#define APPS_WIND_SURFACES_H

#include "wind/vtk.h"

/* The means of the air, and on buildings the pressure's statistics. */
typedef struct {
  float velocity[3], energy, concentration;
  float pressure, deviation, least, most;
} SurfaceValues;

enum { SURFACE_VALUES = sizeof(SurfaceValues) / sizeof(float) };

/* ---- The ground and the buildings' faces, in skin.c ---- */

typedef struct {
  Pool                    *pool;
  const CofemLatticeSetup *setup;
  struct SkinPlane        *plane; /* [cells[1]] */
} Skin;

PetscErrorCode SkinCreate(Pool *pool, const CofemLatticeSetup *setup, Skin *skin);
PetscErrorCode SkinAddPlane(Skin *skin, int32_t y, const CofemLatticePlane *plane);
/* Either all faces with the air's means, or the buildings' with their pressures. */
PetscErrorCode SkinMesh(Pool *pool, const Skin *skin, bool pressures, QuadMesh *mesh);
/* Of a face of the air cell (x, y, z): corner 0 to 3, anticlockwise as the air sees them, in the lattice's coordinates.
 */
void FaceCorner(const int32_t cell[3], int side, int corner, int32_t at[3]);

/* ---- A plane through the domain, in slice.c ---- */

typedef struct {
  const CofemLatticeSetup *setup;
  size_t                   count[2]; /* points along its two axes */
  double (*point)[3];
  struct SlicePoint *sample;
} Slice;

PetscErrorCode SliceCreate(Pool *pool, const WindCase *wind, const SliceEntry *entry, const CofemLatticeSetup *setup,
                           Slice *slice);
void           SliceAddPlane(Slice *slice, int32_t y, const CofemLatticeCell *cell);
/* It has holes where the buildings are. */
PetscErrorCode SliceMesh(Pool *pool, const Slice *slice, QuadMesh *mesh);

/* Fields of SurfaceValues. */
extern const VtkField air_fields[], pressure_fields[];

#endif
