/* Looks for rigid motions of a mesh's bodies that open no link. A motion q has six modes per body: a shift, and a turn
 * about its centre, scaled by its radius. The matrix C gives the gaps that q opens at the links' points, so the model
 * is held if C has no null vector. Modes that a model lacks are pinned by rows of the identity. */
#include "fem/supports.h"
#include "fem/bodies.h"
#include "mesh/cell.h"

#include <inttypes.h>
#include <string.h>

enum { MESSAGE_SIZE = 512 };
enum { SHIFT_X = 1, SHIFT_Y = 2, SHIFT_Z = 4, TURN_X = 8, TURN_Y = 16, TURN_Z = 32, SHIFTS = 7, ALL_MODES = 63 };

static const int modes_of_components[] = {[1] = SHIFT_X, [2] = SHIFT_X | SHIFT_Y | TURN_Z, [3] = ALL_MODES};

/* What a loose body is tried for, the plainest first. A kind without an axis names its direction in numbers. */
static const struct {
  int         modes;
  const char *axis;
} kinds[] = {{SHIFT_X, "x"},         {SHIFT_Y, "y"},         {SHIFT_Z, "z"},         {SHIFTS, NULL},
             {SHIFTS | TURN_X, "x"}, {SHIFTS | TURN_Y, "y"}, {SHIFTS | TURN_Z, "z"}, {ALL_MODES, NULL}};

/* A body whose share of a null vector is below this may only seem to move. */
static const double least_share = 1e-4;

typedef struct {
  int      components;
  Bodies   bodies;
  PetscInt links;
  Link    *link;
} Model;

