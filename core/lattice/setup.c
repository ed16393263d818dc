/* From the caller's units to the lattice's: the time step, the subgrid model, the wall functions and the outlet. */
#include "lattice/lattice.h"

/* In cells a step, for the fastest gusts. It is a Mach number of 0.26, at which their pressures are off by under 2%,
 * and they cross less than a cell in a step of the tracer. */
static const double FASTEST = 0.15;
/* About how much faster than the approaching wind the air goes round a corner. */
static const double CORNER_SPEED_UP = 1.4;
/* The collision itself damps the shortest waves, so the flow needs less than Lilly's constant. Nothing stands in for
 * those eddies in the tracer's scheme. It takes that constant, for a filter that is half as wide as they are long. */
static const double SMAGORINSKY = 0.1, TRACER_LENGTH = 0.17 * SHORTEST_WAVE / 2, TURBULENT_SCHMIDT = 0.7;
/* In cells. Below about this height, the eddies that carry the ground's stress are too small for the lattice. */
static const double UNRESOLVED_HEIGHT = 2;
/* Eddies fade in the last cells before the outlet, where the mixing length grows to this. */
static const double SPONGE_LENGTH = 1;
enum { SPONGE_CELLS = 12 };

void LatticeTurnOut(const CofemLatticeSetup *setup, double vector[3])
{
  const double c = cos(setup->angle), s = sin(setup->angle), x = vector[0];

  vector[0] = c * x - s * vector[1];
  vector[1] = s * x + c * vector[1];
}

void LatticePointIn(const CofemLatticeSetup *setup, const double point[3], double inside[3])
{
  const double c = cos(setup->angle), s = sin(setup->angle);
  const double x = point[0] - setup->corner[0], y = point[1] - setup->corner[1];

  inside[0] = (c * x + s * y) / setup->spacing;
  inside[1] = (c * y - s * x) / setup->spacing;
  inside[2] = (point[2] - setup->corner[2]) / setup->spacing;
}

static bool IsAmount(double value)
{
  return value >= 0 && isfinite(value);
}

static const char *FaultOfColumns(const CofemLatticeSetup *s)
{
  for (const CofemLatticeColumn *c = s->column; c < s->column + s->columns; c++) {
    if (c->x < 2 || c->x >= s->cells[0] - 2)
      return "a column is in the first or last two layers along x, or beyond them";
    if (c->y < 0 || c->y >= s->cells[1] || c->bottom < 0 || c->bottom >= c->top || c->top > s->cells[2])
      return "a column is empty, or beyond the lattice";
    if (c->body < 0 || c->body >= s->bodies) return "a column's body does not exist";
    if (c > s->column && !(c[-1].y != c->y   ? c[-1].y < c->y
                           : c[-1].x != c->x ? c[-1].x < c->x
                                             : c[-1].top <= c->bottom))
      return "the columns overlap, or do not ascend by y, x and bottom";
  }
  return NULL;
}

static const char *FaultOf(CofemLattice lattice, const CofemLatticeSetup *s)
{
  const LatticeBlock *b = &lattice->block;
  const double        amounts[] = {s->spacing,   s->density,        s->viscosity, s->diffusivity,
                                   s->roughness, s->wall_roughness, s->time_step, s->average_from,
                                   s->bodies,    s->sources,        s->probes};
  bool                blows = false;

  if (lattice->setup.column) return "it has been set up before";
  if (s->cells[0] != b->nx || s->cells[1] != b->ny || s->cells[2] != b->nz) return "it was created with other cells";
  if (s->sources && !lattice->tracer) return "it has sources, but was created without a tracer";
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(amounts); k++)
    if (!IsAmount(amounts[k])) return "a length, a time, a count or a property of the air is negative or not finite";
  if (s->spacing == 0 || s->density == 0 || s->viscosity == 0)
    return "its spacing, density and viscosity must not be 0";
  if (!isfinite(s->angle + s->corner[0] + s->corner[1] + s->corner[2])) return "its corner or angle is not finite";
  for (int z = 0; s->speed && z < b->nz; z++) {
    if (!IsAmount(s->speed[z]) || (s->energy && !IsAmount(s->energy[z]))) return "the inflow is negative or not finite";
    blows |= s->speed[z] > 0;
  }
  if (!blows) return "it has no inflow";
  for (const CofemLatticeSource *q = s->source; q < s->source + s->sources; q++)
    if (!IsAmount(q->start) || !(q->stop >= q->start) || !IsAmount(q->rate) || !IsAmount(q->puff))
      return "a source is negative or not finite, or stops before it starts";
  return FaultOfColumns(s);
}

/* The speed that gusts reach, aloft or at the bodies' corners, if all the air takes the part of the cross-section that
 * no body covers. It is infinite if there is none. `at_roofs` is the mean speed at the height of the tallest. */
