#include "base/hash_maps.h"
#include "wind/surfaces.h"

#include <stddef.h>

const VtkField air_fields[] = {
    {"velocity", 3, offsetof(SurfaceValues, velocity)},
    {"turbulent_energy", 1, offsetof(SurfaceValues, energy)},
    {"concentration", 1, offsetof(SurfaceValues, concentration)},
    {0},
};

const VtkField pressure_fields[] = {
    {"pressure", 1, offsetof(SurfaceValues, pressure)},
    {"pressure_deviation", 1, offsetof(SurfaceValues, deviation)},
    {"least_pressure", 1, offsetof(SurfaceValues, least)},
    {"most_pressure", 1, offsetof(SurfaceValues, most)},
    {0},
};

enum { DOWN = 5 };

typedef struct {
  int32_t       x, z_and_side; /* of the air cell, the second as 8 z + side */
  SurfaceValues values;
} SkinFace;

/* The buildings' faces come before the ground's. */
struct SkinPlane {
  size_t    faces, of_buildings;
  SkinFace *face;
};

PetscErrorCode SkinCreate(Pool *pool, const CofemLatticeSetup *setup, Skin *skin)
{
  *skin = (Skin){.pool = pool, .setup = setup};
  return PoolArray(pool, setup->cells[1], &skin->plane);
}

static SkinFace FaceOf(const CofemLatticeCell *cell, CofemLatticeFace face)
{
  const float *u = cell->mean_velocity;

  return (SkinFace){
      face.x,
      8 * face.z + face.side,
      {{u[0], u[1], u[2]}, cell->energy, cell->mean_concentration, face.mean, face.deviation, face.least, face.most}};
}

PetscErrorCode SkinAddPlane(Skin *skin, int32_t y, const CofemLatticePlane *plane)
{
  const int32_t     nx = skin->setup->cells[0];
  struct SkinPlane *own = &skin->plane[y];

  PetscFunctionBegin;
  PetscCall(PoolArray(skin->pool, plane->faces + nx, &own->face));
  for (size_t f = 0; f < plane->faces; f++)
    own->face[own->faces++] = FaceOf(&plane->cell[(size_t)plane->face[f].z * nx + plane->face[f].x], plane->face[f]);
  own->of_buildings = own->faces;
  for (int32_t x = 0; x < nx; x++)
    if (plane->cell[x].body < 0)
      own->face[own->faces++] = FaceOf(&plane->cell[x], (CofemLatticeFace){.x = x, .side = DOWN});
  PetscFunctionReturn(PETSC_SUCCESS);
}

void FaceCorner(const int32_t cell[3], int side, int corner, int32_t at[3])
{
  const int d = side / 2, upper = side % 2 == 0, first = corner == 1 || corner == 2, second = corner >= 2;

  at[d] = cell[d] + upper;
  at[(d + 1) % 3] = cell[(d + 1) % 3] + (upper ? second : first);
  at[(d + 2) % 3] = cell[(d + 2) % 3] + (upper ? first : second);
}

static PetscErrorCode ReleaseMap(void *memory)
{
  return PetscKeyMapDestroy(memory);
}

/* Faces that look the same way share their corners. The map gives one more than a corner's number. */
static PetscErrorCode NumberCorners(const Skin *skin, bool pressures, PetscKeyMap *map, QuadMesh *mesh)
{
  const int32_t *cells = skin->setup->cells;

  PetscFunctionBegin;
  for (int32_t y = 0, q = 0; y < cells[1]; y++)
    for (size_t f = 0; f < (pressures ? skin->plane[y].of_buildings : skin->plane[y].faces); f++, q++)
      for (int corner = 0; corner < 4; corner++) {
        const SkinFace *face = &skin->plane[y].face[f];
        int32_t         at[3];

        FaceCorner((int32_t[]){face->x, y, face->z_and_side / 8}, face->z_and_side % 8, corner, at);
        const uint64_t key =
            (((uint64_t)at[2] * (cells[1] + 1) + at[1]) * (cells[0] + 1) + at[0]) * 8 + face->z_and_side % 8;
        size_t number = KeyMapGet(*map, key);

        if (!number)
          PetscCheck(KeyMapSet(map, key, number = ++mesh->points), PETSC_COMM_SELF, PETSC_ERR_MEM, "out of memory");
        mesh->quad[q][corner] = (int32_t)number - 1;
      }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A corner has the mean of its faces' values. */
PetscErrorCode SkinMesh(Pool *pool, const Skin *skin, bool pressures, QuadMesh *mesh)
{
  PetscKeyMap *map;
  uint8_t     *count;
  float(*value)[SURFACE_VALUES];

  PetscFunctionBegin;
  *mesh = (QuadMesh){.size = sizeof(SurfaceValues), .field = pressures ? pressure_fields : air_fields};
  for (int32_t y = 0; y < skin->setup->cells[1]; y++)
    mesh->quads += pressures ? skin->plane[y].of_buildings : skin->plane[y].faces;
  PetscCall(PoolArray(pool, mesh->quads, &mesh->quad));
  PetscCall(PoolAllocate(pool, sizeof *map, ReleaseMap, &map));
  PetscCall(NumberCorners(skin, pressures, map, mesh));
  PetscCall(PoolArray(pool, mesh->points, &mesh->point));
  PetscCall(PoolArray(pool, mesh->points, &value));
  PetscCall(PoolArray(pool, mesh->points, &count));
  for (int32_t y = 0, q = 0; y < skin->setup->cells[1]; y++)
    for (size_t f = 0; f < (pressures ? skin->plane[y].of_buildings : skin->plane[y].faces); f++, q++)
      for (int corner = 0; corner < 4; corner++) {
        const SkinFace *face = &skin->plane[y].face[f];
        const int32_t   p = mesh->quad[q][corner];
        int32_t         at[3];
        float           own[SURFACE_VALUES];

        FaceCorner((int32_t[]){face->x, y, face->z_and_side / 8}, face->z_and_side % 8, corner, at);
        if (count[p]++ == 0) FrameToCase(skin->setup, (double[]){at[0], at[1], at[2]}, mesh->point[p]);
        memcpy(own, &face->values, sizeof own);
        for (int v = 0; v < SURFACE_VALUES; v++) value[p][v] += (own[v] - value[p][v]) / (float)count[p];
      }
  mesh->values = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}
