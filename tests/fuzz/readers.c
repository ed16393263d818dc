/* libFuzzer's target. $FUZZ_INPUT names a file in the current folder, whose extension chooses the reader. Whatever is
 * in the file, the reader must give a mesh that can be set up, or refuse it with a message, and leak nothing. A small
 * model then goes through the whole command, which must end likewise. */
#include "command/solve.h"
#include "deck/deck.h"
#include "mesh/build.h"
#include "model/case_file.h"
#include "mutator.h"
#include "results/files.h"
#include "wind/scene.h"

#include <sanitizer/lsan_interface.h>

/* What the threads of Open MPI 5, and OpenBLAS's OpenMP, keep for good. */
const char *__lsan_default_suppressions(void) /* NOLINT: the sanitizer fixes the name */
{
  return "leak:libpmix.so\nleak:libomp.so\nleak:__kmp_allocate\n";
}

enum {
  MAX_CELLS = 500,
  MAX_SOLVED_CELLS = 30,
  MAX_SOLVED_STEPS = 6,
  MAX_SOLVED_MODES = 8
}; /* a short file can ask for long work */
enum { MAX_WIND_CELLS = 20000 };

typedef PetscErrorCode Reader(Pool *pool, const char *path, Model *model);

static PetscErrorCode ReadGmsh(Pool *pool, const char *path, Model *model)
{
  (void)pool;
  return CofemMeshRead(PETSC_COMM_WORLD, path, &model->mesh);
}

/* The seeds have a wind case for each such extension, which names the input. */
static PetscErrorCode ReadThroughCase(Pool *pool, const char *path, Model *model)
{
  const char *name;

  PetscFunctionBegin;
  PetscCall(PoolPrint(pool, &name, "%s.case", strchr(path, '.') + 1));
  PetscCall(CaseFileRead(pool, name, model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *extension;
  Reader     *read;
  bool        is_model;
} readers[] = {
    {".msh", ReadGmsh, false},        {".yaml", CaseFileRead, true},        {".inp", DeckRead, true},
    {".stl", ReadThroughCase, false}, {".geojson", ReadThroughCase, false}, {".csv", ReadThroughCase, false}};

static struct {
  const char *path;
  size_t      reader;
  long        accepted, refused;
  char        message[256];
} run;

static PetscErrorCode Record(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                             PetscErrorType type, const char *message, void *context)
{
  (void)comm, (void)line, (void)function, (void)file, (void)context;
  if (type == PETSC_ERROR_INITIAL) snprintf(run.message, sizeof run.message, "%s", message ? message : "");
  return code;
}

static void Require(bool condition, const char *fault)
{
  if (condition) return;
  fprintf(stderr, "%s: %s\n", fault, run.message);
  abort();
}

static void SayCounts(void)
{
  fprintf(stderr, "accepted %ld, refused %ld\n", run.accepted, run.refused);
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
  (void)count, (void)words;
  run.path = getenv("FUZZ_INPUT");
  Require(run.path && strchr(run.path, '.'), "run this through scripts/fuzz");
  while (strcmp(strchr(run.path, '.'), readers[run.reader].extension) != 0)
    Require(++run.reader < PETSC_STATIC_ARRAY_LENGTH(readers), "no reader has this extension");
  __lsan_disable(); /* Open MPI keeps memory for good */
  Require(!PetscInitializeNoArguments() && !PetscPopSignalHandler() && !PetscPushErrorHandler(Record, NULL),
          "PETSc does not start");
  __lsan_enable();
  return atexit(SayCounts);
}

/* Without slashes, an input can name only the files in its own folder. */
static void WriteInput(const uint8_t *bytes, size_t size)
{
  remove(run.path); /* some file systems send a file that is written over to the disk at once */

  FILE *file = fopen(run.path, "wb");

  Require(file, "cannot create the input");
  for (size_t i = 0; i < size; i++) {
    const bool separates = bytes[i] == '/' || (bytes[i] == '\\' && i + 1 < size && !strchr("\"0nt", bytes[i + 1]));

    putc_unlocked(separates && readers[run.reader].is_model ? '_' : bytes[i], file);
  }
  Require(fclose(file) == 0, "cannot write the input");
}

/* The lattice must accept whatever the readers have. */
static PetscErrorCode SetUpWind(Pool *pool, const WindCase *wind)
{
  Scene        scene = {.wind = wind};
  CofemLattice lattice;

  PetscFunctionBegin;
  PetscCall(FrameLayOut(wind, 0, &scene.setup));
  if (FrameCells(&scene.setup) > MAX_WIND_CELLS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SceneFill(pool, &scene));
  scene.setup.energy = NULL; /* the eddies take long to make */
  PetscCall(CofemLatticeCreate(PETSC_COMM_WORLD, scene.setup.cells, true, &lattice));
  const PetscErrorCode status = CofemLatticeSetUp(lattice, &scene.setup);

  Require(!strstr(run.message, "the lattice"), "the readers have let a fault through");
  PetscCall(CofemLatticeDestroy(&lattice));
  PetscFunctionReturn(status);
}

static bool IsShort(const Model *model)
{
  for (const Step *step = model->step; step < model->step + model->steps + model->inner_steps; step++) {
    const Stepping *stepping = &step->stepping;

    if (step->modes.count > MAX_SOLVED_MODES) return false;
    if (step->procedure == PROCEDURE_TRANSIENT &&
        (!stepping->fixed || stepping->times > MAX_SOLVED_STEPS || step->period > MAX_SOLVED_STEPS * stepping->first))
      return false;
  }
  return model->steps <= MAX_SOLVED_STEPS;
}

static PetscErrorCode ReadAndSetUp(Pool *pool, Model *model)
{
  double cells = 0;

  PetscFunctionBegin;
  PetscCall(readers[run.reader].read(pool, run.path, model));
  if (model->wind) PetscFunctionReturn(SetUpWind(pool, model->wind));
  for (int shape = 0; shape < SHAPE_COUNT; shape++) cells += model->mesh->input->cells[shape];
  if (readers[run.reader].is_model && cells <= MAX_SOLVED_CELLS && IsShort(model))
    PetscCall(Solve(pool, &(Arguments){.command = COMMAND_SOLVE, .model = run.path}));
  else if (cells <= MAX_CELLS) PetscCall(CofemMeshSetUp(model->mesh, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
  Pool  pool = {0};
  Model model = {0};

  WriteInput(bytes, size);
  run.message[0] = 0;

  const PetscErrorCode status = ReadAndSetUp(&pool, &model);

  ResultFilesDiscard();
  Require(!status || status == PETSC_ERR_USER_INPUT || status == PETSC_ERR_NOT_CONVERGED,
          "the input was neither accepted nor refused");
  Require(!status || run.message[0], "the refusal has no message");
  Require(!status || !size || !getenv("FUZZ_ALL_VALID"), "a seed is refused");
  if (!status) MutatorRemember(bytes, size);
  ++*(status ? &run.refused : &run.accepted);
  Require(!CofemMeshDestroy(&model.mesh) && !PoolRelease(&pool), "the model cannot be freed");
  return 0;
}