static PetscErrorCode FindFastest(const CofemLatticeSetup *s, double *fastest, double *at_roofs)
{
  int32_t *covered_in, top = 0; /* for each layer, one more than the last plane in which it had a solid cell */
  double   covered = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(s->cells[2], &covered_in));
  for (const CofemLatticeColumn *c = s->column; c < s->column + s->columns; c++) {
    for (int32_t z = c->bottom; z < c->top; z++) {
      covered += covered_in[z] != c->y + 1;
      covered_in[z] = c->y + 1;
    }
    top = PetscMax(top, c->top);
  }
  PetscCall(PetscFree(covered_in));
  *fastest = *at_roofs = 0;
  for (int z = 0; z < s->cells[2]; z++) {
    const double gust = s->energy ? sqrt(s->energy[z]) : 0; /* about the standard deviation along the wind */

    *fastest = fmax(*fastest, fmax(s->speed[z] + 2 * gust, z < top ? CORNER_SPEED_UP * (s->speed[z] + gust) : 0));
    if (z < top) *at_roofs = fmax(*at_roofs, s->speed[z]);
  }
  const double open = 1 - covered / s->cells[1] / s->cells[2];

  *fastest = open > 0 ? *fastest / open : INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The wall stress over the square of the speed at a distance from the wall, by the logarithmic law. */
static double RoughDrag(double roughness, double distance)
{
  return roughness > 0 ? fmin(1, PetscSqr(KARMAN / log1p(distance / roughness))) : 0;
}

/* The same for a smooth wall, from the Reynolds number of that speed and distance. */
static double SmoothDrag(double reynolds)
{
  double u_plus = 11; /* where the viscous layer ends */

  if (reynolds < u_plus * u_plus) return 1 / fmax(1, reynolds);
  for (int k = 0; k < 20; k++) u_plus = log(reynolds / u_plus) / KARMAN + 5.2;
  return 1 / (u_plus * u_plus);
}

/* The ground's stress over the square of the speed in a layer. */
static double GroundDrag(const CofemLatticeSetup *s, int z)
{
  const double height = (z + 0.5) * s->spacing;

  if (s->laminar || s->roughness == 0) return 0;
  return fmax(RoughDrag(s->roughness, height), SmoothDrag(s->speed[z] * height * s->density / s->viscosity));
}

/* The share of the ground's stress that unresolved eddies carry at this height in cells. */
static double UnresolvedShare(double z)
{
  return z < 3 * UNRESOLVED_HEIGHT ? exp(-PetscSqr(z / UNRESOLVED_HEIGHT)) : 0;
}

/* At this height in cells, Mason and Thomson's mixing length is the tracer's times the root of this. */
static double VerticalShare(double z)
{
  return PetscSqr(KARMAN * z) / (PetscSqr(KARMAN * z) + PetscSqr(TRACER_LENGTH));
}

