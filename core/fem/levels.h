/* The multigrid levels that meshes give: the parents of a refined mesh, then linear elements for quadratic ones. */
#ifndef COFEM_LEVELS_H
#define COFEM_LEVELS_H

#include "fem/constraints.h"
#include "fem/form.h"
#include "solver/levels/hierarchy.h"

/* Assembles the system's operator T' K T as a new matrix. Rows of the substitution T with more than `longest` terms are
 * cut, as by SubstitutionCreate. */
PetscErrorCode FormAssembleSystem(CofemForm form, const Constraints *c, PetscInt longest, BlockMatrix **matrix);
/* Creates the levels down to the linear elements on the coarsest mesh, or to their halving, and the near null space
 * there. They end earlier at a level with at most `coarse_size` unknowns. The engine, which may be NULL, goes to
 * LevelChooseEngine. */
PetscErrorCode FormCreateLevels(CofemForm form, const Constraints *c, Engine *engine, PetscInt coarse_size,
                                Level **finest, Modes *modes);
/* Gives the levels from FormCreateLevels the form's new values, after HierarchyShed. The form's `layout` must not have
 * changed. */
PetscErrorCode FormRefreshLevels(CofemForm form, const Constraints *c, PetscInt coarse_size, Level *finest);
/* Adds the levels that the mesh gives below an assembled level. The constraints must not couple unknowns. */
PetscErrorCode LevelAddMeshLevels(Level *level, const Constraints *c, PetscInt coarse_size);

#endif
