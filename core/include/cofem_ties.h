/* Joins surfaces whose meshes do not match. The rules for errors are as in cofem.h. */
#ifndef COFEM_TIES_H
#define COFEM_TIES_H

#include <cofem.h>

typedef struct CofemTieData *CofemTie;

typedef struct {
  PetscInt master, slave; /* groups of sides */
  /* If there are any, these nodes take the place of the slave's group. All ranks give the same ones. */
  PetscInt       nodes;
  const int64_t *node_id;
  double         tolerance; /* the widest gap; 0 for a tenth of the size of the master's face */
} CofemTieSettings;

typedef struct {
  int64_t id;
  double  weight;
} CofemTieTerm;

/* A slave node. Its value is the sum of its terms' weights times their nodes' values. If it lies off the master, a
 * displacement also gains lever[k] times that of node lever_id[k], so that a rigid rotation causes no stress. */
typedef struct {
  int64_t             id;
  double              x[3];
  bool                shared; /* it is a node of the master too */
  PetscInt            terms;  /* 0 if no master is in reach */
  const CofemTieTerm *term;
  int                 levers;
  int64_t             lever_id[4];
  double              lever[4][3][3];
  double              normal[3], size; /* the master's face points outwards; the root of its area, or its length */
  double              area; /* the integral of its shape function over the tied faces, in a ring times the radius */
} CofemTieNode;

typedef struct {
  CofemShape shape;
  PetscInt   node[9]; /* indices into the slave nodes */
} CofemTieFace;

/* The same on all ranks. */
typedef struct {
  PetscInt            nodes, faces;
  const CofemTieNode *node; /* by ascending id */
  const CofemTieFace *face; /* of the slave, as far as they are tied whole */
} CofemTieInfo;

/* Finds how the slave follows the master. Each rank searches for its own nodes. Where a slave's face lies on the
 * master, this is the mortar method with a dual basis: the values are a projection that passes a uniform traction on
 * exactly. Any other node takes the value at the master's nearest point. */
COFEM_API PetscErrorCode CofemTieCreate(CofemMesh mesh, const CofemTieSettings *settings, CofemTie *tie);
/* Local. The result lives as long as the tie. */
COFEM_API PetscErrorCode CofemTieGetInfo(CofemTie tie, const CofemTieInfo **info);
COFEM_API PetscErrorCode CofemTieDestroy(CofemTie *tie);

#endif