static PetscErrorCode ChooseUnits(CofemLattice lattice, const CofemLatticeSetup *s)
{
  LatticeBlock *b = &lattice->block;
  const double  h = s->spacing, viscosity = s->viscosity / s->density;
  double        fastest = 0, at_roofs = 0;

  PetscFunctionBegin;
  PetscCall(FindFastest(s, &fastest, &at_roofs));
  PetscCheck(isfinite(fastest), lattice->comm, PETSC_ERR_USER_INPUT, "the bodies cover the whole cross-section");
  /* Diffusion limits the step too. The collision's is accurate up to a relaxation time of 1. The tracer's must be
   * stable, and with the wind must not take more from a cell than it has. */
  const double diffusion = LATTICE_TRACER_STEPS * s->diffusivity / (h * h);
  const double longest =
      1 / fmax(fastest / (FASTEST * h) + 2 * diffusion, fmax(6 * viscosity / (h * h), 5 * diffusion));
  const double step = s->time_step > 0 ? s->time_step : longest;

  PetscCheck(step <= longest, lattice->comm, PETSC_ERR_USER_INPUT,
             "the time step %.6g is too long for this wind and spacing; leave it out, or take at most %.3g", step,
             0.995 * longest);
  PetscCheck(step > 0 && s->average_from / step < 1e15, lattice->comm, PETSC_ERR_USER_INPUT,
             "the time step %.6g is too short to reach the time %.6g", step, s->average_from);
  lattice->speed = h / step;
  lattice->info.time_step = step;
  lattice->info.interval = LATTICE_TRACER_STEPS * step;
  lattice->first_averaged = (int64_t)floor(s->average_from / lattice->info.interval);
  b->relaxation_time = (float)(0.5 + 3 * viscosity * step / (h * h));
  b->diffusivity = (float)(s->diffusivity * step / (h * h));
  b->dispersion = s->laminar ? 0 : (float)(PetscSqr(TRACER_LENGTH) / TURBULENT_SCHMIDT);
  b->ground_drag = (float)(GroundDrag(s, 0) * (1 - UnresolvedShare(1)));
  /* The air along a facade is about half as fast as at the roofs. The drag depends on its logarithm. */
  b->wall_drag = (float)fmax(RoughDrag(s->wall_roughness, 0.5 * h), SmoothDrag(0.5 * at_roofs * 0.5 * h / viscosity));

  /* This about damps the longest sound wave critically. */
  b->outlet_relaxation = (float)(0.35 / b->nx);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first layer's share of the drag is the wall function's. */
static PetscErrorCode StoreSubgridModel(CofemLattice lattice, const CofemLatticeSetup *s)
{
  LatticeBlock *b = &lattice->block;
  const double  width = fmin(SPONGE_CELLS, b->nx / 8.0), roughness = fmin(s->roughness / s->spacing, 1);
  LatticeLayer *layer;
  float        *smagorinsky;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(b->nz, &layer, b->pitch, &smagorinsky));
  for (int z = 0; z < b->nz; z++) {
    const double drag = GroundDrag(s, z), top = z + 1 + roughness;

    layer[z].drag = z == 0 ? 0 : (float)(drag * (UnresolvedShare(z) - UnresolvedShare(z + 1)));
    layer[z].below = z == 0 ? 0 : layer[z - 1].above;
    layer[z].above = (float)VerticalShare(top);
    layer[z].mixing = (float)(KARMAN * top * sqrt(drag) * UnresolvedShare(z + 1) / TURBULENT_SCHMIDT) / layer[z].above;
  }
  for (int x = 0; !s->laminar && x < b->nx; x++)
    smagorinsky[x] = (float)PetscSqr(fmax(SMAGORINSKY, SPONGE_LENGTH * (1 - (b->nx - 1 - x) / width)));
  PetscCall(LatticeStore(lattice, b->nz * sizeof *layer, layer, &b->layer));
  PetscCall(LatticeStore(lattice, b->pitch * sizeof *smagorinsky, smagorinsky, &b->smagorinsky));
  PetscCall(PetscFree2(layer, smagorinsky));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepSetup(CofemLattice lattice, const CofemLatticeSetup *given)
{
  CofemLatticeSetup  *s = &lattice->setup;
  CofemLatticeColumn *column;
  CofemLatticeSource *source;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(given->columns + 1, &column));
  PetscCall(PetscMalloc1(given->sources + 1, &source));
  PetscCall(PetscArraycpy(column, given->column, given->columns));
  PetscCall(PetscArraycpy(source, given->source, given->sources));
  *s = *given;
  s->column = column;
  s->source = source;
  s->speed = s->energy = NULL;
  s->probe = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateSeries(CofemLattice lattice)
{
  LatticeBlock *b = &lattice->block;
  Engine       *engine = &lattice->engine;
  const size_t  points = sizeof(float[BATCH][LATTICE_VALUES]) * b->points;
  const size_t  loads = sizeof(double[BATCH / LOAD_PERIOD][LATTICE_LOADS]) * b->bodies;

  PetscFunctionBegin;
  PetscCall(LatticeAllocate(lattice, points, 0, &lattice->series.points));
  PetscCall(LatticeAllocate(lattice, loads, 0, &lattice->series.loads));
  PetscCall(LatticeAllocate(lattice, sizeof *b->alarm, 0, &b->alarm));
  PetscCall(LatticeAllocate(lattice, sizeof *b->left * b->planes * b->nz, 0, &b->left));
  PetscCall(LatticeAllocate(lattice, sizeof(float[LATTICE_VALUES]) * b->plane, 0, &lattice->plane.values));
  PetscCall(EngineAllocateHost(engine, points, &lattice->series.host_points));
  PetscCall(EngineAllocateHost(engine, loads, &lattice->series.host_loads));
  PetscCall(EngineAllocateHost(engine, sizeof *b->alarm, &lattice->host_alarm));
  PetscCall(EngineAllocateHost(engine, PlaneMostBytes(lattice), &lattice->plane.bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemLatticeSetUp(CofemLattice lattice, const CofemLatticeSetup *setup)
{
  const char    *fault = FaultOf(lattice, setup);
  const bool     has_planes = lattice->block.planes;
  CofemAccounts *accounts = &lattice->info.accounts;

  PetscFunctionBegin;
  PetscCheck(!fault, lattice->comm, PETSC_ERR_USER_INPUT, "the lattice cannot be set up: %s", fault);
  PetscCall(PointsCheck(lattice->comm, setup));
  PetscCall(ChooseUnits(lattice, setup));
  PetscCall(KeepSetup(lattice, setup));
  if (has_planes) PetscCall(LatticeAllocateCells(lattice));
  PetscCall(EngineCheck(&lattice->engine));
  PetscCall(BodiesSetUp(lattice, setup->speed));
  PetscCall(ProbesSetUp(lattice, setup));
  PetscCall(HaloSetUp(lattice));
  if (has_planes) {
    PetscCall(StoreSubgridModel(lattice, setup));
    PetscCall(InflowSetUp(lattice, setup));
    PetscCall(SourcesSetUp(lattice));
    PetscCall(AllocateSeries(lattice));
  }
  PetscCall(EngineCheck(&lattice->engine));
  accounts->devices = has_planes;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &accounts->devices, 1, MPI_INT, MPI_SUM, lattice->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &accounts->device_memory, 1, MPI_INT64_T, MPI_SUM, lattice->comm));
  lattice->set_up = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}
