/* The models that the benchmarks solve: steel, clamped on some groups of a mesh and pulled on another, or a body that
 * is heated throughout and cold on those groups. */
#ifndef COFEM_BENCHMARK_MODEL_H
#define COFEM_BENCHMARK_MODEL_H

#include "fem/form.h"

#define MODEL_HELP                                                                                                     \
  "  -mesh FILE | -box N[,N,N] [-element hex8]   the mesh, or so many cubes; -refine N refines it\n"                   \
  "  -held GROUP,... -pulled GROUP               by default bolts and pin, or a box's xmin and xmax\n"                 \
  "  -poisson 0.3 | -heat                        the solid's Poisson ratio, or conduction in its place\n"

typedef struct {
  CofemMesh mesh;
  int       components; /* 1 for heat */
  double    poisson;
  size_t    unknowns; /* local, with copies */
  bool     *held;
  double   *load;
} Model;

/* From the options of MODEL_HELP. */
PetscErrorCode ModelCreate(Model *model);
PetscErrorCode ModelCreateForm(const Model *model, CofemForm *form);
/* Gives that form a modulus that varies by a factor of 3. `start` becomes the time at which the library gets it. */
PetscErrorCode ModelChangeForm(const Model *model, CofemForm form, double *start);
PetscErrorCode ModelDestroy(Model *model);

/* Wall seconds, once all ranks have arrived. */
double Now(void);
/* The stages of -log_view have the names of those in PETSc's ex56. */
PetscErrorCode PushStage(const char *name);
/* To the file of -answer, if that is given. */
PetscErrorCode WriteAnswer(Vec x);

#endif
