/* Takes a mesh's input from arrays. In a mesh that is not distributed, the ranks after the first have empty ones. */
#include "mesh/build.h"
#include "mesh/idmap.h"

/* As fractions of the mesh's size: how far a 2D mesh may be from flat, and two ranks' positions of a node apart. */
static const double flatness = 1e-9, mismatch = 1e-6;

static void CheckMixture(const double *cells, Fault *fault)
{
  /* Of each pair, only the second has a node in the middle of a quadrilateral face. */
  static const CofemShape clash[][2] = {{COFEM_HEX20, COFEM_HEX27},
                                        {COFEM_HEX20, COFEM_WEDGE18},
                                        {COFEM_WEDGE15, COFEM_HEX27},
                                        {COFEM_WEDGE15, COFEM_WEDGE18}};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(clash); k++)
    if (cells[clash[k][0]] > 0 && cells[clash[k][1]] > 0)
      FaultSet(fault,
               "the mesh mixes %s and %s cells, whose faces do not match; use hex20 with wedge15, or hex27 with "
               "wedge18",
               ShapeGet(clash[k][0])->name, ShapeGet(clash[k][1])->name);
}

/* Linear and quadratic cells may only be in parts that share no node. Distributed arrays cannot show that. */
static PetscErrorCode CheckOrders(const double *cells, const CofemMeshArrays *arrays, Fault *fault)
{
  const char     *of_order[3] = {NULL};
  const PetscInt *node = arrays->connectivity;
  uint8_t        *orders;

  PetscFunctionBegin;
  for (int shape = 0; shape < SHAPE_COUNT; shape++)
    if (cells[shape] > 0) of_order[ShapeGet(shape)->order] = ShapeGet(shape)->name;
  if (!of_order[1] || !of_order[2]) PetscFunctionReturn(PETSC_SUCCESS);
  if (arrays->distributed)
    FaultSet(fault, "the mesh mixes linear (%s) and quadratic (%s) cells; use one order", of_order[1], of_order[2]);
  PetscCall(PetscCalloc1(arrays->nodes + 1, &orders));
  for (PetscInt e = 0; e < arrays->elements; node += ShapeGet(arrays->shape[e++])->nodes)
    for (int a = 0; cells[arrays->shape[e]] > 0 && a < ShapeGet(arrays->shape[e])->nodes; a++)
      if (node[a] >= 0 && node[a] < arrays->nodes &&
          (orders[node[a]] |= (uint8_t)ShapeGet(arrays->shape[e])->order) == 3)
        FaultSet(fault,
                 "the mesh mixes linear (%s) and quadratic (%s) cells at node %" PRId64
                 "; use one order, or tie parts that "
                 "have their own nodes",
                 of_order[1], of_order[2], arrays->node_id ? arrays->node_id[node[a]] : node[a] + 1);
  PetscCall(PetscFree(orders));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountCells(CofemMesh mesh, const CofemMeshArrays *arrays, Fault *fault)
{
  double *cells = mesh->input->cells;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < arrays->elements; e++) cells[arrays->shape[e]]++;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, cells, SHAPE_COUNT, MPI_DOUBLE, MPI_SUM, mesh->info.comm));
  for (int shape = 0; shape < SHAPE_COUNT; shape++)
    if (cells[shape] > 0) mesh->info.dimension = PetscMax(mesh->info.dimension, ShapeGet(shape)->dimension);
  for (int shape = 0; shape < SHAPE_COUNT; shape++)
    if (ShapeGet(shape)->dimension < mesh->info.dimension) cells[shape] = 0;
  if (mesh->info.dimension < 2)
    FaultSet(fault, "the mesh has no 2D or 3D elements%s",
             mesh->source ? "; mesh the body, and add a Physical Surface or Physical Volume for it" : "");
  CheckMixture(cells, fault);
  PetscCall(CheckOrders(cells, arrays, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives all ranks the names of rank 0, one after the other with their terminators. */
static PetscErrorCode BroadcastNames(MPI_Comm comm, const CofemMeshArrays *arrays, PetscInt *groups, char **names)
{
  PetscInt    size[2] = {arrays->groups, 0};
  PetscMPIInt rank;
  char       *next;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  for (PetscInt g = 0; g < arrays->groups; g++) size[1] += (PetscInt)strlen(arrays->group[g].name) + 1;
  PetscCallMPI(MPI_Bcast(size, 2, MPIU_INT, 0, comm));
  PetscCall(PetscMalloc1(size[1] + 1, names));
  next = *names;
  for (PetscInt g = 0; g < arrays->groups && rank == 0; g++) next = stpcpy(next, arrays->group[g].name) + 1;
  PetscCallMPI(MPI_Bcast(*names, (int)size[1], MPI_CHAR, 0, comm));
  *groups = size[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int GroupDimension(const CofemMeshArrays *arrays, PetscInt group)
{
  if (group >= arrays->groups || !arrays->group[group].count) return -1;
  return ShapeGet(arrays->shape[arrays->group[group].element[0]])->dimension;
}

static PetscErrorCode NameGroups(CofemMesh mesh, const CofemMeshArrays *arrays, Fault *fault)
{
  PetscInt    groups = 0;
  char       *names;
  const char *name;
  int        *dimension;

  PetscFunctionBegin;
  PetscCall(BroadcastNames(mesh->info.comm, arrays, &groups, &names));
  PetscCall(PetscMalloc1(groups + 1, &dimension));
  for (PetscInt g = 0; g < groups; g++) dimension[g] = GroupDimension(arrays, g);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dimension, (int)groups, MPI_INT, MPI_MAX, mesh->info.comm));
  PetscCall(MeshCreateGroups(mesh, groups));
  if (arrays->distributed && arrays->groups != groups) FaultSet(fault, "the ranks list different numbers of groups");
  name = names;
  for (PetscInt g = 0; g < groups; g++, name += strlen(name) + 1) {
    PetscCall(MeshNameGroup(mesh, g, name, dimension[g]));
    if (g < arrays->groups && strcmp(name, arrays->group[g].name) != 0)
      FaultSet(fault, "the ranks list different groups: '%s' and '%s' have one index", name, arrays->group[g].name);
    if (GroupDimension(arrays, g) >= 0 && GroupDimension(arrays, g) != dimension[g])
      FaultSet(fault, "group '%s' has elements of different dimensions; split it", name);
  }
  PetscCall(PetscFree(dimension));
  PetscCall(PetscFree(names));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the connectivity use the first of the nodes with an id. */
static PetscErrorCode MergeEqualIds(const CofemMeshArrays *arrays, PetscInt entries, PetscInt *node)
{
  PetscIdMap first_with_id;
  PetscInt  *first;

  PetscFunctionBegin;
  PetscCall(PetscIdMapCreate(&first_with_id));
  PetscCall(PetscMalloc1(arrays->nodes, &first));
  for (PetscInt n = 0; n < arrays->nodes; n++) PetscCall(IdMapInsert(first_with_id, arrays->node_id[n], n, &first[n]));
  for (PetscInt j = 0; j < entries; j++) node[j] = first[arrays->connectivity[j]];
  PetscCall(PetscFree(first));
  PetscCall(PetscIdMapDestroy(&first_with_id));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ElementsCreate(const CofemMeshArrays *arrays, int dimension, Elements *elements)
{
  PetscInt cells = 0, *merged;

  PetscFunctionBegin;
  *elements = (Elements){.arrays = arrays, .node = arrays->connectivity};
  PetscCall(PetscCalloc2(arrays->elements + 1, &elements->start, arrays->elements, &elements->cell));
  for (PetscInt e = 0; e < arrays->elements; e++) {
    const Shape *info = ShapeGet(arrays->shape[e]);

    elements->start[e + 1] = elements->start[e] + info->nodes;
    elements->cell[e] = info->dimension == dimension ? cells++ : -1;
  }
  if (!arrays->distributed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(elements->start[arrays->elements], &merged));
  PetscCall(MergeEqualIds(arrays, elements->start[arrays->elements], merged));
  elements->node = merged;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ElementsDestroy(Elements *elements)
{
  PetscFunctionBegin;
  if (elements->arrays->distributed) PetscCall(PetscFree(elements->node));
  PetscCall(PetscFree2(elements->start, elements->cell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CopyCell(const Elements *elements, PetscInt element, Piece *piece, Fault *fault)
{
  const PetscInt  cell = elements->cell[element], nodes = elements->start[element + 1] - elements->start[element];
  const PetscInt *node = elements->node + elements->start[element];

  piece->shape[cell] = elements->arrays->shape[element];
  piece->cell_id[cell] = ElementId(elements->arrays, element);
  piece->start[cell + 1] = piece->start[cell] + nodes;
  for (PetscInt i = 0; i < nodes; i++) {
    piece->node[piece->start[cell] + i] = node[i];
    for (PetscInt k = 0; k < i; k++)
      if (node[k] == node[i])
        FaultSet(fault,
                 "element %" PRId64 " is degenerate: it lists node %" PRId64 " twice; use a shape with fewer nodes",
                 piece->cell_id[cell], piece->node_id[node[i]]);
  }
}

static PetscErrorCode CopyCells(const Elements *elements, Piece *piece, Fault *fault)
{
  const CofemMeshArrays *arrays = elements->arrays;
  PieceSize              size = {.nodes = arrays->nodes};

  PetscFunctionBegin;
  for (PetscInt e = 0; e < arrays->elements; e++) {
    if (elements->cell[e] < 0) continue;
    size.cells++;
    size.entries += elements->start[e + 1] - elements->start[e];
  }
  PetscCall(PieceCreate(size, piece));
  PetscCall(PetscArraycpy(piece->coordinates, arrays->coordinates, 3 * (size_t)arrays->nodes));
  for (PetscInt n = 0; n < arrays->nodes; n++) {
    piece->node_id[n] = NodeId(arrays, n);
    piece->tag[n] = arrays->distributed ? piece->node_id[n] : PIECE_UNSHARED;
  }
  for (PetscInt e = 0; e < arrays->elements; e++)
    if (elements->cell[e] >= 0) CopyCell(elements, e, piece, fault);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Widens a box to hold the nodes of the cells. */
static void Enclose(const Piece *piece, double low[3], double high[3])
{
  for (PetscInt j = 0; j < piece->start[piece->cells]; j++) {
    for (int d = 0; d < 3; d++) {
      low[d] = PetscMin(low[d], piece->coordinates[3 * piece->node[j] + d]);
      high[d] = PetscMax(high[d], piece->coordinates[3 * piece->node[j] + d]);
    }
  }
}

static PetscErrorCode CheckPositions(CofemMesh mesh, Fault *fault)
{
  const Piece *piece = &mesh->input->piece;
  double       low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY}, size = 0;

  PetscFunctionBegin;
  if (mesh->info.dimension == 3 && mesh->input->kind == INPUT_WHOLE) PetscFunctionReturn(PETSC_SUCCESS);
  Enclose(piece, low, high);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, low, 3, MPI_DOUBLE, MPI_MIN, mesh->info.comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, high, 3, MPI_DOUBLE, MPI_MAX, mesh->info.comm));
  for (int d = 0; d < 3; d++) size = PetscMax(size, high[d] - low[d]);
  if (mesh->info.dimension == 2 && high[2] - low[2] > flatness * size)
    FaultSet(fault, "the mesh has only surface elements, and they do not lie in a plane of constant z; %s",
             mesh->source ? "for a solid, add a Physical Volume and mesh in 3D" : "a solid needs volume elements");
  if (mesh->input->kind == INPUT_DISTRIBUTED)
    PetscCall(PieceCheckSharedNodes(mesh->info.comm, piece, mismatch * size, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePiece(CofemMesh mesh, const CofemMeshArrays *arrays, Fault *fault)
{
  Piece   *piece = &mesh->input->piece;
  Elements elements;

  PetscFunctionBegin;
  PetscCall(ElementsCreate(arrays, mesh->info.dimension, &elements));
  PetscCall(CopyCells(&elements, piece, fault));
  PetscCall(CheckPositions(mesh, fault));
  PetscCall(PieceOrient(piece, fault));
  PetscCall(PieceAttachGroups(piece, &elements, fault));
  PetscCall(ElementsDestroy(&elements));
  if (arrays->distributed) PetscCall(PieceDropSharedMembers(mesh->info.comm, piece));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeArrays(CofemMesh mesh, const CofemMeshArrays *given)
{
  MPI_Comm        comm = mesh->info.comm;
  Fault           fault = {.source = mesh->source};
  CofemMeshArrays arrays = given ? *given : (CofemMeshArrays){0};
  bool            distributed = arrays.distributed;
  PetscMPIInt     rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Bcast(&distributed, 1, MPI_C_BOOL, 0, comm));
  if (distributed != arrays.distributed) FaultSet(&fault, "only some ranks say that the mesh is distributed");
  if (!distributed && rank > 0) arrays = (CofemMeshArrays){0};
  mesh->input->kind = distributed ? INPUT_DISTRIBUTED : INPUT_WHOLE;
  ArraysValidate(&arrays, &fault);
  if (!FaultIsSet(&fault)) PetscCall(MeshCheckValence(&arrays, &fault));
  PetscCall(FaultShare(comm, &fault));
  PetscCall(CountCells(mesh, &arrays, &fault));
  PetscCall(NameGroups(mesh, &arrays, &fault));
  PetscCall(FaultShare(comm, &fault));
  PetscCall(CreatePiece(mesh, &arrays, &fault));
  PetscCall(FaultShare(comm, &fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCreateFromArrays(MPI_Comm comm, const char *source, const CofemMeshArrays *arrays, CofemMesh *mesh)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(MeshCreateEmpty(comm, source, mesh));
  status = TakeArrays(*mesh, arrays);
  if (status) PetscCall(CofemMeshDestroy(mesh));
  PetscFunctionReturn(status);
}
