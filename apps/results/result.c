#include "results/result.h"

#include "base/world.h"

void ResultAddField(Result *result, const char *name, int components, const double *values, unsigned report)
{
  result->field[result->fields++] = (Field){.data = {name, components, values}, .report = report};
}

void ResultAddSplitField(Result *result, const char *name, int components, const double *values, unsigned report)
{
  ResultAddField(result, name, components, values, report);
  result->field[result->fields - 1].split = true;
}

static PetscErrorCode SplitField(Pool *pool, const Regions *regions, Field *field)
{
  double *values;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, (size_t)field->data.components * regions->info->nodes, &values));
  PetscCall(CofemFieldSplit(regions->mesh, field->data.components, field->data.values, values));
  field->data.values = values;
  field->split = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ResultBalance(const Result *result, double sum[RIGID_MOTIONS])
{
  for (int m = 0; m < RIGID_MOTIONS; m++) {
    sum[m] = result->load[m] + result->ground[m];
    for (int r = 0; r < result->reactions; r++) sum[m] += result->reaction[r].force[m];
  }
}

SectionParts SectionSplit(const SectionForce *section)
{
  double shear[3], bending[3];

  for (int d = 0; d < 3; d++) {
    shear[d] = section->force[d] - Dot(section->force, section->normal) * section->normal[d];
    bending[d] = section->force[3 + d] - Dot(section->force + 3, section->normal) * section->normal[d];
  }
  return (SectionParts){Dot(section->force, section->normal), Normalize(shear),
                        Dot(section->force + 3, section->normal), Normalize(bending)};
}

typedef enum { LENGTH, FIRST, MINUS_LAST } Measure;

static double SizeAtNode(CofemField field, PetscInt node, Measure measure)
{
  const double *value = &field.values[(size_t)field.components * node];
  double        size = value[0];

  for (int c = 1; measure == LENGTH && c < field.components; c++) size = hypot(size, value[c]);
  return measure == MINUS_LAST ? -value[field.components - 1] : size;
}

static PetscErrorCode FindPeak(const Model *model, const CofemMeshInfo *mesh, CofemField field, Measure measure,
                               double *value, double at[3])
{
  bool finite = true;
  struct {
    double value;
    int    rank;
  } peak = {-INFINITY, WorldRank()};

  PetscFunctionBegin;
  for (PetscInt node = 0; node < mesh->owned_nodes; node++) {
    const double size = SizeAtNode(field, node, measure);

    finite = finite && isfinite(size);
    if (size <= peak.value) continue;
    peak.value = size;
    memcpy(at, &mesh->coordinates[3 * (size_t)node], 3 * sizeof *at);
  }
  PetscCall(
      RefuseIfAny(!finite, (Place){model->path, 0}, "%s overflows; check the values and their units", field.name));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE_INT, MPI_MAXLOC, mesh->comm));
  PetscCallMPI(MPI_Bcast(at, 3, MPI_DOUBLE, peak.rank, mesh->comm));
  *value = measure == MINUS_LAST ? -peak.value : peak.value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResultEvaluate(Pool *pool, const Model *model, Result *result)
{
  const Regions *regions = result->regions;

  PetscFunctionBegin;
  for (Field *field = result->field; field < result->field + result->fields; field++) {
    if (!field->split && regions->mesh != model->mesh) PetscCall(SplitField(pool, regions, field));
    if (field->report & (REPORT_PEAK | REPORT_RANGE))
      PetscCall(FindPeak(model, regions->info, field->data, field->report & REPORT_PEAK ? LENGTH : FIRST, &field->peak,
                         field->peak_at));
    if (field->report & REPORT_RANGE && field->data.components > 1)
      PetscCall(FindPeak(model, regions->info, field->data, MINUS_LAST, &field->least, field->least_at));
    if (!(field->report & REPORT_PROBES) || field->at_probe) continue;
    PetscCall(PoolArray(pool, model->probes * field->data.components, &field->at_probe));
    PetscCall(CofemFieldInterpolate(regions->mesh, field->data.components, field->data.values, model->probes,
                                    regions->probe, field->at_probe));
  }
  REQUIRE(isfinite(result->totals.whole.energy + result->totals.whole.mass), ((Place){model->path, 0}),
          "the strain energy or the mass overflows; check the values and their units");
  PetscFunctionReturn(PETSC_SUCCESS);
}
