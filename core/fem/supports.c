/* Gathers on rank 0 what supports, shared nodes, springs and equations demand of the rigid motions of a mesh's bodies.
 * If a mechanism is left, it is put into words. */
#include "fem/supports.h"

#include "fem/given_equations.h"
#include "fem/mechanism.h"
#include "fem/rounding.h"
#include "mesh/cell.h"

#include <inttypes.h>
#include <petscblaslapack.h>

enum { MESSAGE_SIZE = 512 };

/* The motions that a loose body is tested for, the plainest first. Without an axis, the direction is given
 * in numbers. */
static const struct {
  int         modes;
  const char *axis;
} kinds[] = {{TRANSLATION_X, "x"},
             {TRANSLATION_Y, "y"},
             {TRANSLATION_Z, "z"},
             {TRANSLATIONS, NULL},
             {TRANSLATIONS | ROTATION_X, "x"},
             {TRANSLATIONS | ROTATION_Y, "y"},
             {TRANSLATIONS | ROTATION_Z, "z"},
             {ALL_MODES, NULL}};

static PetscErrorCode AddJoint(int components, const Joint *joint, Rigidity *rigidity)
{
  const RigidityRow row = {joint->other < 0 ? 1 : 2, .spacing = joint->spacing};

  PetscFunctionBegin;
  for (int p = 0; p < joint->points; p++) {
    for (int c = 0; c < components; c++) {
      RigidityTerm term[2] = {RigidityTermOfBody(rigidity, joint->body, joint->x[p], c, 1)};

      if (joint->other >= 0) term[1] = RigidityTermOfBody(rigidity, joint->other, joint->x[p], c, -1);
      else if (c != -1 - joint->other) continue;
      PetscCall(RigidityAdd(rigidity, row, term));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddJoints(const Constraints *c, bool root, Rigidity *rigidity)
{
  PetscInt count;
  Joint   *joint;

  PetscFunctionBegin;
  PetscCall(BodiesFindJoints(c->mesh, rigidity->bodies, c->components, c->held, &count, &joint));
  for (PetscInt k = 0; k < count && root; k++) PetscCall(AddJoint(c->components, &joint[k], rigidity));
  PetscCall(PetscFree(joint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds rows whose squares sum to the mean energy of a body's springs. The energy is overwritten. */
static PetscErrorCode AddSpringRows(PetscInt body, double energy[MODES][MODES], double spacing, Rigidity *rigidity)
{
  const double points = energy[0][0] + energy[1][1] + energy[2][2];
  double       value[MODES], work[3 * MODES];
  PetscBLASInt size = MODES, room = 3 * MODES, status;

  PetscFunctionBegin;
  if (points == 0) PetscFunctionReturn(PETSC_SUCCESS);
  LAPACKsyev_("V", "U", &size, (double *)energy, &size, value, work, &room, &status);
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "the energy of a body's springs has no eigenvalues");
  for (int k = 0; k < MODES; k++) {
    RigidityTerm term = {.block = body};

    for (int m = 0; m < MODES; m++) term.value[m] = sqrt(fmax(value[k], 0) / points) * energy[k][m];
    PetscCall(RigidityAdd(rigidity, (RigidityRow){1, .inexact = true, .spacing = spacing}, &term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSprings(CofemForm form, bool root, Rigidity *rigidity)
{
  const Bodies *bodies = rigidity->bodies;
  CofemMesh     mesh = form->mesh;
  double(*energy)[MODES][MODES], *spacing;
  bool any = form->tangent.restraints > 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_C_BOOL, MPI_LOR, mesh->info.comm));
  if (!any) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc2(bodies->count, &energy, bodies->count, &spacing));
  for (PetscInt b = 0; b < bodies->count; b++) spacing[b] = INFINITY;
  for (size_t k = 0; k < form->tangent.restraints; k++) {
    const PetscInt cell = form->tangent.restraint[k].cell, b = bodies->of_cell[cell];

    RestraintTransfer(&form->tangent.restraint[k], bodies->body[b].centre, bodies->body[b].radius, energy[b]);
    spacing[b] = fmin(spacing[b], SpacingInCell(mesh, cell, mesh->node[mesh->start[cell]]));
  }
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, energy, MODES * MODES * (int)bodies->count, MPI_DOUBLE, MPI_SUM, mesh->info.comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, spacing, (int)bodies->count, MPI_DOUBLE, MPI_MIN, mesh->info.comm));
  for (PetscInt b = 0; b < bodies->count && root; b++) PetscCall(AddSpringRows(b, energy[b], spacing[b], rigidity));
  PetscCall(PetscFree2(energy, spacing));
  PetscFunctionReturn(PETSC_SUCCESS);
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
    Append(message, "%s%g", d ? ", " : "(", fabs(v[d]) > 1e-5 * scale ? v[d] : 0);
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

/* The message gives the point of the axis that is nearest to the body's centre. */
static void AppendRotation(char *message, int dimension, const Body *body, const char *axis, const double q[MODES])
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

/* Names all the axes along which the loose body can move, or else the first other kind of motion that it has. */
static PetscErrorCode AppendMotion(int dimension, Mechanism *mechanism, char *message)
{
  const double *q;
  int           found = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(kinds) && !(found && k >= 3); k++) {
    PetscCall(MechanismRestrict(mechanism, kinds[k].modes, &q));
    if (!q) continue;
    /* Rounding may turn a translation into a rotation about a far axis. */
    if (kinds[k].modes > TRANSLATIONS && Dot(q + 3, q + 3) > 1e-4 * Dot(q, q)) {
      AppendRotation(message, dimension, &mechanism->rigidity->bodies->body[mechanism->loose], kinds[k].axis, q);
    } else {
      Append(message, found ? " and " : "move along ");
      AppendDirection(message, dimension, kinds[k].modes > TRANSLATIONS ? NULL : kinds[k].axis, q);
    }
    found++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the message empty if the model is held. */
static PetscErrorCode DescribeMechanism(int components, Rigidity *rigidity, char *message)
{
  const Bodies *bodies = rigidity->bodies;
  Mechanism     mechanism;

  PetscFunctionBegin;
  PetscCall(MechanismFind(rigidity, &mechanism));
  if (mechanism.too_large)
    Append(message,
           "the check of the supports needs a matrix of more than %d entries, or more memory than is free; join the "
           "mesh's parts by their sides, or put fewer parts and extra nodes into one equation",
           MOST_ITEMS);
  if (mechanism.loose >= 0) {
    Append(message, "the model is not held: the part with element %" PRId64, bodies->body[mechanism.loose].id);
    if (components == 1) {
      Append(message, " has no prescribed value, so its level is arbitrary; prescribe one");
    } else {
      Append(message, " can ");
      PetscCall(AppendMotion(components, &mechanism, message));
      Append(message, "; add supports");
    }
    if (bodies->count > 1)
      Append(message, ", or join it to the rest (the mesh has %" PetscInt_FMT " parts)", bodies->count);
  }
  PetscCall(MechanismDestroy(&mechanism));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only rank 0 gets the message. */
static PetscErrorCode Inspect(CofemForm form, const Constraints *constraints, const CofemConstraints *given,
                              char *message)
{
  Bodies      bodies = {0};
  Rigidity    rigidity;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(form->mesh->info.comm, &rank));
  PetscCall(BodiesCreate(form->mesh, form->components == 1, &bodies));
  PetscCall(RigidityCreate(&bodies, form->components, &rigidity));
  PetscCall(AddJoints(constraints, rank == 0, &rigidity));
  PetscCall(AddSprings(form, rank == 0, &rigidity));
  if (constraints->has_members) PetscCall(RigidityAddEquations(constraints, given, &rigidity));
  if (rank == 0) PetscCall(DescribeMechanism(form->components, &rigidity, message));
  PetscCall(RigidityDestroy(&rigidity));
  PetscCall(BodiesDestroy(&bodies));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SupportsCheck(CofemForm form, const Constraints *constraints, const CofemConstraints *given)
{
  char message[MESSAGE_SIZE] = "";

  PetscFunctionBegin;
  PetscCall(Inspect(form, constraints, given, message));
  PetscCall(CofemErrorShare(form->mesh->info.comm, PETSC_ERR_USER_INPUT, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SupportsSuffice(CofemForm form, const Constraints *constraints, const CofemConstraints *given,
                               bool *suffice)
{
  char message[MESSAGE_SIZE] = "";

  PetscFunctionBegin;
  PetscCall(Inspect(form, constraints, given, message));
  *suffice = !message[0];
  PetscCallMPI(MPI_Bcast(suffice, 1, MPI_C_BOOL, 0, form->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static uint64_t HashSprings(const Tangent *tangent)
{
  uint64_t hash = 0;

  for (size_t k = 0; k < tangent->restraints; k++)
    hash = 0x9E3779B97F4A7C15U * (hash + (uint64_t)tangent->restraint[k].cell + 1) +
           (uint64_t)tangent->restraint[k].points;
  return hash;
}

PetscErrorCode SupportsRecordCreate(CofemForm form, const CofemConstraints *given, SupportsRecord *record)
{
  MPI_Comm comm = form->mesh->info.comm;

  PetscFunctionBegin;
  *record = (SupportsRecord){.has_springs = form->tangent.restraints > 0, .springs = HashSprings(&form->tangent)};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &record->has_springs, 1, MPI_C_BOOL, MPI_LOR, comm));
  if (!record->has_springs || !given) PetscFunctionReturn(PETSC_SUCCESS);

  const CofemConstraints share = ConstraintsShareOf(comm, given);
  if (share.equations == 0) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt terms = share.start[share.equations] - share.start[0];
  record->equations = share.equations;
  PetscCall(PetscMalloc2(share.equations + 1, &record->start, terms, &record->term));
  for (PetscInt e = 0; e <= share.equations; e++) record->start[e] = share.start[e] - share.start[0];
  PetscCall(PetscArraycpy(record->term, share.term + share.start[0], terms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SupportsCheckAgain(CofemForm form, const Constraints *constraints, SupportsRecord *record)
{
  const CofemConstraints share = {
      .equations = record->equations, .start = record->start, .term = record->term, .distributed = true};
  const uint64_t springs = HashSprings(&form->tangent);
  bool           changed = springs != record->springs;

  PetscFunctionBegin;
  if (!record->has_springs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_C_BOOL, MPI_LOR, form->mesh->info.comm));
  if (changed) PetscCall(SupportsCheck(form, constraints, &share));
  record->springs = springs;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SupportsRecordDestroy(SupportsRecord *record)
{
  return PetscFree2(record->start, record->term);
}
