#include "wind/fields.h"

#include "base/world.h"
#include "wind/surfaces.h"

static PetscErrorCode AddFile(Pool *pool, const Model *model, const char *folder, const char *extension,
                              WindFiles *files, const ResultFile **file)
{
  files->extension[files->count++] = extension;
  return ResultFileAdd(pool, model, folder, extension, file);
}

PetscErrorCode WindFilesAdd(Pool *pool, const Model *model, const char *folder, WindFiles *files)
{
  const WindCase *wind = model->wind;
  const char     *extension;

  PetscFunctionBegin;
  *files = (WindFiles){0};
  if (model->omit_field_files) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(pool, wind->slices + 4, &files->extension));
  PetscCall(PoolArray(pool, wind->slices, &files->slice));
  PetscCall(AddFile(pool, model, folder, ".vtu", files, &files->surface));
  PetscCall(AddFile(pool, model, folder, ".vti", files, &files->image));
  if (wind->buildings) PetscCall(AddFile(pool, model, folder, ".walls.vtu", files, &files->walls));
  if (wind->buildings) PetscCall(AddFile(pool, model, folder, ".pressures.csv", files, &files->pressures));
  for (int s = 0; s < wind->slices; s++) {
    PetscCall(PoolPrint(pool, &extension, ".slice-%s.vtu", wind->slice[s].name.text));
    PetscCall(AddFile(pool, model, folder, extension, files, &files->slice[s]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rank 0's. */
typedef struct {
  const Scene *scene;
  VtkImage     image;
  Output       pressures;
  Skin         skin;
  Slice       *slice;
  char         fault[2048];
} Writer;

static PetscErrorCode CloseOutputs(void *memory)
{
  Writer *writer = memory;

  OutputClose(&writer->image.output);
  OutputClose(&writer->pressures);
  return PETSC_SUCCESS;
}

static void NoteError(Writer *writer, const ResultFile *file, int error)
{
  if (error && !writer->fault[0])
    snprintf(writer->fault, sizeof writer->fault, "cannot write %s: %s", file->path, strerror(error));
}

static PetscErrorCode Begin(Pool *pool, const WindFiles *files, Writer *writer)
{
  const Scene *scene = writer->scene;

  PetscFunctionBegin;
  PetscCall(VtkImageOpen(pool, files->image->temporary, &scene->setup, &writer->image));
  PetscCall(SkinCreate(pool, &scene->setup, &writer->skin));
  PetscCall(PoolArray(pool, scene->wind->slices, &writer->slice));
  for (int s = 0; s < scene->wind->slices; s++)
    PetscCall(SliceCreate(pool, scene->wind, &scene->wind->slice[s], &scene->setup, &writer->slice[s]));
  if (!files->pressures) PetscFunctionReturn(PETSC_SUCCESS);
  OutputOpen(&writer->pressures, files->pressures->temporary);
  OutputPrint(&writer->pressures, "x,y,z,nx,ny,nz,spacing,pressure,deviation,least,most,building\n");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The normal points out of the building. */
static void WritePressure(Writer *writer, int32_t y, const CofemLatticeFace *face)
{
  const CofemLatticeSetup *s = &writer->scene->setup;
  const BuildingName       name = NameOfBuilding(writer->scene->wind, &writer->scene->town.building[face->body]);
  double                   centre[3] = {face->x + 0.5, y + 0.5, face->z + 0.5}, air[3], normal[3];
  char                     quoted[2 * sizeof name.text], *end = quoted;

  FrameToCase(s, centre, air);
  centre[face->side / 2] += face->side % 2 ? -0.5 : 0.5;
  FrameToCase(s, centre, centre);
  for (int d = 0; d < 3; d++) normal[d] = round(2e6 * (air[d] - centre[d]) / s->spacing) / 1e6 + 0.0;
  for (const char *c = name.text; *c; *end++ = *c++)
    if (*c == '"') *end++ = '"';
  *end = '\0';
  OutputPrint(&writer->pressures, "%.11g,%.11g,%.11g,%g,%g,%g,%.9g,%.5g,%.5g,%.5g,%.5g,\"%s\"\n", centre[0], centre[1],
              centre[2], normal[0], normal[1], normal[2], s->spacing, face->mean, face->deviation, face->least,
              face->most, quoted);
}

static PetscErrorCode AddPlane(Writer *writer, int32_t y, const CofemLatticePlane *plane)
{
  PetscFunctionBegin;
  VtkImageAddPlane(&writer->image, y, plane->cell);
  PetscCall(SkinAddPlane(&writer->skin, y, plane));
  for (int s = 0; s < writer->scene->wind->slices; s++) SliceAddPlane(&writer->slice[s], y, plane->cell);
  for (size_t f = 0; f < plane->faces; f++) WritePressure(writer, y, &plane->face[f]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Finish(Pool *pool, const WindFiles *files, Writer *writer)
{
  Pool    *scratch;
  QuadMesh mesh;

  PetscFunctionBegin;
  PetscCall(CloseOutputs(writer));
  NoteError(writer, files->image, writer->image.output.error);
  NoteError(writer, files->pressures, writer->pressures.error);
  PetscCall(PoolCreateNested(pool, &scratch));
  for (int k = -1 - !!files->walls; k < writer->scene->wind->slices; k++) {
    const ResultFile *file = k == -2 ? files->walls : k == -1 ? files->surface : files->slice[k];

    PetscCall(k < 0 ? SkinMesh(scratch, &writer->skin, k == -2, &mesh) : SliceMesh(scratch, &writer->slice[k], &mesh));
    NoteError(writer, file, VtkWriteQuads(file->temporary, &mesh));
    PetscCall(PoolRelease(scratch));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WindFilesWrite(Pool *pool, const WindFiles *files, const Scene *scene, CofemLattice *lattice)
{
  const bool first = WorldRank() == 0;
  Writer    *writer;

  PetscFunctionBegin;
  if (!files->count) PetscFunctionReturn(CofemLatticeDestroy(lattice));
  PetscCall(PoolAllocate(pool, sizeof *writer, CloseOutputs, &writer));
  writer->scene = scene;
  if (first) PetscCall(Begin(pool, files, writer));
  for (int32_t y = 0; y < scene->setup.cells[1]; y++) {
    CofemLatticePlane plane;

    PetscCall(CofemLatticeGetPlane(*lattice, y, &plane));
    if (first) PetscCall(AddPlane(writer, y, &plane));
  }
  PetscCall(CofemLatticeDestroy(lattice));
  if (first) PetscCall(Finish(pool, files, writer));
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, writer->fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void WindFilesSay(const WindFiles *files)
{
  if (files->image)
    Say("Fields     %s, and on the ground and the buildings %s\n", files->image->path, files->surface->path);
  if (files->walls) Say("Pressures  %s and %s\n", files->walls->path, files->pressures->path);
  for (int s = 0; s < files->count - (files->walls ? 4 : 2); s++) Say("Slice      %s\n", files->slice[s]->path);
}
