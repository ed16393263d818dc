/* Ties a model's names to the groups of its mesh, which must be set up. Unknown and empty groups are refused. */
#ifndef APPS_GROUPS_H
#define APPS_GROUPS_H

#include "model/model.h"

typedef struct {
  PetscInt              index;
  const CofemGroupInfo *info;
} Group;

/* "points", "curves", "surfaces" and "volumes" */
extern const char *const dimension_names[4];

/* A support or load that names no group gets COFEM_ALL_CELLS, without `info`. */
typedef struct {
  Group *of_support, *of_load; /* [step->supports], [step->loads] */
} StepGroups;

/* [model->steps] */
PetscErrorCode GroupsOfSteps(Pool *pool, const Model *model, StepGroups **groups);
/* [model->materials] */
PetscErrorCode GroupsOfMaterials(Pool *pool, const Model *model, Group **groups);
typedef enum { ANY_GROUP, FACES, OUTER_FACES } GroupNeed;

/* A list of sides becomes a new group. */
PetscErrorCode GroupOfSurface(Pool *pool, const Model *model, const Surface *surface, GroupNeed need, Group *group);
/* Refuses a case file's point or bolt that is named like a group, since `boundaries` could mean either. */
PetscErrorCode GroupsCheckOwnNames(Pool *pool, const Model *model);
/* For each local cell, the index of its material. Cells with none or two are refused. */
PetscErrorCode MaterialsOfCells(Pool *pool, const Model *model, const Group *groups, int **material);

#endif
