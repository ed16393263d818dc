/* A mesh after CofemMeshSetUp: one rank's cells, plus one layer of ghost cells around the nodes that it owns. */
#ifndef COFEM_MESH_H
#define COFEM_MESH_H

#include "mesh/bounds_tree.h"
#include "mesh/fault.h"
#include "mesh/shape.h"

#include <petscsf.h>

typedef struct {
  double xi[3], weight;
} QuadraturePoint;

/* A group's elements are parts of local cells. Each is attached to one cell, the same on every rank that holds that
 * cell, so an element that touches an owned node is listed here exactly once. */
typedef struct {
  CofemGroupInfo info;
  PetscInt       members;
  PetscInt      *cell;   /* [members] ascending */
  uint32_t      *mask;   /* [members] the cell's nodes that make up the element, for ShapeFindPart */
  PetscInt      *listed; /* [members] indices into the list given to CofemMeshAddSides, or NULL */
  /* In a group of CofemMeshSubdivide, else NULL. A member has up to QUADRATURE_MAX_POINTS points, so an element with
   * more is listed several times. One without points takes the rule of degree 5. */
  size_t          *first_point; /* [members + 1] into point */
  QuadraturePoint *point;
} MeshGroup;

/* How a refined mesh lies in its parent. A rank's owned cells are the children of its owned cells there. */
typedef struct {
  CofemMesh mesh;   /* NULL for a mesh that was not refined */
  PetscInt *cell;   /* [owned_cells] each cell's parent, an owned cell of `mesh` */
  PetscInt *start;  /* [owned_nodes + 1] into node and weight */
  PetscInt *node;   /* local nodes of `mesh` */
  double   *weight; /* their shape functions at the owned node, without zeros */
} MeshParent;

/* How a mesh of CofemMeshSplit relates to the whole one. A split mesh has the same cells in the same order, and no
 * groups. */
typedef struct {
  CofemMesh whole;      /* NULL for a mesh that is not split */
  int      *of_cell;    /* [cells] each cell's region */
  PetscInt *whole_node; /* [nodes] local nodes of `whole` */
} MeshRegions;

/* The ways in which a cell's integration departs from the full rule. */
enum {
  INTEGRATION_REDUCED = 1, /* the application has asked for QuadratureReduced */
  INTEGRATION_FOLDED = 2,  /* the Jacobian is not positive at a point of the full rule, so the reduced one serves */
  INTEGRATION_MEAN_DILATATION = 4,      /* see fem/assumed_strain.h */
  INTEGRATION_AXISYMMETRIC = 8,         /* the cell is the section of a ring about y */
  INTEGRATION_CURVED_AXISYMMETRIC = 16, /* with a curved edge, so the reduced rule would fail the patch test */
  INTEGRATION_CORRECTED = 32,           /* folded, with its rule corrected as in fem/consistency.h */
  INTEGRATION_MEAN_STRAIN = 64,
  INTEGRATION_INCOMPATIBLE = 128,
  INTEGRATION_ASSUMED_STRAIN = INTEGRATION_MEAN_DILATATION | INTEGRATION_MEAN_STRAIN | INTEGRATION_INCOMPATIBLE
};

/* Owned cells follow a space-filling curve, and owned nodes the order in which those cells first touch them. A node
 * belongs to one of the ranks that own its cells; the nodes that just two ranks share all belong to the same one.
 * Ghosts are sorted by owner, and keep the owner's order. Every node is in a cell, all cells are linear or all are
 * quadratic, and their Jacobians are positive at the points of the stiffness rule. */
struct CofemMeshData {
  CofemMeshInfo info;
  uint8_t      *shape;       /* [cells] CofemShape */
  PetscInt     *start;       /* [cells + 1] into node */
  PetscInt     *node;        /* local nodes of each cell */
  PetscInt     *global;      /* [nodes] numbers from 0; a rank's owned nodes are one ascending run, by rank */
  PetscSF       node_ghosts; /* roots are owned nodes; leaf k is node owned_nodes + k */
  PetscSF       cell_ghosts; /* the same for cells */
  MeshGroup    *group;       /* [groups - added_groups] */
  PetscInt      added_groups;
  MeshGroup   **added;       /* [added_groups] those of CofemMeshAddSides and CofemMeshSubdivide, which come last */
  uint8_t      *integration; /* [cells] INTEGRATION_ bits; NULL if no local cell has any */
  struct {
    CofemPointFunction *f;
    void               *context;
  } condensing; /* the law for incompatible modes */
  MeshParent  parent;
  MeshRegions regions;
  BoundsTree  bounds; /* of the owned cells; empty until a point is looked for */
  double *wall_gap; /* [nodes] how far a round wall may lie from the faces at a node; NULL until a point is found to be
                       outside */
  char             *source; /* the file's name for messages, or NULL */
  struct MeshInput *input;  /* what CofemMeshSetUp starts from; NULL afterwards */
};

