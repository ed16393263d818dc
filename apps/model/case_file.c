/* The keys of a case file. docs/case-files.md describes them. */
#include "model/case_file.h"

#include "base/input_file.h"
#include "base/world.h"
#include "model/case_assembly.h"
#include "model/case_loads.h"
#include "model/case_materials.h"
#include "model/case_nonlinear.h"
#include "model/case_procedures.h"
#include "model/case_steps.h"
#include "wind/case.h"

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

enum { MAX_BOX_CELLS = 1000000 }; /* along one side */

typedef struct {
  Vector size, cells;
  Choice element; /* counted from COFEM_TRI3 */
} Box;

/* ---- Probes ---- */

static PetscErrorCode ReadProbes(Entry entry, void *target)
{
  Model *model = target;
  Entry *entries;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, &model->probes, &entries));
  PetscCall(PoolArray(entry.source->pool, model->probes, &model->probe));
  for (int i = 0; i < model->probes; i++) {
    model->probe[i].name = (Name){entries[i].place, entries[i].key};
    PetscCall(ReadConstantVector(entries[i], &model->probe[i].point));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- The mesh ---- */

static PetscErrorCode ReadElement(Entry entry, void *target)
{
  static const char *const names[] = {[COFEM_TRI3] = "tri3",       [COFEM_TRI6] = "tri6",
                                      [COFEM_QUAD4] = "quad4",     [COFEM_QUAD8] = "quad8",
                                      [COFEM_QUAD9] = "quad9",     [COFEM_TET4] = "tet4",
                                      [COFEM_TET10] = "tet10",     [COFEM_HEX8] = "hex8",
                                      [COFEM_HEX20] = "hex20",     [COFEM_HEX27] = "hex27",
                                      [COFEM_WEDGE6] = "wedge6",   [COFEM_WEDGE15] = "wedge15",
                                      [COFEM_WEDGE18] = "wedge18", NULL};

  return ReadChoice(entry, names + COFEM_TRI3, target);
}

static const Key box_keys[] = {
    {"box", ReadConstantVector, offsetof(Box, size), KEY_REQUIRED},
    {"cells", ReadConstantVector, offsetof(Box, cells), KEY_REQUIRED},
    {"element", ReadElement, offsetof(Box, element), KEY_REQUIRED},
    {0},
};

static PetscErrorCode ReadBox(Entry entry, Model *model)
{
  Box      box = {0};
  double   size[3], counts[3];
  PetscInt cells[3] = {1, 1, 1};

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, box_keys, &box));
  const CofemShape shape = (CofemShape)(COFEM_TRI3 + box.element.value);
  const int        dimension = shape < COFEM_TET4 ? 2 : 3;
  PetscCall(VectorCheck(&box.size, "box", dimension));
  PetscCall(VectorCheck(&box.cells, "cells", dimension));
  VectorEvaluate(&box.size, (double[3]){0}, size);
  VectorEvaluate(&box.cells, (double[3]){0}, counts);
  for (int d = 0; d < dimension; d++) {
    REQUIRE(size[d] > 0, box.size.place, "the sides of the box must be positive, not %g", size[d]);
    REQUIRE(counts[d] >= 1 && counts[d] <= MAX_BOX_CELLS && counts[d] == floor(counts[d]), box.cells.place,
            "cells must be whole numbers from 1 to %d, not %g", MAX_BOX_CELLS, counts[d]);
    cells[d] = (PetscInt)counts[d];
  }
  PetscCall(CofemMeshCreateBox(PETSC_COMM_WORLD, shape, size, cells, &model->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadMeshFile(Entry entry, Model *model)
{
  Name file = {.text = ""};

  PetscFunctionBegin;
  PetscCall(ReadName(entry, &file));
  PetscCall(InputFilePath(entry.source->pool, model->path, file.text, &model->mesh_path));
  const int error = WorldRank() == 0 && access(model->mesh_path, R_OK) != 0 ? errno : 0;
  PetscCall(RefuseIfAny(error, entry.place, "cannot read the mesh %s: %s", model->mesh_path, strerror(error)));
  PetscCall(CofemMeshRead(PETSC_COMM_WORLD, model->mesh_path, &model->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadMesh(Entry entry, void *target)
{
  return entry.node->type == YAML_MAPPING_NODE ? ReadBox(entry, target) : ReadMeshFile(entry, target);
}

/* ---- The top level ---- */

static PetscErrorCode ReadFormulation(Entry entry, void *target)
{
  static const char *const names[] = {[FORMULATION_DISPLACEMENT] = "displacement", [FORMULATION_MIXED] = "mixed", NULL};

  return ReadChoice(entry, names, target);
}

static PetscErrorCode ReadPlane(Entry entry, void *target)
{
  static const char *const names[] = {
      [PLANE_STRAIN] = "strain", [PLANE_STRESS] = "stress", [PLANE_AXISYMMETRIC] = "axisymmetric", NULL};

  return ReadChoice(entry, names, target);
}

/* The steps come before the materials, as they tell what those need; the mesh comes last, as it can take long. */
static const Key case_keys[] = {
    {"physics", ReadPhysics, offsetof(Model, physics), KEY_OPTIONAL},
    {"formulation", ReadFormulation, offsetof(Model, formulation), KEY_OPTIONAL},
    {"plane", ReadPlane, offsetof(Model, plane), KEY_OPTIONAL},
    {"thickness", ReadNumber, offsetof(Model, thickness), KEY_OPTIONAL},
    {"reference_temperature", ReadNumber, offsetof(Model, reference_temperature), KEY_OPTIONAL},
    {"absolute_zero", ReadNumber, offsetof(Model, absolute_zero), KEY_OPTIONAL},
    {"stefan_boltzmann", ReadNumber, offsetof(Model, stefan_boltzmann), KEY_OPTIONAL},
    {"probes", ReadProbes, 0, KEY_OPTIONAL},
    {"steps", ReadNothing, 0, KEY_OPTIONAL},
    LOADING_KEYS,
    PROCEDURE_KEYS,
    ASSEMBLY_KEYS,
    {"large_strain", ReadNothing, 0, KEY_OPTIONAL},
    {"contacts", ReadNothing, 0, KEY_OPTIONAL},
    {"loads", ReadNothing, 0, KEY_OPTIONAL},
    {"combinations", ReadNothing, 0, KEY_OPTIONAL},
    {"materials", ReadNothing, 0, KEY_REQUIRED},
    {"mesh", ReadNothing, 0, KEY_REQUIRED},
    {0},
};

PetscErrorCode CaseFileRead(Pool *pool, const char *path, Model *model)
{
  Source      source = {.pool = pool, .formulas = &model->formulas};
  const char *slash = strrchr(path, '/');

  PetscFunctionBegin;
  model->path = path;
  PetscCall(DocumentLoad(pool, path, &source.document));
  const Entry root = {&source, {path, 0}, slash ? slash + 1 : path, yaml_document_get_root_node(source.document)};
  PetscCall(ReadKey(root, case_keys[0], model));
  if (model->physics.value == PHYSICS_WIND) PetscFunctionReturn(WindCaseRead(root, model));
  PetscCall(ReadKeys(root, case_keys, model));
  PetscCall(ReadSteps(root, model));
  PetscCall(ReadKey(root, (Key){"materials", ReadMaterials, 0, KEY_REQUIRED}, model));
  PetscCall(StepsAddSources(pool, model));
  PetscCall(ReadKey(root, (Key){"mesh", ReadMesh, 0, KEY_REQUIRED}, model));
  PetscCall(ReadAssembly(root, model));
  PetscCall(ReadNonlinear(root, model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
