#include "results/peaks.h"

static PetscErrorCode FindColumn(PeakTable *table, const char *field, int step, PeakColumn **found)
{
  PeakColumn **column = &table->first;

  PetscFunctionBegin;
  while (*column && strcmp((*column)->field, field) != 0) column = &(*column)->next;
  if (!*column) {
    PetscCall(PoolArray(table->pool, 1, column));
    **column = (PeakColumn){.field = field, .step = step};
    PetscCall(PoolArray(table->pool, table->model->steps, &(*column)->of_step));
    for (int s = 0; s < table->model->steps; s++) (*column)->of_step[s] = NAN;
  }
  *found = *column;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeakTableAdd(PeakTable *table, const Result *result)
{
  PetscFunctionBegin;
  for (const Field *field = result->field; field < result->field + result->fields; field++) {
    PeakColumn *column = NULL;

    if (!(field->report & REPORT_PEAK) || ResultIsMode(result)) continue;
    PetscCall(FindColumn(table, field->data.name, result->step, &column));
    if (!(field->peak <= column->of_step[column->step])) {
      column->step = result->step;
      column->time = result->time;
      memcpy(column->at, field->peak_at, sizeof column->at);
    }
    column->of_step[result->step] = fmax(column->of_step[result->step], field->peak);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
