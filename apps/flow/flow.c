#include "flow/flow.h"

#include "base/world.h"
#include "flow/parts.h"

static PetscErrorCode Check(const Domain *domain)
{
  const Model    *model = domain->model;
  const Material *first = model->material;

  PetscFunctionBegin;
  for (const Material *material = first; material < first + model->materials; material++) {
    const Number density = material->density, viscosity = material->viscosity;

    REQUIRE(viscosity.value > 0, viscosity.place, "viscosity must be positive, not %g", viscosity.value);
    REQUIRE(density.value >= 0, density.place, "density must be positive, or 0 for Stokes flow, not %g", density.value);
    REQUIRE(density.value == first->density.value && viscosity.value == first->viscosity.value, material->group.place,
            "'%s' and '%s' differ in density or viscosity, but a flow has only one fluid", first->group.text,
            material->group.text);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Release(void *memory)
{
  Flow *flow = memory;

  PetscFunctionBegin;
  PetscCall(CofemSolverDestroy(&flow->solver));
  PetscCall(CofemFormDestroy(&flow->form));
  PetscCall(CofemSpaceDestroy(&flow->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Discretise(Flow *flow)
{
  const Problem        *problem = flow->problem;
  const Material       *fluid = problem->model->material;
  const CofemSpaceField taylor_hood[FIELD_COUNT] = {
      [FIELD_VELOCITY] = {.components = problem->components}, [FIELD_PRESSURE] = {.components = 1, .linear = true}};

  PetscFunctionBegin;
  flow->equations =
      (Equations){problem->components, fluid->density.value, fluid->viscosity.value, LINEARISE_STOKES, false};
  flow->width = problem->components + 1;
  flow->owned = (size_t)flow->width * problem->mesh->owned_nodes;
  flow->size = (size_t)flow->width * problem->mesh->nodes;
  PetscCall(CofemSpaceCreate(problem->model->mesh, FIELD_COUNT, taylor_hood, &flow->space));
  PetscCall(CofemSpaceCountUnknowns(flow->space, &problem->result->unknowns));
  REQUIRE(
      problem->result->unknowns < flow->width * problem->mesh->global_nodes, ((Place){problem->model->path, 0}),
      "flow needs elements of second order, such as tri6, quad9, tet10 or hex27; in Gmsh set Mesh.ElementOrder = 2");
  PetscCall(CofemFormCreateOfElements(flow->space, FlowElement, &flow->equations, &flow->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindWeights(Flow *flow)
{
  bool finite = true;

  PetscFunctionBegin;
  PetscCall(PoolArray(flow->problem->pool, flow->size, &flow->weight));
  flow->equations.diagonal = true;
  PetscCall(CofemFormAssembleVector(flow->form, NULL, flow->weight));
  flow->equations.diagonal = false;
  for (size_t k = 0; k < flow->owned; k++) {
    if (flow->weight[k] == 0) continue;
    finite = finite && isnormal(flow->weight[k]);
    flow->weight[k] = 1 / sqrt(flow->weight[k]);
  }
  PetscCall(RefuseIfAny(!finite, flow->problem->model->material->viscosity.place,
                        "the equations overflow with this viscosity; check its units"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At held unknowns the residual is the force on the fluid. That converges much faster than an integral of the stress.
 */
static PetscErrorCode AddForces(const Flow *flow)
{
  const Problem *problem = flow->problem;
  double        *residual;

  PetscFunctionBegin;
  PetscCall(ProblemNewField(problem, flow->width, &residual));
  PetscCall(CofemFormAssembleVector(flow->form, flow->state, residual));
  for (size_t k = 0; k < problem->local; k++) residual[k] = residual[k + k / problem->components];
  PetscCall(ProblemAddReactions(problem, residual));
  problem->result->balances = false; /* the fluid carries momentum in and out */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFields(const Flow *flow)
{
  const Problem *problem = flow->problem;
  double        *velocity, *pressure;

  PetscFunctionBegin;
  PetscCall(ProblemNewField(problem, 3, &velocity));
  PetscCall(ProblemNewField(problem, 1, &pressure));
  for (size_t node = 0; node < (size_t)problem->mesh->nodes; node++) {
    PetscCall(PetscArraycpy(velocity + 3 * node, flow->state + flow->width * node, problem->components));
    pressure[node] = flow->state[flow->width * node + problem->components];
  }
  ResultAddField(problem->result, "velocity", 3, velocity, REPORT_PROBES | REPORT_PEAK);
  ResultAddField(problem->result, "pressure", 1, pressure, REPORT_PROBES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If other unknowns are prescribed than in the last step, the fluid may now be enclosed. Its pressure would keep the
 * mean of the guess, so the guess gets a pressure of zero. */
static PetscErrorCode PrepareGuess(const Flow *flow, History *last)
{
  PetscFunctionBegin;
  if (!last->solution) PetscFunctionReturn(PETSC_SUCCESS);
  double changed = memcmp(last->held, flow->held, flow->size * sizeof *flow->held) != 0;
  PetscCall(WorldSum(1, &changed));
  for (size_t k = flow->problem->components; changed > 0 && k < flow->size; k += flow->width) last->solution[k] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Remember(const Flow *flow, History *last)
{
  Pool *pool = flow->problem->domain->pool;

  PetscFunctionBegin;
  if (!last->solution) PetscCall(PoolArray(pool, flow->size, &last->solution));
  if (!last->held) PetscCall(PoolArray(pool, flow->size, &last->held));
  PetscCall(PetscArraycpy(last->solution, flow->state, flow->size));
  PetscCall(PetscArraycpy(last->held, flow->held, flow->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepPrescribedValues(Flow *flow, const History *last)
{
  PetscFunctionBegin;
  PetscCall(PoolArray(flow->problem->pool, flow->size, &flow->initial));
  PetscCall(PoolArray(flow->problem->pool, flow->size, &flow->final));
  if (last->solution) PetscCall(PetscArraycpy(flow->initial, last->solution, flow->size));
  PetscCall(PetscArraycpy(flow->final, flow->state, flow->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BeginSteady(Problem *problem, void **state)
{
  Domain  *domain = problem->domain;
  History *last = &domain->history[PHYSICS_FLOW];
  Flow    *flow;

  PetscFunctionBegin;
  PetscCall(PoolAllocate(problem->pool, sizeof *flow, Release, &flow));
  *state = flow;
  flow->problem = problem;
  PetscCall(ProblemSetSupports(problem));
  PetscCall(Discretise(flow));
  PetscCall(FindWeights(flow));
  PetscCall(FlowSetBoundaries(flow));
  if (!last->solution) PetscCall(CofemMeshAddUngroupedBoundary(problem->model->mesh, &domain->ungrouped_boundary));
  Say("Physics    flow in %dD, %" PRId64 " unknowns, Reynolds number %.3g\n", domain->mesh->dimension,
      problem->result->unknowns, FlowReynolds(flow));
  PetscCall(ClockCharge(domain->clock, PHASE_ASSEMBLE));

  PetscCall(CofemSolverCreate(flow->form, flow->held, &flow->solver));
  PetscCall(CofemSolverSetUp(flow->solver));
  PetscCall(ClockCharge(domain->clock, PHASE_SETUP));
  PetscCall(PrepareGuess(flow, last));
  PetscCall(KeepPrescribedValues(flow, last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The prescribed velocities are ramped from the last step's solution, or from rest. Each increment starts from the last
 * one that converged. */
static PetscErrorCode SolveSteady(void *state, Increment *increment)
{
  Flow    *flow = state;
  History *last = &flow->problem->domain->history[PHYSICS_FLOW];

  PetscFunctionBegin;
  for (size_t k = 0; k < flow->size; k++)
    flow->state[k] = flow->held[k] ? IncrementRamp(increment, flow->initial[k], flow->final[k]) : 0;
  PetscCall(FlowIterate(flow, last->solution, increment));
  if (!increment->failed) PetscCall(Remember(flow, last));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(void *state)
{
  PetscFunctionBegin;
  PetscCall(AddForces(state));
  PetscCall(AddFields(state));
  PetscCall(FlowAddRates(state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const PhysicsModule flow_module = {.check = Check,
                                   .analysis = {[PROCEDURE_STATIC] = {BeginSteady, SolveSteady, NULL, Report}}};
