#include "results/field_files.h"

#include "base/world.h"

#include <errno.h>

PetscErrorCode FieldFilesAdd(Pool *pool, const Model *model, const char *folder, FieldFiles *files)
{
  char extension[32] = ".vtu";

  PetscFunctionBegin;
  *files = (FieldFiles){.pool = pool, .model = model, .folder = folder};
  if (model->omit_field_files || model->as_calculix) PetscFunctionReturn(PETSC_SUCCESS);
  const bool listed = ModelHasFileList(model);

  PetscCall(PoolAllocate(pool, model->steps * sizeof(const ResultFile *), NULL, &files->step));
  for (int s = 0; s < model->steps; s++) {
    if (listed) snprintf(extension, sizeof extension, STEP_PREFIX "%d.vtu", s + 1);
    if (!StepHasFrames(model, &model->step[s]) || model->step[s].procedure == PROCEDURE_BUCKLING)
      PetscCall(ResultFileAdd(pool, model, folder, extension, &files->step[s]));
  }
  files->whole = files->step[0];
  if (listed) PetscCall(ResultFileAdd(pool, model, folder, ".pvd", &files->whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Modes have no time, so each comes one unit after the result before it. ParaView would overlay results of one time. */
static PetscErrorCode List(FieldFiles *files, const Result *result)
{
  const double before = files->last ? files->last->time : 0;
  char         extension[64];
  Listed      *listed;

  PetscFunctionBegin;
  PetscCall(PoolArray(files->pool, 1, &listed));
  listed->file = files->step[result->step];
  listed->time = ResultIsMode(result) ? before + 1 : fmax(result->time, before * (1 + 2e-9) + 1e-30);
  snprintf(extension, sizeof extension, STEP_PREFIX "%d%s%d.vtu", result->step + 1,
           result->spectrum ? MODE_PREFIX : FRAME_PREFIX, result->frame);
  if (result->frame) PetscCall(ResultFileAddFrame(files->pool, files->model, files->folder, extension, &listed->file));
  *(files->last ? &files->last->next : &files->first) = listed;
  files->last = listed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldFilesWrite(FieldFiles *files, const Result *result)
{
  const CofemCellField material = {"material", 1, result->regions->material_number, COFEM_INT};
  CofemField           fields[MAX_FIELDS];

  PetscFunctionBegin;
  if (!files->whole) PetscFunctionReturn(PETSC_SUCCESS);
  for (int f = 0; f < result->fields; f++) fields[f] = result->field[f].data;
  PetscCall(List(files, result));
  PetscCall(CofemFieldWriteWithCells(result->regions->mesh, files->last->file->temporary, result->fields, fields, 1,
                                     &material));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Escapes a text for an XML attribute. It must have been through TextMakeXml. */
static void PrintAttribute(FILE *stream, const char *text)
{
  for (; *text; text++) fprintf(stream, strchr("<>&\"\t\n\r", *text) ? "&#%d;" : "%c", *text);
}

static bool WriteList(const FieldFiles *files, const ResultFile *list)
{
  FILE *stream = fopen(list->temporary, "w");

  if (!stream) return false;
  fputs("<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"0.1\">\n  <Collection>\n", stream);
  for (const Listed *listed = files->first; listed; listed = listed->next) {
    fprintf(stream, "    <DataSet timestep=\"%.15g\" file=\"", listed->time);
    PrintAttribute(stream, strrchr(list == files->whole ? listed->file->path : listed->file->incomplete, '/') + 1);
    fputs("\"/>\n", stream);
  }
  fputs("  </Collection>\n</VTKFile>\n", stream);
  const bool failed = ferror(stream);
  return fclose(stream) == 0 && !failed;
}

PetscErrorCode FieldFilesWriteList(const FieldFiles *files, const ResultFile *list)
{
  char message[2048] = "";

  PetscFunctionBegin;
  if (WorldRank() == 0 && list && ModelHasFileList(files->model) && !WriteList(files, list))
    snprintf(message, sizeof message, "cannot write %s: %s", list->path, strerror(errno));
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
