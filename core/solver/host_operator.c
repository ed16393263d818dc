#include "solver/host_operator.h"

PetscErrorCode HostOperatorCreate(const ElementOperator *elements, HostOperator *op)
{
  const Exchange *input = &op->placed.input;

  PetscFunctionBegin;
  *op = (HostOperator){.unknowns = (size_t)elements->nodes.owned * elements->components, .has_elements = true};
  PetscCall(TeamCreateOnHost(elements->nodes.layout->comm, &op->engine.team));
  PetscCall(EngineOpen(&op->engine, PRECISION_DOUBLE));
  PetscCall(PlaceElements(&op->engine, elements, 1, &op->placed));
  PetscCall(EngineAllocate(&op->engine, (input->owned + input->ghosts) * input->node_bytes, &op->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostOperatorSetMatrix(HostOperator *op, const BlockMatrix *matrix)
{
  PetscFunctionBegin;
  op->matrix = matrix;
  op->unknowns = (size_t)matrix->rows * matrix->height;
  PetscCall(PetscFree2(op->input, op->product));
  PetscCall(PetscMalloc2(op->unknowns + (size_t)matrix->columns.ghosts * matrix->width, &op->input,
                         op->has_elements ? op->unknowns : 0, &op->product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The CPU back end's memory is the host's, and it writes exactly the owned rows, so y needs no copy. */
PetscErrorCode HostOperatorApply(HostOperator *op, const double *x, double *y)
{
  PetscFunctionBegin;
  if (op->matrix) PetscCall(PetscArraycpy(op->input, x, op->unknowns));
  if (op->has_elements) {
    PetscCall(PetscMemcpy(op->x, x, op->unknowns * sizeof *x));
    PetscCall(PlacedApply(&op->engine, &op->placed, (Update){.y = y, .x = op->x, .cr = -1}));
  }
  if (!op->matrix) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BlockMatrixApply(op->matrix, op->input, op->has_elements ? op->product : y));
  for (size_t i = 0; op->has_elements && i < op->unknowns; i++) y[i] += op->product[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostOperatorDestroy(HostOperator *op)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(op->input, op->product));
  if (!op->has_elements) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EngineClose(&op->engine));
  PetscCall(PlacedDestroy(&op->placed));
  PetscCall(TeamDestroy(&op->engine.team));
  PetscFunctionReturn(PETSC_SUCCESS);
}
