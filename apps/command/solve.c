#include "command/solve.h"

#include "analysis/plausibility.h"
#include "base/notes.h"
#include "base/text.h"
#include "base/world.h"
#include "command/failure.h"
#include "command/outputs.h"
#include "command/unused_options.h"
#include "coupled/coupled.h"
#include "deck/deck.h"
#include "flow/flow.h"
#include "heat/heat.h"
#include "model/case_file.h"
#include "results/terminal.h"
#include "solid/solid.h"
#include "wind/wind.h"

#include <strings.h>

typedef struct {
  Pool            *pool;
  const Arguments *arguments;
  Clock            clock;
  Model            model;
  Domain           domain;
  Outputs          outputs;
} Run;

static const PhysicsModule *const modules[PHYSICS_COUNT] = {
    [PHYSICS_SOLID] = &solid_module, [PHYSICS_HEAT] = &heat_module, [PHYSICS_FLOW] = &flow_module};

static const struct {
  const char *extension, *reason;
} refused_files[] = {
    {".msh", "this is a mesh; give a YAML case file that names it"},
    {".geo", "this is a geometry; mesh it with Gmsh, and give a YAML case file that names the mesh"},
};

static int Refinements(const Run *run)
{
  const char *given = run->arguments->option[OPTION_REFINE];

  return given ? atoi(given) : 0;
}

