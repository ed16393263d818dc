/* A contact's life, its forces, and what it commits. */
#include "contact/contact.h"

#include "solid/cell.h"

/* A node's overclosure may be this many times the deepest at its faces' integration points. */
static const double OVERSHOOT = 2;

static int CompareIds(const void *first, const void *second)
{
  const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;

  return (a > b) - (a < b);
}

PetscInt ContactFindNode(CofemContact c, int64_t id)
{
  const SurfaceNode *found = bsearch(&id, c->node, c->nodes, sizeof *c->node, CompareIds);

  return found ? (PetscInt)(found - c->node) : -1;
}

static PetscErrorCode ListNodes(CofemContact c)
{
  const CofemMeshInfo *mesh = &c->mesh->info;
  Surface             *surface[2] = {&c->slave_faces, &c->master_faces};
  PetscInt             count = 0, first = 0, *global;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(FACE_NODES * ((size_t)surface[0]->count + surface[1]->count), &c->node));
  for (int k = 0; k < 2; k++)
    for (const Face *face = surface[k]->face; face < surface[k]->face + surface[k]->count; face++)
      for (int a = 0; a < face->nodes; a++)
        c->node[count++] = (SurfaceNode){face->id[a], -1, .x = {face->x[a][0], face->x[a][1], face->x[a][2]}};
  qsort(c->node, count, sizeof *c->node, CompareIds);
  for (PetscInt k = 0; k < count; k++)
    if (!k || c->node[k].id != c->node[c->nodes - 1].id) c->node[c->nodes++] = c->node[k];
  for (int k = 0; k < 2; k++)
    for (Face *face = surface[k]->face; face < surface[k]->face + surface[k]->count; face++)
      for (int a = 0; a < face->nodes; a++) face->local[a] = ContactFindNode(c, face->id[a]);
  PetscCall(PetscCalloc1(c->nodes, &global));
  PetscCallMPI(MPI_Scan(&mesh->owned_nodes, &first, 1, MPIU_INT, MPI_SUM, mesh->comm));
  for (PetscInt i = 0; i < mesh->nodes; i++) {
    const PetscInt k = ContactFindNode(c, mesh->node_id[i]);

    if (k >= 0) c->node[k].local = i;
    if (k >= 0 && i < mesh->owned_nodes) global[k] = first - mesh->owned_nodes + i;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, global, (int)c->nodes, MPIU_INT, MPI_SUM, mesh->comm));
  for (PetscInt k = 0; k < c->nodes; k++) c->node[k].global = global[k];
  PetscCall(PetscFree(global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListSlaves(CofemContact c, const CofemContactSettings *settings)
{
  const Face *const end = c->slave_faces.face + c->slave_faces.count;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(c->nodes, &c->slave_of));
  for (const Face *face = c->slave_faces.face; face < end; face++)
    for (int a = 0; a < face->nodes; a++) c->slave_of[face->local[a]] = 1;
  for (PetscInt k = 0; k < c->nodes; k++) c->slave_of[k] = c->slave_of[k] ? c->slaves++ : -1;
  PetscCall(PetscCalloc3(c->slaves, &c->slave, c->slaves, &c->result, MULTIPLIERS * (size_t)c->slaves, &c->multiplier));
  for (const Face *face = c->slave_faces.face; face < end; face++)
    for (int a = 0; a < face->nodes; a++) {
      const PetscInt     j = c->slave_of[face->local[a]];
      const SurfaceNode *node = &c->node[face->local[a]];

      c->slave[j] =
          (SlaveNode){face->local[a],
                      {face->local[(a + 1) % face->corners], face->local[(a + face->corners - 1) % face->corners]},
                      .touches = !settings->nodes};
      c->result[j] = (CofemContactNode){node->id, node->local, .gap = INFINITY};
    }
  for (PetscInt i = 0; i < settings->nodes; i++) {
    const PetscInt k = ContactFindNode(c, settings->node_id[i]);

    PetscCheck(k >= 0 && c->slave_of[k] >= 0, c->mesh->info.comm, PETSC_ERR_USER_INPUT,
               "node %" PRId64 " is on none of the slave's sides", settings->node_id[i]);
    c->slave[c->slave_of[k]].touches = true;
  }
  c->info = (CofemContactInfo){c->slaves, c->result, .area = 0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A face is known to one rank, which gives its value to the others. */
static PetscErrorCode ShareData(CofemContact c, const Surface *surface, FaceData *data)
{
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(c->mesh->info.comm, &rank));
  for (PetscInt f = 0; f < surface->count; f++)
    if (surface->face[f].rank != rank) data[f] = (FaceData){0};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, data, (int)(surface->count * (sizeof *data / sizeof(double))), MPI_DOUBLE,
                             MPI_SUM, c->mesh->info.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactShareThinning(CofemContact c)
{
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(c->mesh->info.comm, &rank));
  for (PetscInt f = 0; f < c->slave_faces.count; f++)
    if (c->slave_faces.face[f].rank == rank) c->slave_data[f].thinning = c->thinning[c->slave_faces.face[f].cell];
  PetscCall(ShareData(c, &c->slave_faces, c->slave_data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkShared(CofemContact c, const Surface *own, const Surface *other, FaceData *data)
{
  bool *in_other;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(c->nodes + 1, &in_other));
  for (const Face *face = other->face; face < other->face + other->count; face++)
    for (int a = 0; a < face->nodes; a++) in_other[face->local[a]] = true;
  for (PetscInt f = 0; f < own->count; f++) {
    data[f].in_both = 1;
    for (int a = 0; a < own->face[f].nodes; a++) data[f].in_both *= in_other[own->face[f].local[a]];
  }
  PetscCall(PetscFree(in_other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double RestWidth(CofemContact c, const Face *face, const FaceData *data)
{
  return face->ring ? PETSC_PI * (c->node[face->local[0]].x[0] + c->node[face->local[1]].x[0]) : data->thickness;
}

static PetscErrorCode DescribeFaces(CofemContact c, const Surface *surface, const double *thickness, FaceData **data)
{
  const int   dimension = c->mesh->info.dimension;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(c->mesh->info.comm, &rank));
  PetscCall(PetscCalloc1(surface->count, data));
  for (PetscInt f = 0; f < surface->count; f++) {
    const Face *face = &surface->face[f];
    const bool  given = thickness && dimension == 2 && !face->ring && face->rank == rank;

    (*data)[f] = (FaceData){face->size, given ? thickness[face->cell] : 1, .stiffness = 0};
  }
  PetscCall(ShareData(c, surface, *data));
  for (PetscInt f = 0; f < surface->count; f++) {
    const Face *face = &surface->face[f];

    for (int a = 0; a < face->nodes; a++)
      c->node[face->local[a]].area += RestWidth(c, face, *data + f) * pow(face->size, dimension - 1) / face->nodes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A master that lies far behind a slave node overlaps it only if the node is within some other cell. */
static PetscErrorCode PairFirst(CofemContact c)
{
  int            count = 0;
  Vector3       *x;
  CofemLocation *location;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < c->slaves; j++) c->slave[j].depth = c->extent;
  PetscCall(ContactPair(c, 0));
  PetscCall(PetscMalloc2(c->slaves, &x, c->slaves, &location));
  for (SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++) {
    const Pairing *p = &slave->pairing;

    slave->depth = p->gap < -0.5 * p->size ? -p->gap : 0;
    for (int d = 0; d < 3 && slave->depth > 0; d++)
      x[count][d] = c->node[slave->node].x[d] + 0.3 * p->size * p->axis[0][d];
    count += slave->depth > 0;
  }
  if (count) PetscCall(CofemMeshLocate(c->mesh, count, *x, location));
  for (PetscInt j = 0, k = 0; j < c->slaves; j++)
    if (c->slave[j].depth > 0 && !location[k++].found) c->slave[j].depth = 0;
  PetscCall(PetscFree2(x, location));
  if (count) PetscCall(ContactPair(c, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the master has a kink, a weighted gap can be below all true ones. Surfaces that only touch must start with no
 * force all the same. */
static PetscErrorCode Adjust(CofemContact c, const CofemContactSettings *settings)
{
  PetscFunctionBegin;
  if (settings->adjusted_nodes || settings->adjust > c->least_size)
    PetscCall(ContactPair(c, settings->adjusted_nodes ? c->extent : fmin(settings->adjust, c->extent)));
  for (SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++)
    slave->offset = fmax(0, -slave->pairing.gap - OVERSHOOT * slave->pairing.deepest);
  for (PetscInt i = 0; i < settings->adjusted_nodes; i++) {
    const PetscInt k = ContactFindNode(c, settings->adjusted_id[i]), j = k < 0 ? -1 : c->slave_of[k];

    if (j >= 0) c->slave[j].offset = -c->slave[j].pairing.gap;
  }
  for (SlaveNode *slave = c->slave; slave < c->slave + c->slaves; slave++) {
    if (slave->pairing.gap <= settings->adjust) slave->offset = -slave->pairing.gap;
    slave->gap = slave->pairing.area > 0 ? slave->pairing.gap + slave->offset : INFINITY;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(CofemContact c, const CofemContactSettings *settings)
{
  const CofemMeshInfo *mesh = &c->mesh->info;
  Bounds               box = EMPTY_BOUNDS;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    const MeshGroup *group;

    PetscCall(MeshGetGroup(c->mesh, k ? settings->master : settings->slave, &group));
    PetscCheck(group->info.dimension == mesh->dimension - 1 && !group->info.interior, mesh->comm, PETSC_ERR_USER_INPUT,
               "contact needs a group of sides on the boundary, which '%s' is not", group->info.name);
  }
  PetscCall(SurfaceCreateWhole(c->mesh, settings->slave, 0, &c->slave_faces));
  PetscCall(SurfaceCreateWhole(c->mesh, settings->master, 0, &c->master_faces));
  PetscCall(ListNodes(c));
  PetscCall(ListSlaves(c, settings));
  PetscCall(DescribeFaces(c, &c->slave_faces, settings->thickness, &c->slave_data));
  PetscCall(DescribeFaces(c, &c->master_faces, settings->thickness, &c->master_data));
  PetscCall(MarkShared(c, &c->slave_faces, &c->master_faces, c->slave_data));
  PetscCall(MarkShared(c, &c->master_faces, &c->slave_faces, c->master_data));
  PetscCall(PetscCalloc4(c->nodes, &c->u, c->nodes, &c->searched, c->nodes, &c->committed, c->nodes, &c->step));
  for (PetscInt k = 0; k < c->nodes; k++) BoundsInclude(&box, c->node[k].x, c->node[k].x);
  c->extent = c->least_size = Distance(box.low, box.high);
  for (PetscInt f = 0; f < c->slave_faces.count; f++) c->least_size = fmin(c->least_size, c->slave_data[f].size);
  PetscCall(PairFirst(c));
  PetscCall(Adjust(c, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemContactCreate(CofemMesh mesh, const CofemContactSettings *settings, CofemContact *contact)
{
  const CofemMeshInfo *info;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(mesh, &info));
  PetscCall(PetscNew(contact));
  (*contact)->mesh = mesh;
  const PetscErrorCode error = SetUp(*contact, settings);

  if (error == PETSC_ERR_USER_INPUT) PetscCall(CofemContactDestroy(contact));
  PetscCall(error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemContactDestroy(CofemContact *contact)
{
  CofemContact c = *contact;

  PetscFunctionBegin;
  if (!c) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SurfaceDestroy(&c->slave_faces));
  PetscCall(SurfaceDestroy(&c->master_faces));
  PetscCall(PetscFree3(c->slave, c->result, c->multiplier));
  PetscCall(PetscFree4(c->u, c->searched, c->committed, c->step));
  PetscCall(PetscFree(c->node));
  PetscCall(PetscFree(c->slave_of));
  PetscCall(PetscFree(c->slave_data));
  PetscCall(PetscFree(c->master_data));
  PetscCall(PetscFree(c->weight));
  PetscCall(PetscFree(c->column));
  PetscCall(PetscFree(c->spot));
  PetscCall(PetscFree(c->spot_term));
  PetscCall(PetscFree(*contact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CofemContactGetInfo(CofemContact contact, const CofemContactInfo **info)
{
  *info = &contact->info;
  return PETSC_SUCCESS;
}

/* ---- The term ---- */

/* A cell's modulus over its depth behind the face. The form's moduli have the width as a factor. */
static PetscErrorCode FindStiffness(CofemContact c, CofemForm form, const double *volume, const Surface *surface,
                                    FaceData *data)
{
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(c->mesh->info.comm, &rank));
  for (PetscInt f = 0; f < surface->count; f++) {
    const Face *face = &surface->face[f];

    if (face->rank != rank) continue;
    const double width = face->ring ? fmax(RestWidth(c, face, &data[f]), data[f].size) : data[f].thickness;

    data[f].stiffness =
        form->tangent.modulus[face->cell] / width * pow(data[f].size, form->components - 1) / volume[face->cell];
  }
  PetscCall(ShareData(c, surface, data));
  for (PetscInt f = 0; f < surface->count; f++)
    PetscCheck(data[f].stiffness > 0, c->mesh->info.comm, PETSC_ERR_USER_INPUT,
               "the cells at a contact need their stiffness before the contact is added");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsValid(const CofemContactLaw *law)
{
  const double needed = law->kind == COFEM_CONTACT_HARD          ? 1
                        : law->kind == COFEM_CONTACT_EXPONENTIAL ? fmin(law->pressure, law->clearance)
                                                                 : law->stiffness;

  if (law->tension != 0 && !(law->tension > 0 && law->reach > 0)) return false;
  return needed > 0 && law->friction >= 0 && law->stick_stiffness >= 0 && isfinite(law->friction);
}

PetscErrorCode CofemFormAddContact(CofemForm form, CofemContact c, const CofemContactLaw *law, bool large)
{
  const CofemMeshInfo *mesh = &c->mesh->info;
  double              *work;

  PetscFunctionBegin;
  PetscCheck(form->mesh == c->mesh && form->components == mesh->dimension && !form->elements, mesh->comm,
             PETSC_ERR_USER_INPUT, "a contact needs a form on its mesh, with one component per dimension");
  PetscCheck(IsValid(law), mesh->comm, PETSC_ERR_USER_INPUT,
             "a contact's stiffness, pressure, clearance and reach must be positive, and its friction and tension not "
             "negative");
  PetscCall(PetscCalloc1(PetscMax((size_t)mesh->cells, (size_t)mesh->nodes * mesh->dimension) + 1, &work));
  if (!c->has_stiffness) PetscCall(CofemMeshMeasureCells(c->mesh, work, NULL));
  PetscErrorCode error =
      c->has_stiffness ? PETSC_SUCCESS : FindStiffness(c, form, work, &c->slave_faces, c->slave_data);

  if (!error && !c->has_stiffness) error = FindStiffness(c, form, work, &c->master_faces, c->master_data);
  if (error) PetscCall(PetscFree(work));
  PetscCall(error);
  c->has_stiffness = true, c->law = *law, c->large = large, c->thinning = NULL;
  for (const FormTerm *term = form->terms; term; term = term->next)
    if (term->type == &solid_term && large) c->thinning = CofemSolidGetThinning(term->object);
  for (PetscInt k = 0; k < c->nodes; k++)
    for (int d = 0; d < mesh->dimension && c->node[k].local >= 0; d++)
      work[(size_t)c->node[k].local * mesh->dimension + d] = c->committed[k][d];
  PetscCall(PetscArraycpy(c->u, c->committed, c->nodes));
  ContactRestart(c);
  PetscCall(ContactPair(c, c->reach));
  PetscCall(
      FormAddTerm(form, (FormTerm){TERM_OBJECT, .group = COFEM_ALL_CELLS, .type = &contact_term, .object = c}, work));
  PetscCall(PetscFree(work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContactGather(CofemContact c, const double *field, Vector3 *values)
{
  const CofemMeshInfo *mesh = &c->mesh->info;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < c->nodes; k++) {
    const PetscInt i = c->node[k].local;

    for (int d = 0; d < 3; d++)
      values[k][d] =
          field && i >= 0 && i < mesh->owned_nodes && d < mesh->dimension ? field[(size_t)i * mesh->dimension + d] : 0;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, values, 3 * (int)c->nodes, MPI_DOUBLE, MPI_SUM, mesh->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FindForceOnSlave(const Pairing *p, const double traction[3], Vector3 force)
{
  for (int d = 0; d < 3; d++)
    force[d] = p->area * (traction[SHEAR] * p->axis[1][d] + traction[SHEAR + 1] * p->axis[2][d] -
                          traction[PRESSURE] * p->axis[0][d]);
}

static PetscErrorCode AddResidual(FormTerm *term, const double *u, double *residual)
{
  CofemContact c = term->object;

  PetscFunctionBegin;
  PetscCall(ContactGather(c, u, c->u));
  for (PetscInt j = 0; j < c->slaves; j++) {
    const Pairing *p = &c->slave[j].pairing;
    const Response r = ContactRespond(c, j, NULL);
    Vector3        force;

    FindForceOnSlave(p, r.traction, force);
    for (const Weight *w = c->weight + p->first; w < c->weight + p->first + p->weights; w++) {
      const PetscInt i = c->node[w->node].local;

      for (int d = 0; i >= 0 && i < c->mesh->info.owned_nodes && d < PetscMin(term->components, 3); d++)
        residual[(size_t)i * term->components + d] += w->weight * force[d];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CommitNode(CofemContact c, PetscInt j)
{
  SlaveNode        *slave = &c->slave[j];
  const Pairing    *p = &slave->pairing;
  const Response    r = ContactRespond(c, j, NULL);
  const double      compliance = c->law.stick_stiffness > 0 ? 1 / c->law.stick_stiffness : 0;
  const bool        closed = r.traction[PRESSURE] != 0;
  const bool        bears = closed && (r.traction[PRESSURE] > 0 || c->law.kind == COFEM_CONTACT_TIED);
  CofemContactNode *result = &c->result[j];
  Vector3           force, x, moment;

  if (r.status == SLIPS && bears)
    result->slip += hypot(r.slip[0] - compliance * (r.traction[SHEAR] - slave->traction[SHEAR]),
                          r.slip[1] - compliance * (r.traction[SHEAR + 1] - slave->traction[SHEAR + 1]));
  for (int k = 0; k < 3; k++) slave->traction[k] = closed ? r.traction[k] : 0;
  result->gap = slave->gap = r.gap;
  result->pressure = r.traction[PRESSURE];
  result->area = p->area;
  FindForceOnSlave(p, slave->traction, force);
  for (int d = 0; d < 3; d++) {
    result->shear[d] = slave->traction[SHEAR] * p->axis[1][d] + slave->traction[SHEAR + 1] * p->axis[2][d];
    x[d] = 0;
  }
  for (const Weight *w = c->weight + p->first; w < c->weight + p->first + p->weights; w++)
    for (int d = 0; d < 3 && c->slave_of[w->node] >= 0; d++)
      x[d] -= w->weight * (c->node[w->node].x[d] + (c->large ? c->u[w->node][d] : 0));
  Cross(x, force, moment);
  for (int d = 0; d < 3; d++) c->info.force[d] += force[d], c->info.moment[d] += moment[d];
  c->info.area += bears ? p->area : 0;
  c->info.slipping_area += bears && r.status == SLIPS ? p->area : 0;
}

static PetscErrorCode Commit(FormTerm *term, const double *u)
{
  CofemContact c = term->object;

  PetscFunctionBegin;
  PetscCall(ContactGather(c, u, c->u));
  c->info = (CofemContactInfo){c->slaves, c->result, .area = 0};
  for (PetscInt j = 0; j < c->slaves; j++) CommitNode(c, j);
  PetscCall(PetscArraycpy(c->committed, c->u, c->nodes));
  ContactRestart(c);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const TermType contact_term = {AddResidual, Commit, .assemble = ContactAssemble};
