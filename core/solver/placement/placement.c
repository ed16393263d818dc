#include "solver/placement/placement.h"

#include "backend/cpu.h"
#include "solver/accounts.h"

PetscErrorCode PlaceArray(Engine *engine, size_t bytes, void **whole, void **own)
{
  uint64_t size = bytes, end, total;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(&size, &end, 1, MPI_UINT64_T, MPI_SUM, engine->team.members));
  PetscCallMPI(MPI_Reduce(&size, &total, 1, MPI_UINT64_T, MPI_SUM, 0, engine->team.members));
  if (engine->device && !*whole) PetscCall(EngineAllocate(engine, total, whole));
  *own = *whole;
  PetscCallMPI(MPI_Bcast(own, sizeof *own, MPI_BYTE, 0, engine->team.members));
  if (*own) *own = (char *)*own + (end - size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceOperatorShowMap(Workspace *w, const DeviceOperator *placed, const Halo *halo, NodeMap *map)
{
  *map = (NodeMap){.owned = (int32_t)halo->owned, .first = (int32_t)placed->input.first};
  return WorkspaceShow(w, placed->map, halo->ghosts * sizeof *placed->map, &map->ghost);
}

static PetscErrorCode CreateElements(Engine *engine, const ElementOperator *op, const ElementPart *own, bool lent,
                                     DeviceOperator *placed)
{
  ElementArrays arrays = {.precision = engine->precision,
                          .rows = (int32_t)placed->input.owned,
                          .columns = (int32_t)(placed->input.owned + placed->input.ghosts),
                          .dimension = op->dimension,
                          .components = op->components,
                          .kinds = op->blocks,
                          .parts = engine->members};
  ElementPart  *all;
  ElementKind  *kind;

  PetscFunctionBegin;
  PetscCall(EngineGather(engine, op->blocks * sizeof *own, own, &all));
  if (!all) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(op->blocks, &kind));
  for (int b = 0; b < op->blocks; b++) kind[b] = op->block[b].kind;
  arrays.kind = kind;
  arrays.part = all;
  PetscCall(OwnerBegin(engine));
  if (lent) EngineNote(engine, CpuBorrowElements(engine->device, &arrays, &placed->op));
  else EngineCall(engine, operators->create_elements, engine->device, &arrays, &placed->op);
  PetscCall(OwnerEnd(engine, lent ? NULL : &accounts.device));
  PetscCall(PetscFree(kind));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LayOutElements(Engine *engine, const ElementOperator *op, const ElementSet *sets, bool lent,
                                     DeviceOperator *placed)
{
  Workspace    w = {.engine = EngineIfRemote(engine)};
  NodeMap      map;
  ElementPart *own;

  PetscFunctionBegin;
  for (int b = 0; b < op->blocks; b++)
    PetscCall(ShareCheck(&engine->team, op->block[b].count, MOST_ITEMS, "elements on one device"));
  PetscCall(ExchangeCreate(engine, &op->nodes, op->components, &placed->input, &placed->map));
  PetscCall(DeviceOperatorShowMap(&w, placed, &op->nodes, &map));
  PetscCall(PetscCalloc1(op->blocks + 1, &own));
  for (int b = 0; b < op->blocks; b++) {
    own[b].nodes = map;
    if (sets) own[b].set = sets[b];
    else PetscCall(ElementBlockShowNodes(&w, &op->block[b], &own[b].set));
    if (lent) PetscCall(ElementBlockShowTiles(&w, &op->block[b], 0, op->block[b].count, &own[b].set));
  }
  PetscCall(CreateElements(engine, op, own, lent, placed));
  PetscCall(PetscFree(own));
  PetscCall(WorkspaceClear(&w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillElements(Engine *engine, const ElementPiece *own, DeviceOperator *placed)
{
  ElementPiece *all;

  PetscFunctionBegin;
  PetscCall(EngineGather(engine, sizeof *own, own, &all));
  if (!all) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OwnerBegin(engine));
  for (int m = 0; m < engine->members; m++)
    if (all[m].first < all[m].end) EngineCall(engine, operators->fill_elements, engine->device, placed->op, all + m);
  PetscCall(OwnerEnd(engine, &accounts.device));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlaceElements(Engine *engine, const ElementOperator *op, const ElementSet *sets, double scale,
                             DeviceOperator *placed)
{
  const int pieces = engine->tight && !sets ? PIECES_IF_TIGHT : 1;
  Workspace w = {.engine = EngineIfRemote(engine)};

  PetscFunctionBegin;
  if (!placed->map) PetscCall(LayOutElements(engine, op, sets, false, placed));
  for (int b = 0; b < op->blocks; b++) {
    const ElementBlock *block = &op->block[b];
    const int64_t       tiles = (block->count + (int64_t)ELEMENT_TILE - 1) / ELEMENT_TILE;
    ElementPiece        piece = {.index = engine->member, .kind = b, .scale = scale};
    ElementSet          set = sets ? sets[b] : (ElementSet){0};

    for (int k = 1; k <= pieces; k++, piece.first = piece.end) {
      piece.end = (int32_t)PetscMin(block->count, tiles * k / pieces * ELEMENT_TILE);
      if (!sets) PetscCall(ElementBlockShowTiles(&w, block, piece.first, piece.end, &set));
      piece.tiles = set.tiles, piece.tile_of = set.tile_of;
      PetscCall(FillElements(engine, &piece, placed));
      PetscCall(WorkspaceClear(&w));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LendElements(Engine *engine, const ElementOperator *op, DeviceOperator *placed)
{
  return LayOutElements(engine, op, NULL, true, placed);
}

PetscErrorCode DeviceOperatorDestroy(DeviceOperator *placed)
{
  PetscFunctionBegin;
  PetscCall(ExchangeDestroy(&placed->input));
  PetscCall(PetscFree(placed->map));
  if (placed->addend) PetscCall(DeviceOperatorDestroy(placed->addend));
  PetscCall(PetscFree(placed->addend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceOperatorApply(Engine *engine, DeviceOperator *placed, Update update)
{
  Action apply = {.kind = ACTION_APPLY, .op = placed->op, .part = APPLY_WHOLE, .update = update};

  PetscFunctionBegin;
  for (int v = 1; placed->input.sf && v < update.vectors; v++) { /* only the first vector's halo overlaps the work */
    char *x = (char *)update.x + v * update.x_stride * engine->real;

    PetscCall(ExchangeBegin(engine, &placed->input, x));
    PetscCall(ExchangeEnd(engine, &placed->input, x));
  }
  if (placed->input.sf) {
    PetscCall(ExchangeBegin(engine, &placed->input, update.x));
    apply.part = APPLY_INTERIOR;
    PetscCall(EngineSubmit(engine, apply));
    PetscCall(ExchangeEnd(engine, &placed->input, (void *)update.x));
    apply.part = APPLY_REST;
  }
  PetscCall(EngineSubmit(engine, apply));
  update.b = NULL;
  update.cy = 1;
  update.cx = 0;
  if (placed->addend) PetscCall(DeviceOperatorApply(engine, placed->addend, update));
  PetscFunctionReturn(PETSC_SUCCESS);
}
