#include "wind/vtk.h"

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

enum { VTK_QUAD = 9 };

static void Check(Output *output, bool succeeded)
{
  if (!succeeded && !output->error) output->error = errno ? errno : EIO;
}

void OutputOpen(Output *output, const char *path)
{
  *output = (Output){.stream = fopen(path, "wb")};
  Check(output, output->stream);
}

void OutputPrint(Output *output, const char *format, ...)
{
  va_list values;

  va_start(values, format);
  if (!output->error) Check(output, vfprintf(output->stream, format, values) >= 0);
  va_end(values);
}

static void OutputWrite(Output *output, const void *data, size_t bytes)
{
  if (!output->error && bytes) Check(output, fwrite_unlocked(data, bytes, 1, output->stream) == 1);
}

static void OutputSeek(Output *output, off_t place)
{
  if (!output->error) Check(output, fseeko(output->stream, place, SEEK_SET) == 0);
}

void OutputClose(Output *output)
{
  if (output->stream) Check(output, fclose(output->stream) == 0);
  output->stream = NULL;
}

static void BeginFile(Output *output, const char *type)
{
  OutputPrint(
      output,
      "<?xml version=\"1.0\"?>\n<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"%s\" header_type=\"UInt64\">\n", type,
      __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "LittleEndian" : "BigEndian");
}

/* Moves `offset` past the array, which its size in bytes precedes. */
static void DeclareArray(Output *output, const char *type, const char *name, int components, size_t bytes,
                         size_t *offset)
{
  OutputPrint(output, "<DataArray type=\"%s\" Name=\"%s\"", type, name);
  if (components > 1) OutputPrint(output, " NumberOfComponents=\"%d\"", components);
  OutputPrint(output, " format=\"appended\" offset=\"%zu\"/>\n", *offset);
  *offset += sizeof(uint64_t) + bytes;
}

static void BeginArray(Output *output, uint64_t bytes)
{
  OutputWrite(output, &bytes, sizeof bytes);
}

#define BEGIN_DATA "<AppendedData encoding=\"raw\">\n_"
#define END_DATA "\n</AppendedData>\n</VTKFile>\n"

/* The first is of integers. */
static const VtkField image_fields[] = {
    {"building", 1, offsetof(CofemLatticeCell, body)},
    {"velocity", 3, offsetof(CofemLatticeCell, mean_velocity)},
    {"turbulent_energy", 1, offsetof(CofemLatticeCell, energy)},
    {"concentration", 1, offsetof(CofemLatticeCell, mean_concentration)},
    {"final_velocity", 3, offsetof(CofemLatticeCell, velocity)},
    {"final_pressure", 1, offsetof(CofemLatticeCell, pressure)},
    {"final_concentration", 1, offsetof(CofemLatticeCell, concentration)},
    {0},
};

static size_t ImageBytes(const VtkImage *image, const VtkField *field)
{
  return (size_t)FrameCells(image->setup) * field->components * sizeof(float);
}

