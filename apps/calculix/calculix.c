#include "calculix/calculix.h"

#include "base/world.h"
#include "calculix/dat.h"
#include "calculix/frd.h"

static const char sta_header[] =
    "SUMMARY OF JOB INFORMATION\n  STEP      INC     ATT  ITRS     TOT TIME     STEP TIME      INC TIME\n";
/* The zero in the title is CalculiX's. */
static const char cvg_header[] = "SUMMARY OF C0NVERGENCE INFORMATION\n"
                                 "  STEP   INC  ATT   ITER     CONT.   RESID.        CORR.      RESID.      CORR.\n"
                                 "                              EL.    FORCE         DISP       FLUX        TEMP.\n"
                                 "                              (#)     (%)           (%)        (%)         (%)\n";

struct CalculixFiles {
  Pool             *pool, scratch;
  const Model      *model;
  const ResultFile *frd_name, *dat_name; /* no .frd if the model omits its field files */
  const ResultFile *sta_name;            /* NULL if all steps are static, unless all of CalculiX's files are wanted */
  const ResultFile *cvg_name;            /* only then */
  bool              started;
  GatherLayout      nodes;
  Frd               frd;
  Columns           dat, sta, cvg;
};

static PetscErrorCode Abandon(void *memory)
{
  CalculixFiles *files = memory;

  ColumnsClose(&files->frd.out);
  ColumnsClose(&files->dat);
  ColumnsClose(&files->sta);
  ColumnsClose(&files->cvg);
  return PoolRelease(&files->scratch);
}

/* Pre-processors read these while the job runs, so for them they have their names at once. */
static PetscErrorCode OpenLog(const CalculixFiles *files, const char *folder, const char *extension, const char *header,
                              const ResultFile **name, Columns *out)
{
  const bool watched = files->model->as_calculix;

  PetscFunctionBegin;
  PetscCall((watched ? ResultFileAddRepeated : ResultFileAdd)(files->pool, files->model, folder, extension, name));
  if (WorldRank() == 0) {
    ColumnsOpen(out, *name);
    ColumnsPut(out, header);
    ColumnsFlush(out, "");
  }
  if (watched) PetscCall(ResultFileCommitNow(*name));
  PetscFunctionReturn(PETSC_SUCCESS);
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
  if (ModelHasFrames(model) || model->as_calculix)
    PetscCall(OpenLog(files, folder, ".sta", sta_header, &files->sta_name, &files->sta));
  if (model->as_calculix) PetscCall(OpenLog(files, folder, ".cvg", cvg_header, &files->cvg_name, &files->cvg));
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
  if (files->frd_name) PetscCall(FrdWriteMesh(files->pool, &files->scratch, &files->frd, files->model, &files->nodes));
  PetscCall(PoolRelease(&files->scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const CalculixFiles *files)
{
  PetscFunctionBegin;
  PetscCall(ColumnsCheck(&files->frd.out));
  PetscCall(ColumnsCheck(&files->dat));
  PetscCall(ColumnsCheck(&files->sta));
  PetscCall(ColumnsCheck(&files->cvg));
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
  if (!files->cvg.file) return;
  const double percent = 100 * row->residual;

  ColumnsPrint(&files->cvg, "%6d%6d%5d%7d%9d", row->step + 1, row->number, row->attempts, row->solves, 0);
  ColumnsFortran(&files->cvg, 12, 4, 4, (double[]){row->of_heat ? 0 : percent, 0, row->of_heat ? percent : 0, 0});
  ColumnsPut(&files->cvg, "\n");
  ColumnsFlush(&files->cvg, "");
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
  if (!files->cvg_name) PetscCall(ResultFileKeep(files->sta_name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CalculixFilesClose(CalculixFiles *files)
{
  PetscFunctionBegin;
  if (!files) PetscFunctionReturn(PETSC_SUCCESS);
  ColumnsFlush(&files->frd.out, FRD_END);
  ColumnsClose(&files->sta);
  ColumnsClose(&files->cvg);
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
