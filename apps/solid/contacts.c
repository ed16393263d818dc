/* The model's contact pairs in a solid's form, and their results. */
#include "solid/nonlinear.h"

PetscErrorCode ContactsAdd(const Problem *problem, CofemForm form)
{
  const Step *step = problem->step;

  PetscFunctionBegin;
  for (int c = 0; c < problem->model->assembly.contacts; c++) {
    const PlacedContact *placed = &problem->domain->joints->contact[c];

    PetscCall(CofemFormAddContact(form, placed->handle,
                                  step->contact_laws ? &step->contact_laws[c] : &placed->pair->law, step->large));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { GAP, SLIP, PRESSURE = 3, SHEAR, IN_FILE = 6 };

/* A node with no master in sight gets the pair's widest gap. One that is in several pairs shows the nearest. */
static void AddNodes(const CofemContactInfo *info, bool *seen, double (*value)[IN_FILE])
{
  const CofemContactNode *const end = info->node + info->nodes;
  double                        widest = 0;

  for (const CofemContactNode *node = info->node; node < end; node++)
    widest = isfinite(node->gap) ? fmax(widest, node->gap) : widest;
  for (const CofemContactNode *node = info->node; node < end; node++) {
    if (node->local < 0) continue;
    double      *own = value[node->local];
    const double gap = fmin(node->gap, widest);

    if (!seen[node->local] || (isfinite(node->gap) && gap < own[GAP])) own[GAP] = gap;
    seen[node->local] |= isfinite(node->gap);
    own[SLIP] += node->slip;
    own[PRESSURE] += node->pressure;
    own[SHEAR] += sqrt(Dot(node->shear, node->shear));
  }
}

static ContactForce ForceOf(const Domain *domain, const char *name, const CofemContactInfo *info)
{
  ContactForce total = {name, .area = info->area, .slipping_area = info->slipping_area, .least_gap = INFINITY};

  for (int d = 0; d < 3; d++) {
    total.force[d] = domain->ring && d != 1 ? 0 : info->force[d];
    total.force[3 + d] = domain->ring ? 0 : info->moment[d];
  }
  for (const CofemContactNode *node = info->node; node < info->node + info->nodes; node++) {
    total.largest_pressure = fmax(total.largest_pressure, node->pressure);
    total.largest_slip = fmax(total.largest_slip, node->slip);
    total.least_gap = fmin(total.least_gap, node->gap);
    total.normal_force += node->area * node->pressure;
  }
  return total;
}

PetscErrorCode ContactsAddResults(const Problem *problem)
{
  static const struct {
    const char *name;
    int         column;
    unsigned    report;
  } fields[] = {{"contact_pressure", PRESSURE, REPORT_PEAK | REPORT_PEAK_POINT},
                {"contact_gap", GAP, 0},
                {"contact_slip", SLIP, 0}};
  const Assembly *assembly = &problem->model->assembly;
  Result         *result = problem->result;
  double(*value)[IN_FILE], *field;
  bool *seen;

  PetscFunctionBegin;
  if (!assembly->contacts) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(problem->pool, problem->mesh->nodes + 1, &value));
  PetscCall(PoolArray(problem->pool, problem->mesh->nodes + 1, &seen));
  PetscCall(PoolArray(problem->pool, result->contacts = assembly->contacts, &result->contact));
  for (int c = 0; c < assembly->contacts; c++) {
    const CofemContactInfo *info;

    PetscCall(CofemContactGetInfo(problem->domain->joints->contact[c].handle, &info));
    AddNodes(info, seen, value);
    result->contact[c] = ForceOf(problem->domain, assembly->contact[c].name.text, info);
  }
  result->quantities.nodal[QUANTITY_CONTACT] = *value;
  for (size_t f = 0; f < PETSC_STATIC_ARRAY_LENGTH(fields); f++) {
    PetscCall(ProblemNewField(problem, 1, &field));
    for (PetscInt node = 0; node < problem->mesh->nodes; node++) field[node] = value[node][fields[f].column];
    ResultAddField(result, fields[f].name, 1, field, fields[f].report);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