#define INVERTED_IN_PLACES "is so curved that it is inverted in places; mesh finer there"

/* As CofemMeshRead, CofemMeshCreateBox and CofemMeshCreate. `source` is a file's name for messages, or NULL. */
PetscErrorCode MeshRead(MPI_Comm comm, const char *path, CofemMesh *mesh);
PetscErrorCode MeshCreateBox(MPI_Comm comm, CofemShape shape, const double size[], const PetscInt cells[],
                             CofemMesh *mesh);
PetscErrorCode MeshCreateFromArrays(MPI_Comm comm, const char *source, const CofemMeshArrays *arrays, CofemMesh *mesh);
/* As CofemMeshSetUp. `share` has each rank's fraction of the cells, or is NULL for equal ones. */
PetscErrorCode MeshSetUp(CofemMesh mesh, const double *share, PetscInt refinements);

/* Local. Refuses an index that is out of range. */
PetscErrorCode MeshGetGroup(CofemMesh mesh, PetscInt index, const MeshGroup **group);

/* In limits.c. Refuses more unknowns on all ranks than PETSc can number. */
void MeshCheckUnknowns(double nodes, int components, Fault *fault);

/* In aspect_ratio.c. The geometric mean, over a sample of the cells, of the condition number at the first corner. It is
 * 1 for cubes, about 1.5 for good tetrahedra, and half the ratio of the sides for flat cells. */
PetscErrorCode MeshFindAspectRatio(CofemMesh mesh, double *aspect_ratio);
/* In aspect_ratio.c. It is collective, so that ranks without cells learn the order too. */
PetscErrorCode MeshIsQuadratic(CofemMesh mesh, bool *quadratic);

/* In jacobian.c. Gives the local nodes these coordinates, unless that would invert or fold a cell on any rank. */
PetscErrorCode MeshMoveNodes(CofemMesh mesh, const double *coordinates);

/* In regions.c. Refuses a split mesh. */
PetscErrorCode MeshCheckWhole(CofemMesh mesh);

static inline CofemMesh MeshWhole(CofemMesh mesh)
{
  return mesh->regions.whole ? mesh->regions.whole : mesh;
}

/* In integration.c. Marks and counts the folded cells. */
PetscErrorCode MeshMarkFolded(CofemMesh mesh);
/* In integration.c, and local. Corrects the rules of folded cells from now on, so that they pass the patch test. */
PetscErrorCode MeshCorrectFolded(CofemMesh mesh);
/* In integration.c. Whether a cell on any rank has one of these INTEGRATION_ bits. */
PetscErrorCode MeshHasIntegration(CofemMesh mesh, int bits, bool *any);

static inline int MeshIntegration(CofemMesh mesh, PetscInt cell)
{
  return mesh->integration ? mesh->integration[cell] : 0;
}

/* Whether a cell's forms and loads take QuadratureReduced. */
static inline bool MeshIsReduced(CofemMesh mesh, PetscInt cell)
{
  const int bits = MeshIntegration(mesh, cell);

  return bits & INTEGRATION_FOLDED || (bits & INTEGRATION_REDUCED && !(bits & INTEGRATION_CURVED_AXISYMMETRIC));
}

/* Whether a cell takes the full rule with a projected dilatation in place of the reduced rule that was asked for. */
static inline bool MeshProjectsDilatation(CofemMesh mesh, PetscInt cell)
{
  return MeshIntegration(mesh, cell) & INTEGRATION_REDUCED && !MeshIsReduced(mesh, cell);
}

/* Lists those of a cell's nodes whose bits are set, and returns their number. */
static inline int NodesOfMask(const PetscInt *cell_node, uint32_t mask, PetscInt *node)
{
  int count = 0;

  for (; mask; mask &= mask - 1) node[count++] = cell_node[__builtin_ctz(mask)];
  return count;
}

/* Overwrites the ghosts in an array of `bytes` per local node, or per local cell, with their owners' values. */
PetscErrorCode MeshUpdateNodes(CofemMesh mesh, size_t bytes, void *values);
PetscErrorCode MeshUpdateCells(CofemMesh mesh, size_t bytes, void *values);

#endif
