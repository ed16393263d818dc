/* A subdomain is a mesh, a form and constraints on one rank, so its levels are made like any others. Unlike other
 * meshes, its mesh may have nodes in no cell: other ranks' nodes on which its own depend through constraints. */
#include "fem/part.h"

#include "fem/bodies.h"
#include "fem/interface.h"
#include "fem/levels.h"
#include "fem/substitution.h"

typedef struct {
  Subdomain            subdomain; /* comes first, so that a pointer to it is a pointer to the Part */
  struct CofemMeshData mesh;      /* borrows the shapes and `start` */
  CofemForm            form;
  Constraints          constraints;  /* borrows the rows of the whole model's constraints */
  Substitution         substitution; /* set if the constraints couple unknowns */
  double              *u, *force;    /* work arrays for the substitution */
} Part;

/* The part's numbers for the whole model's nodes and for the members of its constraints, or -1. */
typedef struct {
  PetscInt *node;   /* [local nodes] */
  PetscInt *member; /* [members] */
  PetscInt *user;   /* [members] if the member is in none of the part's cells, a node there that depends on it */
} Numbers;

static void NumberCellNodes(CofemMesh mesh, PetscInt *number, Subdomain *s)
{
  for (PetscInt i = 0; i < mesh->info.nodes; i++) number[i] = -1;
  for (PetscInt k = 0; k < mesh->start[mesh->info.owned_cells]; k++) number[mesh->node[k]] = 0;
  for (PetscInt i = 0; i < mesh->info.nodes; i++)
    if (number[i] == 0) number[i] = s->meshed++;
  s->nodes = s->meshed;
}

/* Adds the nodes on which the part's nodes depend. Only the terms that a substitution keeps count. Hubs come last, as
 * in the system. */
static void NumberMembers(const Constraints *c, const Numbers *number, Part *part)
{
  const PetscInt size = c->components, longest = c->coupled ? SubstitutionAffordableLength(c) : 0;

  for (PetscInt m = 0; m < c->members; m++) {
    number->member[m] = m < c->mesh_members && c->member[m].local >= 0 ? number->node[c->member[m].local] : -1;
    number->user[m] = -1;
  }
  for (PetscInt j = 0; c->coupled && j < c->mesh_members * size; j++) {
    const Row row = c->row[j];

    for (const Term *t = row.term; number->member[j / size] >= 0 && t < row.term + row.length; t++)
      if (number->member[t->unknown / size] < 0 && SubstitutionKeeps(c, longest, row, t))
        number->user[t->unknown / size] = number->member[j / size];
  }
  part->mesh.info.nodes = part->subdomain.nodes;
  for (PetscInt m = 0; m < c->members; m++) {
    if (number->user[m] >= 0) number->member[m] = part->subdomain.nodes++;
    if (m < c->mesh_members) part->mesh.info.nodes = part->subdomain.nodes;
  }
}

/* Fetches the nodes' Dirichlet flags and coordinates from their owners. A hub has no coordinates, and gets those of a
 * node that depends on it. */
