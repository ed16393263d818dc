/* VTK's XML files with raw appended data, for a lattice and for surfaces of quadrilaterals. These functions are local.
 */
#ifndef APPS_WIND_VTK_H
#define APPS_WIND_VTK_H

#include "wind/frame.h"

/* A file that remembers its first failure, so that the writer need check only at the end. */
typedef struct {
  FILE *stream;
  int   error; /* an errno */
} Output;

void OutputOpen(Output *output, const char *path);
void OutputPrint(Output *output, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
/* It may be closed again. */
void OutputClose(Output *output);

/* A field of floats in a struct. A list of them ends with one that has no name. */
typedef struct {
  const char *name;
  int         components;
  size_t      offset;
} VtkField;

/* A .vti file with a point at each cell's centre. Planes may come in any order. */
typedef struct {
  Output                   output;
  const CofemLatticeSetup *setup;
  off_t                    data; /* where the appended data begin */
  float                   *row;  /* [3 * cells[0]] */
} VtkImage;

PetscErrorCode VtkImageOpen(Pool *pool, const char *path, const CofemLatticeSetup *setup, VtkImage *image);
void           VtkImageAddPlane(VtkImage *image, int32_t y, const CofemLatticeCell *cell);

typedef struct {
  size_t points, quads;
  double (*point)[3];
  int32_t (*quad)[4];
  const void     *values; /* [points] structs of `size` bytes */
  size_t          size;
  const VtkField *field;
} QuadMesh;

/* A .vtu file. It returns an errno, or 0. */
int VtkWriteQuads(const char *path, const QuadMesh *mesh);

#endif
