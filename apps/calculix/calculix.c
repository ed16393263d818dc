#include "calculix/calculix.h"

#include "base/world.h"
#include "calculix/dat.h"
#include "calculix/frd.h"

struct CalculixFiles {
  Pool             *pool, scratch;
  const Model      *model;
  const ResultFile *frd_name, *dat_name; /* no .frd if the model omits its field files */
  const ResultFile *sta_name;            /* NULL if all steps are static */
  bool              started;
  GatherLayout      nodes;
  Frd               frd;
  Columns           dat, sta;
};

static PetscErrorCode Abandon(void *memory)
{
  CalculixFiles *files = memory;

  ColumnsClose(&files->frd.out);
  ColumnsClose(&files->dat);
  ColumnsClose(&files->sta);
  return PoolRelease(&files->scratch);
}

PetscErrorCode CalculixFilesAdd(Pool *pool, const Model *model, const char *folder, CalculixFiles **result)
{
  CalculixFiles *files;

  PetscFunctionBegin;
  *result = NULL;
  if (!model->output) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolAllocate(pool, sizeof *files, Abandon, &files));
  files->pool = pool;
  files->model = model;
  if (!model->omit_field_files) PetscCall(ResultFileAdd(pool, model, folder, ".frd", &files->frd_name));
  PetscCall(ResultFileAdd(pool, model, folder, ".dat", &files->dat_name));
  if (ModelHasFrames(model)) PetscCall(ResultFileAdd(pool, model, folder, ".sta", &files->sta_name));
  if (files->sta_name && WorldRank() == 0) {
    ColumnsOpen(&files->sta, files->sta_name);
    ColumnsPut(&files->sta,
               "SUMMARY OF JOB INFORMATION\n  STEP      INC     ATT  ITRS     TOT TIME     STEP TIME      INC TIME\n");
  }
  *result = files;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Start(CalculixFiles *files)
{
  const CofemMeshInfo *mesh;

  PetscFunctionBegin;
  files->started = true;
  if (WorldRank() == 0) {
    if (files->frd_name) ColumnsOpen(&files->frd.out, files->frd_name);
    ColumnsOpen(&files->dat, files->dat_name);
  }
  PetscCall(CofemMeshGetInfo(files->model->mesh, &mesh));
  PetscCall(GatherLayoutCreate(files->pool, mesh->owned_nodes, &files->nodes));
  PetscCall(GatherIds(files->pool, mesh->node_id, &files->nodes));
  if (files->frd_name) PetscCall(FrdWriteMesh(&files->scratch, &files->frd, files->model, &files->nodes));
  PetscCall(PoolRelease(&files->scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const CalculixFiles *files)
{
  PetscFunctionBegin;
  PetscCall(ColumnsCheck(&files->frd.out));
  PetscCall(ColumnsCheck(&files->dat));
  PetscCall(ColumnsCheck(&files->sta));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CalculixFilesWrite(CalculixFiles *files, const Result *result)
{
  PetscFunctionBegin;
  if (!files) PetscFunctionReturn(PETSC_SUCCESS);
  if (!files->started) PetscCall(Start(files));
  if (files->frd_name) PetscCall(FrdWriteStep(&files->scratch, &files->frd, files->model, &files->nodes, result));
  PetscCall(DatWriteStep(&files->scratch, &files->dat, files->model, &files->nodes, result));
  PetscCall(PoolRelease(&files->scratch));
  PetscCall(Check(files));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void CalculixFilesCount(CalculixFiles *files, const IncrementRow *row)
{
  if (!files || !files->sta.file) return;
  ColumnsPrint(&files->sta, "%6d%11d%6d%6d", row->step + 1, row->number, row->attempts, row->solves);
  ColumnsFortran(&files->sta, 14, 6, 3, (double[]){row->total_time, row->step_time, row->size});
  ColumnsPut(&files->sta, "\n");
  ColumnsFlush(&files->sta, "");
}

PetscErrorCode CalculixFilesKeep(CalculixFiles *files)
{
  PetscFunctionBegin;
  if (!files) PetscFunctionReturn(PETSC_SUCCESS);
  ColumnsFlush(&files->frd.out, FRD_END);
  ColumnsFlush(&files->dat, "");
  PetscCall(Check(files));
  if (files->frd_name) PetscCall(ResultFileKeep(files->frd_name));
  PetscCall(ResultFileKeep(files->dat_name));
  PetscCall(ResultFileKeep(files->sta_name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CalculixFilesClose(CalculixFiles *files)
{
  PetscFunctionBegin;
  if (!files) PetscFunctionReturn(PETSC_SUCCESS);
  ColumnsFlush(&files->frd.out, FRD_END);
  ColumnsClose(&files->sta);
  ColumnsClose(&files->frd.out);
  ColumnsClose(&files->dat);
  PetscCall(Check(files));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void CalculixFilesSay(const CalculixFiles *files)
{
  if (files)
    Say("CalculiX   %s%s%s%s%s\n", files->frd_name ? files->frd_name->path : "", files->frd_name ? ", " : "",
        files->dat_name->path, files->sta_name ? ", " : "", files->sta_name ? files->sta_name->path : "");
}
