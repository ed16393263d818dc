#include "fem/substitution.h"

/* Rows up to this length, which covers a tie between any two cells, are cut only if there are few of them. */
enum { TIE_ROW = 64, FEW_ROWS = 6 };

PetscInt SubstitutionAffordableLength(const Constraints *c)
{
  const double affordable = 1e6 + 10 * (double)c->mesh->info.global_nodes;

  for (PetscInt longest = SHORT_ROW;; longest += longest / 2) {
    PetscInt cut = 0;
    double   blocks = 0; /* at the next length */

    for (PetscInt j = 0; j < c->mesh_members * c->components; j++) {
      const PetscInt length = c->elimination.row[j].length;

      cut += length > longest;
      if (length > TIE_ROW && length <= longest + longest / 2) blocks += PetscSqr((double)length);
    }
    if (cut <= FEW_ROWS || blocks > affordable) return longest;
  }
}

PetscErrorCode BlockRowsCreate(const Constraints *c, PetscLayout layout, BlockRows *rows)
{
  PetscFunctionBegin;
  *rows = (BlockRows){.constraints = c, .longest = PETSC_MAX_INT};
  PetscCall(BlockMatrixCreate(layout, c->components, c->components, &rows->matrix));
  PetscCall(PetscMalloc2(c->members + 1, &rows->column, c->members + 1, &rows->place));
  for (PetscInt m = 0; m < c->members; m++) {
    rows->column[m] = c->member[m].global;
    rows->place[m] = -1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The open row's block in a column, which is a member's unless that is -1. NULL while blocks are only counted. */
static double *FindBlock(BlockRows *rows, PetscInt member, PetscInt column)
{
  BlockMatrix *a = rows->matrix;
  int64_t      place = member < 0 ? -1 : rows->place[member];

  if (place < rows->first) {
    place = rows->next++;
    if (member >= 0) rows->place[member] = place;
    if (rows->filling) a->column[place] = column;
    if (rows->filling) memset(BlockMatrixBlock(a, (PetscInt)place), 0, sizeof *a->value * a->height * a->width);
  }
  return rows->filling ? BlockMatrixBlock(a, (PetscInt)place) : NULL;
}

void BlockRowsAddNode(BlockRows *rows, PetscInt member, PetscInt column, double weight)
{
  double *block = FindBlock(rows, member, column);

  for (size_t k = 0, size = (size_t)rows->matrix->width; block && k < size; k++) block[k * size + k] += weight;
}

void BlockRowsAddTerms(BlockRows *rows, PetscInt member, double weight)
{
  const Constraints *c = rows->constraints;
  const PetscInt     size = c->components;

  for (PetscInt k = 0; member >= 0 && k < size; k++) {
    const Row row = c->elimination.row[member * size + k];

    for (const Term *t = row.term; t < row.term + row.length; t++) {
      const PetscInt other = t->unknown / size;

      if (!SubstitutionKeeps(c, rows->longest, row, t)) continue;
      double *block = FindBlock(rows, other, rows->column[other]);
      if (block) block[k * size + t->unknown % size] += weight * t->coefficient;
    }
  }
}

PetscErrorCode BlockRowsBuild(BlockRows *rows, BlockRowFunction *fill, const void *context, PetscLayout columns,
                              BlockMatrix **matrix)
{
  BlockMatrix *a = rows->matrix;

  PetscFunctionBegin;
  for (int pass = 0; pass < 2; pass++) {
    rows->filling = pass == 1;
    rows->next = 0;
    for (PetscInt m = 0; m < rows->constraints->members; m++) rows->place[m] = -1;
    for (PetscInt i = 0; i < a->rows; i++) {
      rows->first = rows->next;
      fill(rows, i, context);
      if (!rows->filling) a->start[i + 1] = (PetscInt)(rows->next - rows->first);
    }
    if (!rows->filling) PetscCall(BlockMatrixAllocate(a));
  }
  PetscCall(BlockMatrixLocalize(a, columns));
  PetscCall(PetscFree2(rows->column, rows->place));
  *matrix = a;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FillSubstitution(BlockRows *rows, PetscInt i, const void *context)
{
  const Constraints *c = context;

  BlockRowsAddNode(rows, c->member_at[i], c->mesh->global[i], 1);
  BlockRowsAddTerms(rows, c->member_at[i], 1);
}

PetscErrorCode SubstitutionCreate(const Constraints *c, PetscInt longest, Substitution *s)
{
  PetscLayout layout;
  BlockRows   rows;

  PetscFunctionBegin;
  PetscCall(LayoutCreate(c->mesh->info.comm, c->mesh->info.owned_nodes, &layout));
  PetscCall(BlockRowsCreate(c, layout, &rows));
  rows.longest = longest;
  PetscCall(BlockRowsBuild(&rows, FillSubstitution, c, c->layout, &s->t));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(BlockMatrixTranspose(s->t, &s->transpose));
  PetscCall(PetscMalloc2(((size_t)s->t->columns.owned + s->t->columns.ghosts) * c->components + 1, &s->of_system,
                         ((size_t)s->transpose->columns.owned + s->transpose->columns.ghosts) * c->components + 1,
                         &s->of_mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubstitutionExpand(const Substitution *s, const double *x, double *u)
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(s->of_system, x, (size_t)s->t->columns.owned * s->t->width));
  PetscCall(BlockMatrixApply(s->t, s->of_system, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubstitutionCondense(const Substitution *s, const double *force, double *b)
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(s->of_mesh, force, (size_t)s->t->rows * s->t->height));
  PetscCall(BlockMatrixApply(s->transpose, s->of_mesh, b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubstitutionDestroy(Substitution *s)
{
  PetscFunctionBegin;
  PetscCall(BlockMatrixDestroy(&s->t));
  PetscCall(BlockMatrixDestroy(&s->transpose));
  PetscCall(PetscFree2(s->of_system, s->of_mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