/* Adds sign times a body's displacement along c at the point x to a row. PETSc skips negative columns. */
static PetscErrorCode AddDisplacement(const Model *model, PetscInt index, const double x[3], int c, double sign,
                                      PetscInt row, Mat C)
{
  const Body *body = &model->bodies.body[index];
  double      arm[3], entry[MODES] = {0};
  PetscInt    column[MODES];

  PetscFunctionBegin;
  for (int d = 0; d < 3; d++) arm[d] = (x[d] - body->centre[d]) / body->radius;
  for (int m = 0; m < MODES; m++) column[m] = modes_of_components[model->components] & 1 << m ? MODES * index + m : -1;
  entry[c] = sign;
  Cross(arm, entry, entry + 3);
  PetscCall(MatSetValues(C, 1, &row, MODES, column, entry, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddLink(const Model *model, const Link *link, PetscInt *row, Mat C)
{
  PetscFunctionBegin;
  for (int p = 0; p < link->points; p++) {
    for (int c = 0; c < model->components; c++) {
      if (link->other < 0 && c != -1 - link->other) continue;
      PetscCall(AddDisplacement(model, link->body, link->x[p], c, 1, *row, C));
      if (link->other >= 0) PetscCall(AddDisplacement(model, link->other, link->x[p], c, -1, *row, C));
      ++*row;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The body `chosen` has only the modes in `allowed`. */
static PetscErrorCode CreateGaps(const Model *model, PetscInt chosen, int allowed, Mat *C)
{
  const PetscInt columns = MODES * model->bodies.count;
  PetscInt       rows = columns, row = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < model->links; k++)
    rows += model->link[k].points * (model->link[k].other < 0 ? 1 : model->components);
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, columns, PetscMin(2 * MODES, columns), NULL, C));
  for (; row < columns; row++) {
    const int modes = modes_of_components[model->components] & (row / MODES == chosen ? allowed : ALL_MODES);

    PetscCall(MatSetValue(*C, row, row, modes & 1 << row % MODES ? 0 : 1, INSERT_VALUES));
  }
  for (PetscInt k = 0; k < model->links; k++) PetscCall(AddLink(model, &model->link[k], &row, *C));
  PetscCall(MatAssemblyBegin(*C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Factors C'C, shifted by a little more than its rounding errors. */
static PetscErrorCode FactorNormal(Mat C, Mat *factor)
{
  const double  relative_shift = 1e-14;
  Mat           normal;
  Vec           shift;
  IS            rows, columns;
  MatFactorInfo options;

  PetscFunctionBegin;
  PetscCall(MatTransposeMatMult(C, C, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &normal));
  PetscCall(MatCreateVecs(normal, &shift, NULL));
  PetscCall(MatGetDiagonal(normal, shift));
  PetscCall(VecShift(shift, 1));
  PetscCall(VecScale(shift, relative_shift));
  PetscCall(MatDiagonalSet(normal, shift, ADD_VALUES));
  PetscCall(MatFactorInfoInitialize(&options));
  options.fill = 2;
  PetscCall(MatGetOrdering(normal, MATORDERINGND, &rows, &columns));
  PetscCall(MatGetFactor(normal, MATSOLVERPETSC, MAT_FACTOR_LU, factor));
  PetscCall(MatLUFactorSymbolic(*factor, normal, rows, columns, &options));
  PetscCall(MatLUFactorNumeric(*factor, normal, &options));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscCall(VecDestroy(&shift));
  PetscCall(MatDestroy(&normal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Iterative refinement of C q = 0 wears away all of q but its part in the null space; q is set to zero if nothing is
 * left. The gaps are measured with C itself, so the test does not lose half its digits to C'C. */
static PetscErrorCode KeepNullPart(Mat C, Vec q)
{
  const double closed = 1e-7, vanished = 1e-10;
  const int    max_steps = 30;
  double       size = 1, opening = INFINITY;
  Mat          factor;
  Vec          gaps, force, step;

  PetscFunctionBegin;
  PetscCall(FactorNormal(C, &factor));
  PetscCall(MatCreateVecs(C, &force, &gaps));
  PetscCall(VecDuplicate(q, &step));
  PetscCall(MatMult(C, q, gaps));
  for (int count = 0; count < max_steps && size > vanished; count++) {
    PetscCall(MatMultTranspose(C, gaps, force));
    PetscCall(MatSolve(factor, force, step));
    PetscCall(VecAXPY(q, -1, step));
    PetscCall(MatMult(C, q, gaps));
    PetscCall(VecNorm(q, NORM_2, &size));
    PetscCall(VecNorm(gaps, NORM_2, &opening));
    if (count > 0 && opening <= closed * size) break; /* the first step leaves rounding errors in other bodies */
  }
  if (size <= vanished || opening > closed * size) PetscCall(VecSet(q, 0));
  PetscCall(VecDestroy(&step));
  PetscCall(VecDestroy(&gaps));
  PetscCall(VecDestroy(&force));
  PetscCall(MatDestroy(&factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A free motion that is as general as can be, with 1 as its largest entry, or else zero. */
static PetscErrorCode FindMotion(const Model *model, PetscInt chosen, int allowed, double *motion)
{
  const PetscInt size = MODES * model->bodies.count;
  unsigned short seed[3] = {1, 2, 3};
  double         largest;
  Mat            C;
  Vec            q;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < size; k++) motion[k] = 2 * erand48(seed) - 1;
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, size, motion, &q));
  PetscCall(CreateGaps(model, chosen, allowed, &C));
  PetscCall(KeepNullPart(C, q));
  PetscCall(VecNorm(q, NORM_INFINITY, &largest));
  if (largest > 0) PetscCall(VecScale(q, 1 / largest));
  PetscCall(MatDestroy(&C));
  PetscCall(VecDestroy(&q));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Moves(const double q[MODES])
{
  return Dot(q, q) + Dot(q + 3, q + 3) > least_share * least_share;
}

__attribute__((format(printf, 2, 3))) static void Append(char message[MESSAGE_SIZE], const char *format, ...)
{
  const size_t length = strlen(message);
  va_list      arguments;

  va_start(arguments, format);
  vsnprintf(message + length, MESSAGE_SIZE - length, format, arguments);
  va_end(arguments);
}

/* Entries that are negligible beside `scale` are printed as 0. */
static void AppendVector(char *message, int dimension, const double v[3], double scale)
{
  for (int d = 0; d < PetscMin(dimension, 3); d++)
    Append(message, "%s%g", d ? ", " : "(", fabs(v[d]) > 1e-6 * scale ? v[d] : 0);
  Append(message, ")");
}

static void AppendDirection(char *message, int dimension, const char *axis, const double v[3])
{
  double largest = 0;

  for (int d = 0; d < 3; d++)
    if (fabs(v[d]) > 1.001 * fabs(largest)) largest = v[d];
  if (axis) Append(message, "%s", axis);
  else AppendVector(message, dimension, (double[]){v[0] / largest, v[1] / largest, v[2] / largest}, 1);
}

/* The axis is given by its point nearest to the body's centre. */
static void AppendTurn(char *message, int dimension, const Body *body, const char *axis, const double q[MODES])
{
  const double *turn = q + 3;
  double        point[3];

  Cross(turn, q, point);
  for (int d = 0; d < 3; d++) point[d] = body->centre[d] + body->radius * point[d] / Dot(turn, turn);
  Append(message, "turn about ");
  AppendDirection(message, dimension, axis, turn);
  Append(message, " through the point ");
  AppendVector(message, dimension, point, body->radius);
}

/* Names all the axes along which the body can move, or else the first other kind of motion that it has. */
static PetscErrorCode AppendMotion(const Model *model, PetscInt loose, double *motion, char *message)
{
  const double *q = motion + MODES * loose;
  int           found = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(kinds) && !(found && k >= 3); k++) {
    PetscCall(FindMotion(model, loose, kinds[k].modes, motion));
    if (!Moves(q)) continue;
    if (kinds[k].modes > SHIFTS) {
      AppendTurn(message, model->components, &model->bodies.body[loose], kinds[k].axis, q);
    } else {
      Append(message, found ? " and " : "move along ");
      AppendDirection(message, model->components, kinds[k].axis, q);
    }
    found++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the message empty if the model is held. */
static PetscErrorCode Judge(const Model *model, char *message)
{
  PetscInt loose = 0;
  double  *motion;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(MODES * model->bodies.count, &motion));
  PetscCall(FindMotion(model, -1, ALL_MODES, motion));
  while (loose < model->bodies.count && !Moves(motion + MODES * loose)) loose++;
  if (loose < model->bodies.count) {
    Append(message, "the model is not held: the part with element %" PRId64, model->bodies.body[loose].id);
    if (model->components == 1) {
      Append(message, " has no prescribed value, so its level is arbitrary; prescribe one");
    } else {
      Append(message, " can ");
      PetscCall(AppendMotion(model, loose, motion, message));
      Append(message, "; add supports");
    }
    if (model->bodies.count > 1)
      Append(message, ", or join it to the rest (the mesh has %" PetscInt_FMT " parts)", model->bodies.count);
  }
  PetscCall(PetscFree(motion));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SupportsCheck(CofemForm form, const bool *held, PETSC_UNUSED const CofemConstraints *constraints)
{
  CofemMesh   mesh = form->mesh;
  const int   components = form->components;
  Model       model = {.components = components};
  char        message[MESSAGE_SIZE] = "";
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(mesh->info.comm, &rank));
  PetscCall(BodiesCreate(mesh, components == 1, &model.bodies));
  PetscCall(BodiesFindLinks(mesh, &model.bodies, components, held, &model.links, &model.link));
  if (rank == 0) PetscCall(Judge(&model, message));
  PetscCall(PetscFree(model.link));
  PetscCall(BodiesDestroy(&model.bodies));
  PetscCall(CofemErrorShare(mesh->info.comm, PETSC_ERR_USER_INPUT, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