static PetscErrorCode FetchNodes(const Constraints *c, const Numbers *number, Subdomain *s)
{
  const CofemMeshInfo *info = &c->mesh->info;
  double              *x;
  Halo                 all;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(s->nodes, &s->global, (size_t)s->nodes * s->size, &s->dirichlet, 3 * (size_t)s->nodes, &s->x));
  for (PetscInt i = 0; i < info->nodes; i++)
    if (number->node[i] >= 0) s->global[number->node[i]] = c->mesh->global[i];
  for (PetscInt m = 0; m < c->members; m++)
    if (number->user[m] >= 0) s->global[number->member[m]] = c->member[m].global;
  PetscCall(PetscCalloc1(3 * (size_t)c->layout->n, &x));
  PetscCall(PetscArraycpy(x, info->coordinates, 3 * (size_t)info->owned_nodes));
  PetscCall(HaloCreate(c->layout, s->nodes, s->global, &all));
  PetscCall(CopyToLeaves(all.sf, s->size * sizeof *s->dirichlet, c->system_dirichlet, s->dirichlet));
  PetscCall(CopyToLeaves(all.sf, 3 * sizeof *x, x, s->x));
  for (PetscInt m = c->mesh_members; m < c->members; m++)
    if (number->user[m] >= 0)
      PetscCall(PetscArraycpy(s->x + 3 * (size_t)number->member[m], s->x + 3 * (size_t)number->user[m], 3));
  PetscCall(HaloDestroy(&all));
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutMesh(CofemMesh whole, const PetscInt *number, Part *part)
{
  const PetscInt nodes = part->mesh.info.nodes, cells = whole->info.owned_cells;
  CofemMesh      mesh = &part->mesh;

  PetscFunctionBegin;
  mesh->info = (CofemMeshInfo){.comm = PETSC_COMM_SELF,
                               .dimension = whole->info.dimension,
                               .nodes = nodes,
                               .owned_nodes = nodes,
                               .global_nodes = nodes,
                               .cells = cells,
                               .owned_cells = cells,
                               .global_cells = cells,
                               .coordinates = part->subdomain.x};
  mesh->shape = whole->shape;
  mesh->start = whole->start;
  PetscCall(PetscMalloc2(mesh->start[cells], &mesh->node, nodes, &mesh->global));
  for (PetscInt k = 0; k < mesh->start[cells]; k++) mesh->node[k] = number[whole->node[k]];
  for (PetscInt i = 0; i < nodes; i++) mesh->global[i] = i;
  PetscCall(PetscSFCreate(PETSC_COMM_SELF, &mesh->node_ghosts));
  PetscCall(PetscSFSetGraph(mesh->node_ghosts, nodes, 0, NULL, PETSC_OWN_POINTER, NULL, PETSC_OWN_POINTER));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the connected pieces. A node in no cell goes with a node that depends on it, but a hub is a piece by itself. */
static PetscErrorCode FindPieces(const Constraints *c, const Numbers *number, Part *part)
{
  Subdomain *s = &part->subdomain;
  CofemMesh  mesh = &part->mesh;
  PetscInt  *of_cell;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(s->nodes, &s->piece, s->nodes, &s->cells));
  PetscCall(PetscMalloc1(mesh->info.cells, &of_cell));
  PetscCall(BodiesFindPieces(mesh, &s->pieces, of_cell));
  for (PetscInt cell = 0; cell < mesh->info.cells; cell++)
    for (PetscInt k = mesh->start[cell]; k < mesh->start[cell + 1]; k++) {
      s->piece[mesh->node[k]] = of_cell[cell];
      s->cells[mesh->node[k]]++;
    }
  for (PetscInt m = 0; m < c->members; m++)
    if (number->user[m] >= 0)
      s->piece[number->member[m]] = m < c->mesh_members ? s->piece[number->user[m]] : s->pieces++;
  PetscCall(PetscFree(of_cell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies a block's first `count` elements, which are its owned cells. */
static PetscErrorCode CutBlock(const ElementBlock *whole, PetscInt count, int dimension, const PetscInt *number,
                               ElementBlock *block)
{
  const size_t entries = TABLE_ENTRIES(whole->kind, dimension), nodes = (size_t)count * whole->kind.nodes;
  double      *table;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(entries, &table));
  PetscCall(PetscArraycpy(table, whole->kind.table, entries));
  *block = *whole;
  block->count = count;
  block->kind.table = table;
  PetscCall(ElementBlockAllocate(block, NULL));
  for (size_t k = 0; k < nodes; k++) block->node[k] = number[whole->node[k]];
  for (PetscInt e = 0; e < count; e++)
    for (size_t k = 0; k < block->values * ELEMENT_TILE; k += ELEMENT_TILE)
      ElementBlockValues(block, e)[k] = ElementBlockValues(whole, e)[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The result borrows the batches of the whole, for their shapes and rules. */
static PetscErrorCode CutElements(const Discretization *whole, const PetscInt *number, CofemMesh mesh,
                                  Discretization **part)
{
  ElementOperator *op;

  PetscFunctionBegin;
  PetscCall(PetscNew(&op));
  PetscCall(PetscNew(part));
  **part = (Discretization){.mesh = mesh, .elements = op};
  *op = (ElementOperator){whole->elements->dimension, whole->elements->components, .blocks = whole->elements->blocks};
  PetscCall(NodeHaloCreate(mesh, &op->nodes));
  PetscCall(PetscCalloc1(op->blocks + 1, &op->block));
  PetscCall(PetscMalloc1(op->blocks + 1, &(*part)->batch_of));
  PetscCall(PetscArraycpy((*part)->batch_of, whole->batch_of, op->blocks));
  for (int b = 0; b < op->blocks; b++)
    PetscCall(CutBlock(&whole->elements->block[b], whole->batch_of[b]->owned, op->dimension, number, &op->block[b]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutMatrix(CofemForm whole, const PetscInt *number, const Halo *nodes, Tangent *part)
{
  const size_t block = (size_t)whole->components * whole->components;

  PetscFunctionBegin;
  PetscCall(InterfaceCut(whole->mesh, whole->tangent.matrix, whole->tangent.interface, number, nodes, &part->matrix));
  PetscCall(PetscCalloc1(nodes->owned * block, &part->sums));
  for (PetscInt i = 0; i < nodes->owned; i++)
    for (PetscInt k = part->matrix->start[i]; k < part->matrix->start[i + 1]; k++)
      for (size_t v = 0; v < block; v++) part->sums[i * block + v] += BlockMatrixBlock(part->matrix, k)[v];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The part's form has a tangent, but no terms. */
static PetscErrorCode CutForm(CofemForm whole, const PetscInt *number, Part *part)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(&part->form));
  CofemForm form = part->form;
  Tangent  *cut = &form->summed;
  form->mesh = &part->mesh;
  form->components = whole->components;
  PetscCall(NodeHaloCreate(&part->mesh, &form->nodes));
  if (whole->tangent.matrix_free) {
    PetscCall(CutElements(whole->tangent.matrix_free, number, &part->mesh, &cut->matrix_free));
    PetscCall(HostOperatorCreate(cut->matrix_free->elements, &form->op));
  }
  if (whole->tangent.matrix) {
    PetscCall(CutMatrix(whole, number, &form->nodes, cut));
    PetscCall(HostOperatorSetMatrix(&form->op, cut->matrix, cut->sums));
  }
  form->tangent = *cut;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the nodes in the part's cells follow their equations. If none of them depends on another node, the part needs no
 * substitution. */
static PetscErrorCode CutConstraints(const Constraints *whole, const Numbers *number, Part *part)
{
  const Subdomain *s = &part->subdomain;
  const PetscInt   nodes = part->mesh.info.nodes;
  Constraints     *c = &part->constraints;
  int64_t         *key;

  PetscFunctionBegin;
  *c = *whole;
  c->mesh = &part->mesh;
  c->held = c->system_dirichlet = NULL;
  c->coupled = false;
  PetscCall(LayoutCreate(PETSC_COMM_SELF, s->nodes, &c->layout));
  PetscCall(PetscMalloc2(c->members, &c->member, nodes, &c->member_at));
  PetscCall(PetscMalloc1(c->members, &key));
  for (PetscInt m = 0; m < c->members; m++) key[m] = m;
  PetscCall(RendezvousCreate(PETSC_COMM_SELF, c->members, key, &c->copies));
  PetscCall(PetscFree(key));
  for (PetscInt i = 0; i < nodes; i++) c->member_at[i] = -1;
  for (PetscInt m = 0; m < c->members; m++) {
    c->member[m] = (Member){.local = number->member[m], .global = number->member[m]};
    if (number->member[m] < 0 || number->member[m] >= s->meshed) continue;
    c->member_at[number->member[m]] = m;
    for (int k = 0; k < s->size; k++) c->coupled |= whole->coupled && c->row[m * s->size + k].length > 0;
  }
  if (!c->coupled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SubstitutionCreate(c, SubstitutionAffordableLength(c), &part->substitution));
  PetscCall(PetscMalloc2((size_t)nodes * s->size, &part->u, (size_t)nodes * s->size, &part->force));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(Subdomain *subdomain, const double *x, double *y)
{
  Part *part = (Part *)subdomain;

  PetscFunctionBegin;
  if (!part->constraints.coupled) PetscFunctionReturn(HostOperatorApply(&part->form->op, x, y));
  PetscCall(SubstitutionExpand(&part->substitution, x, part->u));
  PetscCall(HostOperatorApply(&part->form->op, part->u, part->force));
  PetscCall(SubstitutionCondense(&part->substitution, part->force, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLevels(Subdomain *subdomain, const bool *dirichlet, Engine *engine, PetscInt coarse_size,
                                   Level **finest, Modes *modes)
{
  const Part *part = (Part *)subdomain;
  Constraints c = part->constraints;

  PetscFunctionBegin;
  c.system_dirichlet = (bool *)dirichlet;
  PetscCall(FormCreateLevels(part->form, &c, engine, coarse_size, finest, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(Subdomain *subdomain, BlockMatrix **matrix)
{
  const Part *part = (Part *)subdomain;

  return FormAssembleSystem(part->form, &part->constraints, SubstitutionAffordableLength(&part->constraints), matrix);
}

static PetscErrorCode Destroy(Subdomain *s)
{
  Part *part = (Part *)s;

  PetscFunctionBegin;
  PetscCall(PetscFree2(part->u, part->force));
  PetscCall(SubstitutionDestroy(&part->substitution));
  PetscCall(PetscFree2(part->constraints.member, part->constraints.member_at));
  PetscCall(RendezvousDestroy(&part->constraints.copies));
  PetscCall(PetscLayoutDestroy(&part->constraints.layout));
  PetscCall(CofemFormDestroy(&part->form));
  PetscCall(PetscSFDestroy(&part->mesh.node_ghosts));
  PetscCall(PetscFree2(part->mesh.node, part->mesh.global));
  PetscCall(PetscFree2(s->piece, s->cells));
  PetscCall(PetscFree3(s->global, s->dirichlet, s->x));
  PetscCall(PetscFree(part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateSubdomain(CofemForm form, const Constraints *c, Subdomain **subdomain)
{
  Part   *part;
  Numbers number;

  PetscFunctionBegin;
  PetscCall(PetscNew(&part));
  part->subdomain = (Subdomain){
      .size = form->components, .apply = Apply, .levels = CreateLevels, .assemble = Assemble, .destroy = Destroy};
  *subdomain = &part->subdomain;
  PetscCall(PetscMalloc3(form->mesh->info.nodes, &number.node, c->members, &number.member, c->members, &number.user));
  NumberCellNodes(form->mesh, number.node, *subdomain);
  NumberMembers(c, &number, part);
  PetscCall(FetchNodes(c, &number, *subdomain));
  PetscCall(CutMesh(form->mesh, number.node, part));
  PetscCall(FindPieces(c, &number, part));
  PetscCall(CutForm(form, number.node, part));
  PetscCall(CutConstraints(c, &number, part));
  PetscCall(PetscFree3(number.node, number.member, number.user));
  PetscFunctionReturn(PETSC_SUCCESS);
}