static PetscErrorCode ReadModel(Run *run)
{
  const char *path = run->arguments->model, *extension = strrchr(path, '.');
  const char *fields = run->arguments->option[OPTION_FIELDS];

  PetscFunctionBegin;
  for (size_t i = 0; extension && i < PETSC_STATIC_ARRAY_LENGTH(refused_files); i++)
    REQUIRE(strcasecmp(extension, refused_files[i].extension) != 0, ((Place){path, 0}), "%s", refused_files[i].reason);
  const bool deck = extension && strcasecmp(extension, ".inp") == 0;
  run->model.refinements = Refinements(run);
  const PetscErrorCode refusal = (deck ? DeckRead : CaseFileRead)(run->pool, path, &run->model);

  FailureSetUnsupported(run->arguments->as_calculix && run->model.unsupported);
  PetscCall(refusal);
  run->model.as_calculix = run->arguments->as_calculix;
  REQUIRE(run->model.wind || !run->arguments->option[OPTION_RESUME], ((Place){path, 0}),
          "--resume applies only to wind");
  for (Step *step = run->model.step; step < run->model.step + run->model.steps; step++)
    if (step->name) PetscCall(TextMakePrintable(run->pool, &step->name));
  run->model.omit_field_files = fields && strcmp(fields, "none") == 0;
  PetscCall(ClockCharge(&run->clock, PHASE_READ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *OutputFolder(const Run *run)
{
  const char *given = run->arguments->option[OPTION_OUTPUT];

  return given ? given : ".";
}

/* Naming the back end waits for the GPU's driver, so it comes after the mesh.
 * A direct solver runs on the CPU, which shares only large products with a GPU. */
static PetscErrorCode SayBackend(Run *run)
{
  char backend[256], method[64] = "";

  PetscFunctionBegin;
  PetscCall(CofemBackendGetName(PETSC_COMM_WORLD, backend, sizeof backend));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-cofem_method", method, sizeof method, NULL));
  Say("Back end   %s, on %d rank%s\n", strcmp(method, "direct") == 0 ? "cpu" : backend, WorldSize(),
      WorldSize() == 1 ? "" : "s");
  if (strcmp(method, "direct") == 0 && strcmp(backend, "cpu") != 0)
    Say("           and %s, if the factor is large\n", backend);
  PetscCall(ClockCharge(&run->clock, PHASE_SETUP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DistributeMesh(Run *run)
{
  int                  components = 1;
  const CofemMeshInfo *mesh;

  PetscFunctionBegin;
  for (int s = 0; s < run->model.steps; s++)
    if (!modules[run->model.step[s].physics]->scalar) components = PETSC_DETERMINE;
  PetscCall(CofemMeshCheckUnknowns(run->model.mesh, run->model.refinements, components));
  PetscCall(NoteMeshFindings(&run->model, run->model.refinements));
  PetscCall(CofemMeshSetUp(run->model.mesh, run->model.refinements));
  PetscCall(CofemMeshGetInfo(run->model.mesh, &mesh));
  PetscCall(ClockCharge(&run->clock, PHASE_PARTITION));
  PetscCall(SayBackend(run));
  Say("Mesh       %" PRId64 " nodes, %" PRId64 " cells\n", mesh->global_nodes, mesh->global_cells);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareSteps(Run *run)
{
  PetscFunctionBegin;
  PetscCall(DomainCreate(run->pool, &run->clock, &run->model, &run->domain));
  for (Physics physics = 0; physics < PHYSICS_COUNT; physics++) {
    if (!modules[physics] || !ModelHas(&run->model, physics)) continue;
    PetscCall(modules[physics]->check(&run->domain));
    if (modules[physics]->prepare) PetscCall(modules[physics]->prepare(&run->domain));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveSteps(Run *run)
{
  const int steps = run->model.steps;
  Pool     *pool;

  PetscFunctionBegin;
  PetscCall(PoolCreateNested(run->pool, &pool));
  for (int s = 0; s < steps; s++) {
    const Step *step = &run->model.step[s];

    if (steps > 1)
      Say("\nStep       %d of %d%s%s\n", s + 1, steps, step->name ? ", " : "", step->name ? step->name : "");
    if (steps > 1) FailureSetStep(s + 1);
    PetscCall(AnalysisRun(pool, &run->domain, step->heat ? &coupled_module : modules[step->physics], s,
                          OutputsWriter(&run->outputs)));
    PetscCall(PoolRelease(pool));
  }
  FailureSetStep(0);
  if (steps > 1 || ModelHasIncrements(&run->model)) SayPeaks(&run->outputs.peaks);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveOnMesh(Run *run)
{
  PetscFunctionBegin;
  PetscCall(DistributeMesh(run));
  PetscCall(PrepareSteps(run));
  const PetscErrorCode failure = SolveSteps(run);

  if (FailureIsShared(failure) && failure != PETSC_ERR_FILE_WRITE) PetscCall(OutputsAbandon(&run->outputs));
  PetscCall(failure);
  PetscCall(UnusedOptionsCheck(run->arguments));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lattice has read all its options before the long run begins. */
static PetscErrorCode SolveWind(Run *run)
{
  const WindOptions options = {OutputFolder(run), run->arguments->option[OPTION_RESUME], Refinements(run)};
  WindRun          *wind;

  PetscFunctionBegin;
  PetscCall(WindPrepare(run->pool, &run->clock, &run->model, options, &wind));
  PetscCall(UnusedOptionsCheck(run->arguments));
  PetscCall(WindSolve(wind, &run->outputs.wind, run->outputs.summary, &run->domain.accounting));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyMesh(void *memory)
{
  return CofemMeshDestroy(&((Run *)memory)->model.mesh);
}

PetscErrorCode Solve(Pool *pool, const Arguments *arguments)
{
  Run *run;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(pool, sizeof *run, DestroyMesh, &run));
  *run = (Run){.pool = pool, .arguments = arguments, .clock.last = MPI_Wtime()};
  PetscCall(NotesKeep(pool));
  PetscCall(CofemBackendStart(PETSC_COMM_WORLD));
  Say("Model      %s\n", arguments->model);
  PetscCall(ClockCharge(&run->clock, PHASE_SETUP));
  PetscCall(ReadModel(run));
  run->outputs = (Outputs){pool, &run->model, OutputFolder(run), &run->clock, .accounting = &run->domain.accounting};
  PetscCall(OutputsPrepare(&run->outputs));
  PetscCall(run->model.wind ? SolveWind(run) : SolveOnMesh(run));
  PetscCall(OutputsFinish(&run->outputs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