PetscErrorCode VtkImageOpen(Pool *pool, const char *path, const CofemLatticeSetup *s, VtkImage *image)
{
  Output *const output = &image->output;
  const double  c = cos(s->angle), n = sin(s->angle), h = s->spacing;
  double        first[3];
  char          extent[64];
  size_t        offset = 0;

  PetscFunctionBegin;
  image->setup = s;
  PetscCall(PoolArray(pool, 3 * s->cells[0], &image->row));
  FrameToCase(s, (double[]){0.5, 0.5, 0.5}, first);
  snprintf(extent, sizeof extent, "0 %d 0 %d 0 %d", s->cells[0] - 1, s->cells[1] - 1, s->cells[2] - 1);
  OutputOpen(output, path);
  BeginFile(output, "ImageData");
  OutputPrint(
      output,
      "<ImageData WholeExtent=\"%s\" Origin=\"%.17g %.17g %.17g\" Spacing=\"%.17g %.17g %.17g\" "
      "Direction=\"%.17g %.17g 0 %.17g %.17g 0 0 0 1\">\n<Piece Extent=\"%s\">\n<PointData Vectors=\"velocity\">\n",
      extent, first[0], first[1], first[2], h, h, h, c, 0 - n, n, c, extent);
  for (const VtkField *f = image_fields; f->name; f++)
    DeclareArray(output, f == image_fields ? "Int32" : "Float32", f->name, f->components, ImageBytes(image, f),
                 &offset);
  OutputPrint(output, "</PointData>\n</Piece>\n</ImageData>\n" BEGIN_DATA);
  if (!output->error) image->data = ftello(output->stream);
  for (const VtkField *f = image_fields; f->name && !output->error; f++) {
    BeginArray(output, ImageBytes(image, f));
    OutputSeek(output, ftello(output->stream) + (off_t)ImageBytes(image, f));
  }
  OutputPrint(output, END_DATA);
  if (!output->error) Check(output, fflush(output->stream) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the file z runs slowest, so each row of a plane has its own place. Buildings count from 1 there. */
void VtkImageAddPlane(VtkImage *image, int32_t y, const CofemLatticeCell *cell)
{
  const size_t nx = image->setup->cells[0], ny = image->setup->cells[1], nz = image->setup->cells[2];
  size_t       start = image->data;

  for (const VtkField *f = image_fields; f->name; start += sizeof(uint64_t) + ImageBytes(image, f++))
    for (size_t z = 0; z < nz && !image->output.error; z++) {
      const size_t value = f->components * sizeof(float), row = nx * value;
      const off_t  place = (off_t)(start + sizeof(uint64_t) + (z * ny + y) * row);

      for (size_t x = 0; x < nx; x++) {
        const CofemLatticeCell *own = &cell[z * nx + x];

        memcpy((char *)image->row + x * value,
               f == image_fields ? (const char *)&(int32_t){own->body + 1} : (const char *)own + f->offset, value);
      }
      errno = ENOSPC; /* a short write sets none */
      Check(&image->output, pwrite(fileno(image->output.stream), image->row, row, place) == (ssize_t)row);
    }
}

int VtkWriteQuads(const char *path, const QuadMesh *mesh)
{
  Output output;
  size_t offset = 0;

  OutputOpen(&output, path);
  BeginFile(&output, "UnstructuredGrid");
  OutputPrint(&output, "<UnstructuredGrid>\n<Piece NumberOfPoints=\"%zu\" NumberOfCells=\"%zu\">\n<Points>\n",
              mesh->points, mesh->quads);
  DeclareArray(&output, "Float64", "Points", 3, mesh->points * sizeof *mesh->point, &offset);
  OutputPrint(&output, "</Points>\n<Cells>\n");
  DeclareArray(&output, "Int32", "connectivity", 1, mesh->quads * sizeof *mesh->quad, &offset);
  DeclareArray(&output, "Int64", "offsets", 1, mesh->quads * sizeof(int64_t), &offset);
  DeclareArray(&output, "UInt8", "types", 1, mesh->quads, &offset);
  OutputPrint(&output, "</Cells>\n<PointData>\n");
  for (const VtkField *f = mesh->field; f->name; f++)
    DeclareArray(&output, "Float32", f->name, f->components, mesh->points * f->components * sizeof(float), &offset);
  OutputPrint(&output, "</PointData>\n</Piece>\n</UnstructuredGrid>\n" BEGIN_DATA);
  BeginArray(&output, mesh->points * sizeof *mesh->point);
  OutputWrite(&output, mesh->point, mesh->points * sizeof *mesh->point);
  BeginArray(&output, mesh->quads * sizeof *mesh->quad);
  OutputWrite(&output, mesh->quad, mesh->quads * sizeof *mesh->quad);
  BeginArray(&output, mesh->quads * sizeof(int64_t));
  for (size_t q = 1; q <= mesh->quads; q++) OutputWrite(&output, &(int64_t){4 * (int64_t)q}, sizeof(int64_t));
  BeginArray(&output, mesh->quads);
  for (size_t q = 0; q < mesh->quads; q++) OutputWrite(&output, &(uint8_t){VTK_QUAD}, 1);
  for (const VtkField *f = mesh->field; f->name; f++) {
    BeginArray(&output, mesh->points * f->components * sizeof(float));
    for (size_t p = 0; p < mesh->points; p++)
      OutputWrite(&output, (const char *)mesh->values + p * mesh->size + f->offset, f->components * sizeof(float));
  }
  OutputPrint(&output, END_DATA);
  OutputClose(&output);
  return output.error;
}
