#include "model.h"

double Now(void)
{
  (void)MPI_Barrier(PETSC_COMM_WORLD);
  return MPI_Wtime();
}

static PetscErrorCode FindGroup(CofemMesh mesh, const char *name, PetscInt *group)
{
  PetscFunctionBegin;
  for (*group = 0; *group < mesh->info.groups; ++*group)
    if (!strcmp(mesh->group[*group].info.name, name)) PetscFunctionReturn(PETSC_SUCCESS);
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "the mesh has no group '%s'", name);
}

static PetscErrorCode CreateBox(const PetscInt cells[3], CofemMesh *mesh)
{
  const double size[] = {100, 100.0 * cells[1] / cells[0], 100.0 * cells[2] / cells[0]};
  char         name[16] = "hex8";

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-element", name, sizeof name, NULL));
  for (int shape = COFEM_TET4; shape < SHAPE_COUNT; shape++)
    if (!strcmp(ShapeGet((CofemShape)shape)->name, name))
      PetscFunctionReturn(CofemMeshCreateBox(PETSC_COMM_WORLD, (CofemShape)shape, size, cells, mesh));
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "'%s' is no 3D element", name);
}

static PetscErrorCode CreateMesh(CofemMesh *mesh, PetscBool *box)
{
  char     path[PETSC_MAX_PATH_LEN] = "";
  PetscInt refinements = 0, cells[3] = {0}, sides = 3;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mesh", path, sizeof path, NULL));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-box", cells, &sides, box));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-refine", &refinements, NULL));
  PetscCheck(*box ? !path[0] && (sides == 1 || sides == 3) : path[0], PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "give one of -mesh FILE, -box N and -box N,N,N");
  if (sides == 1) cells[1] = cells[2] = cells[0];
  if (*box) PetscCall(CreateBox(cells, mesh));
  else PetscCall(CofemMeshRead(PETSC_COMM_WORLD, path, mesh));
  PetscCall(CofemMeshSetUp(*mesh, refinements));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hold(Model *model, char *names)
{
  const int n = model->components;
  PetscInt  index;

  PetscFunctionBegin;
  while (names) {
    PetscCall(FindGroup(model->mesh, strsep(&names, ","), &index));
    const CofemGroupInfo *group = &model->mesh->group[index].info;
    for (PetscInt k = 0; k < n * group->nodes; k++) model->held[n * (size_t)group->node[k / n] + k % n] = true;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Load(const CofemPoint *point, double *value, void *model)
{
  const double load[] = {-1.6, 0.8, 0};

  (void)point;
  memcpy(value, load, ((const Model *)model)->components * sizeof *value);
}

PetscErrorCode ModelCreate(Model *model)
{
  PetscBool box, heat = PETSC_FALSE;
  PetscInt  loaded = COFEM_ALL_CELLS;
  char      held[256], pulled[256];

  PetscFunctionBegin;
  PetscCall(CreateMesh(&model->mesh, &box));
  PetscCall(PetscStrncpy(held, box ? "xmin" : "bolts", sizeof held));
  PetscCall(PetscStrncpy(pulled, box ? "xmax" : "pin", sizeof pulled));
  model->poisson = 0.3;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-held", held, sizeof held, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-pulled", pulled, sizeof pulled, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-poisson", &model->poisson, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-heat", &heat, NULL));
  model->components = heat ? 1 : model->mesh->info.dimension;
  model->unknowns = model->components * (size_t)model->mesh->info.nodes;
  PetscCall(PetscCalloc2(model->unknowns, &model->held, model->unknowns, &model->load));
  PetscCall(Hold(model, held));
  if (!heat) PetscCall(FindGroup(model->mesh, pulled, &loaded));
  PetscCall(CofemLoadAdd(model->mesh, loaded, model->components, Load, model, model->load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Young's modulus varies from cell to cell by this share, in waves. The caller frees both arrays by PetscFree2. */
static PetscErrorCode FindCoefficients(const Model *model, double variation, double **lambda, double **mu)
{
  const double young = 210000, poisson = model->poisson;
  CofemMesh    mesh = model->mesh;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(mesh->info.cells, lambda, mesh->info.cells, mu));
  for (PetscInt c = 0; c < mesh->info.cells; c++) {
    const double *x = mesh->info.coordinates + 3 * (size_t)mesh->node[mesh->start[c]];

    (*mu)[c] = young * (variation ? 1 + variation * sin(0.2 * (x[0] + 2 * x[1] + 3 * x[2])) : 1) / (2 * (1 + poisson));
    (*lambda)[c] = 2 * (*mu)[c] * poisson / (1 - 2 * poisson);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCreateForm(const Model *model, CofemForm *form)
{
  double *lambda, *mu;

  PetscFunctionBegin;
  PetscCall(FindCoefficients(model, 0, &lambda, &mu));
  if (model->components == 1) PetscCall(CofemFormCreateDiffusion(model->mesh, mu, form));
  else PetscCall(CofemFormCreateElasticity(model->mesh, lambda, mu, form));
  PetscCall(PetscFree2(lambda, mu));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelChangeForm(const Model *model, CofemForm form, double *start)
{
  double *lambda, *mu;

  PetscFunctionBegin;
  PetscCall(FindCoefficients(model, 0.5, &lambda, &mu));
  *start = Now();
  PetscCall(model->components == 1 ? CofemFormSetDiffusion(form, mu) : CofemFormSetElasticity(form, lambda, mu));
  PetscCall(PetscFree2(lambda, mu));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelDestroy(Model *model)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(model->held, model->load));
  PetscCall(CofemMeshDestroy(&model->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PushStage(const char *name)
{
  PetscLogStage stage;

  PetscFunctionBegin;
  PetscCall(PetscLogStageRegister(name, &stage));
  PetscCall(PetscLogStagePush(stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteAnswer(Vec x)
{
  char        path[PETSC_MAX_PATH_LEN] = "";
  PetscViewer viewer;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-answer", path, sizeof path, NULL));
  if (!path[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(x, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
