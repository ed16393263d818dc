/* cofem: parallel finite elements with a GPU co-processor. Call PetscInitialize first.
 *
 * Functions are collective over the mesh's communicator unless marked local. Four error codes are always raised
 * on all ranks at once, so a program may carry on or finalize after them: PETSC_ERR_USER_INPUT (the model or an
 * option is at fault), PETSC_ERR_NOT_CONVERGED, PETSC_ERR_FILE_WRITE and PETSC_ERR_GPU (a device has failed, and its
 * solver can only be destroyed). To carry on, push an error handler that returns, such as PetscReturnErrorHandler:
 * PETSc's default one may end all ranks but the first. */
#ifndef COFEM_H
#define COFEM_H

#include <cofem_compat.h>
#include <petscksp.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define COFEM_API extern "C" __attribute__((visibility("default")))
#else
#define COFEM_API extern __attribute__((visibility("default")))
#endif

/* If any rank's message is not empty, raises `code` on all ranks with the lowest such rank's message. */
COFEM_API PetscErrorCode CofemErrorShare(MPI_Comm comm, PetscErrorCode code, const char *message);

/* ---- Meshes ---- */

/* Nodes are in VTK's order, except that a wedge's first triangle turns anticlockwise seen from its second, as in
 * Gmsh and Abaqus. Corners come first. */
typedef enum {
  COFEM_POINT,
  COFEM_LINE2,
  COFEM_LINE3,
  COFEM_TRI3,
  COFEM_TRI6,
  COFEM_QUAD4,
  COFEM_QUAD8,
  COFEM_QUAD9,
  COFEM_TET4,
  COFEM_TET10,
  COFEM_HEX8,
  COFEM_HEX20,
  COFEM_HEX27,
  COFEM_WEDGE6,
  COFEM_WEDGE15,
  COFEM_WEDGE18
} CofemShape;

typedef struct {
  int        dimension, nodes, corners;
  CofemShape linear;            /* the shape of the corners alone */
  const double (*reference)[3]; /* [nodes] as `xi` in CofemPoint */
} CofemShapeInfo;

/* These two are local, and need no PETSc. The second gives the shape functions and their gradients; either may be NULL.
 */
COFEM_API CofemShapeInfo CofemShapeGetInfo(CofemShape shape);
COFEM_API void           CofemShapeEvaluate(CofemShape shape, const double xi[3], double *value, double (*gradient)[3]);

typedef struct {
  const char     *name;
  PetscInt        count;
  const PetscInt *element; /* [count] indices of elements, all of one dimension */
} CofemGroupArrays;

/* The elements of the highest dimension are the cells. The others only make up groups, and each must be a face,
 * edge or node of a cell in the same arrays. */
typedef struct {
  PetscInt                nodes;
  const double           *coordinates; /* [3 * nodes]; a 2D mesh has one z throughout */
  const int64_t          *node_id;     /* [nodes], or NULL for 1, 2, ... in a mesh that is not distributed */
  PetscInt                elements;
  const CofemShape       *shape;        /* [elements] */
  const PetscInt         *connectivity; /* each element's nodes in turn, as indices into the arrays above */
  const int64_t          *element_id;   /* [elements] for messages, or NULL for 1, 2, ... */
  PetscInt                groups;
  const CofemGroupArrays *group;
  /* False: rank 0 gives the whole mesh, which is then partitioned. True: each rank gives and keeps its own cells,
   * lists the same groups in the same order, and nodes with equal ids are one node. */
  bool distributed;
} CofemMeshArrays;

typedef struct CofemMeshData *CofemMesh;

/* One rank's part of a mesh. It holds every cell that touches a node that it owns, so sums over cells are complete
 * at owned nodes without communication. A field is an array of `nodes` times its components, node by node. */
typedef struct {
  MPI_Comm       comm;
  int            dimension;          /* 2 or 3 */
  PetscInt       nodes, owned_nodes; /* owned nodes come first; the others are ghosts of other ranks' nodes */
  PetscInt       cells, owned_cells; /* owned cells come first; the others are ghosts */
  int64_t        global_nodes, global_cells;
  const double  *coordinates; /* [3 * nodes] */
  const int64_t *node_id;     /* [nodes] as given; nodes from refinement get ids above all given ones */
  const int64_t *cell_id;     /* [cells] as given; children keep their parent's */
  PetscInt       groups;
  /* The number of quadratic cells, on all ranks, that are inverted at a point of their full quadrature rule, and so
   * take the reduced rule of CofemMeshReduceIntegration. If there are any, `folded_id` is the lowest of their ids. */
  int64_t folded_cells, folded_id;
} CofemMeshInfo;

typedef struct {
  const char     *name;      /* the group's number where it has no name */
  int             dimension; /* the dimension of its elements; -1 if it is empty on all ranks */
  bool            interior;  /* on any rank, one of its faces lies between two cells, and has no outward normal */
  PetscInt        cells;
  const PetscInt *cell; /* [cells] local cells in the group; none unless it has the mesh's dimension */
  PetscInt        nodes;
  const PetscInt *node; /* [nodes] local nodes in the group, ghosts included, ascending */
} CofemGroupInfo;

/* Reads a Gmsh file of version 2.2 or 4.1, ASCII or binary. Only rank 0 opens the file. */
COFEM_API PetscErrorCode CofemMeshRead(MPI_Comm comm, const char *path, CofemMesh *mesh);
COFEM_API PetscErrorCode CofemMeshCreate(MPI_Comm comm, const CofemMeshArrays *arrays, CofemMesh *mesh);
/* A box from the origin to `size`, with the groups body and xmin to zmax. Each rank generates its own part. A 2D
 * shape uses the first two entries. */
COFEM_API PetscErrorCode CofemMeshCreateBox(MPI_Comm comm, CofemShape shape, const double size[],
                                            const PetscInt cells[], CofemMesh *mesh);
/* Refuses at once a mesh that would have too many unknowns after `refinements` refinements. A node has `components`
 * unknowns, or with PETSC_DETERMINE one per dimension. Without this call before the set-up, the error comes only when a
 * form is created. */
COFEM_API PetscErrorCode CofemMeshCheckUnknowns(CofemMesh mesh, PetscInt refinements, int components);
/* Partitions and distributes the mesh, then halves its cells `refinements` times. Call once, before any use. Ranks
 * get shares by -cofem_weights, or else by their measured speeds if their devices differ. */
COFEM_API PetscErrorCode CofemMeshSetUp(CofemMesh mesh, PetscInt refinements);
COFEM_API PetscErrorCode CofemMeshDestroy(CofemMesh *mesh);
/* Local. It is known before the set-up. */
COFEM_API PetscErrorCode CofemMeshGetDimension(CofemMesh mesh, int *dimension);
/* Local. The results live as long as the mesh. Groups have the same indices on all ranks. */
COFEM_API PetscErrorCode CofemMeshGetInfo(CofemMesh mesh, const CofemMeshInfo **info);
COFEM_API PetscErrorCode CofemMeshGetGroup(CofemMesh mesh, PetscInt group, const CofemGroupInfo **info);
/* Local. A local cell's shape, its number of nodes, and their local indices. Any of the results may be NULL. */
COFEM_API PetscErrorCode CofemMeshGetCell(CofemMesh mesh, PetscInt cell, CofemShape *shape, int *nodes,
                                          const PetscInt **node);
/* Local. Fills in volume[cells], which in 2D is the area, and the centroids centre[3 * cells]. Either may be NULL. */
COFEM_API PetscErrorCode CofemMeshMeasureCells(CofemMesh mesh, double *volume, double *centre);

/* A face of a 3D cell or an edge of a 2D one, by ids. The corners are in any order, and unused ones repeat one. */
typedef struct {
  int64_t cell, corner[4];
} CofemSide;

/* Adds a group of sides to a mesh that is set up and not refined. All ranks give the same list. A side may be listed
 * more than once, and its normal points out of the cell that is named, so the group is never `interior`. */
COFEM_API PetscErrorCode CofemMeshAddSides(CofemMesh mesh, PetscInt count, const CofemSide sides[], PetscInt *group);
/* Adds to a mesh that is set up the group of the sides on its boundary that are in no group yet. It may be empty. */
COFEM_API PetscErrorCode CofemMeshAddUngroupedBoundary(CofemMesh mesh, PetscInt *group);
/* From now on forms, loads and recovery use the points of CalculiX in a group's cells, or in COFEM_ALL_CELLS: 2 per
 * direction in a quad8 or hex20, 1 in a tri3 or tet4, 3 in a tri6, 4 in a tet10 even if it is curved, 2 in a wedge6
 * and 9 in a wedge15. The sides of the linear ones get 1, unless they are quadrilaterals but no parallelograms; those
 * of the quadratic ones 2 per direction, or 3 on a triangle. Other shapes stay as they are. Call it before making a
 * form. */
COFEM_API PetscErrorCode CofemMeshReduceIntegration(CofemMesh mesh, PetscInt group);
/* Keeps a group's hex8 and quad4 cells from locking when they are nearly incompressible. From now on forms, fluxes and
 * recovery see a field with one component per dimension through a gradient whose diagonal is shifted, so that the
 * dilatation is its mean over the cell: the B-bar method. Such forms are assembled. Call it before making a form. */
COFEM_API PetscErrorCode CofemMeshAverageDilatation(CofemMesh mesh, PetscInt group);
/* Likewise, but all of the gradient is the cell's mean, as in a C3D8R. Forms and integrals also see a fifth of the rest
 * of its deviator, which resists hourglass modes. Recovery does not. */
COFEM_API PetscErrorCode CofemMeshAverageStrain(CofemMesh mesh, PetscInt group);
/* Declares a group's cells to be sections of a ring about the y axis, for CofemMeshReduceIntegration and
 * CofemMeshAverageDilatation. The program's integrands must have the radius x as a factor. A curved cell then keeps its
 * full rule in forms and loads, as the patch test needs. So that it locks no more than a reduced cell, its dilatation
 * is projected onto its corners' shape functions. The dilatation includes the hoop strain u_x / x, and its mean is over
 * the ring. */
COFEM_API PetscErrorCode CofemMeshSetAxisymmetric(CofemMesh mesh, PetscInt group);

/* ---- Fields and loads ---- */

/* The halo exchange: gives a field's ghost nodes the values that their owners have. */
COFEM_API PetscErrorCode CofemFieldUpdateGhosts(CofemMesh mesh, int components, double *field);
/* The halo exchange of a cell field, which is an array of `cells` times its components, cell by cell. */
COFEM_API PetscErrorCode CofemCellFieldUpdateGhosts(CofemMesh mesh, int components, double *field);

typedef struct {
  PetscInt      cell;
  double        x[3];
  double        normal[3]; /* outward and of unit length on a face, else zero */
  const double *gradient;  /* where a field is given: [3 * c + d] is component c's derivative along d */
  /* The cell, side or other element in which the point lies, for interpolating fields: */
  PetscInt        member; /* the side's index in the list given to CofemMeshAddSides; -1 in other integrals */
  CofemShape      shape;
  int             nodes;
  const PetscInt *node;    /* [nodes] the element's local nodes */
  const double   *weight;  /* [nodes] their shape functions at the point */
  const double   *xi;      /* [3] reference coordinates: from 0 to 1, and on a simplex from corner 0 to corner k + 1 */
  double          measure; /* the length, area or volume that the point stands for in an integral */
} CofemPoint;

typedef void CofemPointFunction(const CofemPoint *point, double *value, void *context);

#define COFEM_ALL_CELLS (-1)

/* As CofemMeshAverageDilatation, but the gradient gains that of a parabola along each direction, as in a C3D8I, so that
 * the cell can bend. Those modes are condensed with the matrix that `f` gives, as for CofemFormAdd, at a cell's first
 * point. Its scale does not matter. The mesh keeps the last `f` and context for all such cells. */
COFEM_API PetscErrorCode CofemMeshAddIncompatibleModes(CofemMesh mesh, PetscInt group, CofemPointFunction *f,
                                                       void *context);

/* Adds the integral of f . v over a group, or over COFEM_ALL_CELLS, to the owned nodes of `load`. Over a group of
 * points, the integral is the sum. Local. */
COFEM_API PetscErrorCode CofemLoadAdd(CofemMesh mesh, PetscInt group, int components, CofemPointFunction *f,
                                      void *context, double *load);

#define COFEM_HULL_POINTS 27

/* Gives the ends of an interval that has all of a function's values in the convex hull of the points x[3 * points], of
 * which there are at most COFEM_HULL_POINTS, near the given cell. For one point, both ends are the value. Returns true
 * if the function may have a jump or a kink in the hull. Bounds over the box around the points will do, but are slower
 * to work with than tight ones. Ends that are NaN leave narrow features to be found by chance. */
typedef bool CofemRangeFunction(PetscInt cell, int points, const double *x, double range[2], void *context);

/* Adaptive quadrature for a function that may vary faster than the mesh. Those elements of a group, or of
 * COFEM_ALL_CELLS, that need it get points of their own, which follow the function's jumps and peaks. They are added as
 * a group that serves CofemLoadAdd and CofemFormAdd in place of the given one, and cannot be subdivided again.
 *
 * The function's integral is then right to about 1e-4 of that of its absolute value plus `least_size`. A function that
 * is zero but for rounding gets an empty group. `resolved` is false if an affordable number of points may leave more
 * than 1e-3, as with a pole. Then, and if the usual points will do, `subdivided` is the given group. */
COFEM_API PetscErrorCode CofemMeshSubdivide(CofemMesh mesh, PetscInt group, CofemRangeFunction *f, void *context,
                                            double least_size, PetscInt *subdivided, bool *resolved);
/* Frees the group that was added last. No form may have a law on it. */
COFEM_API PetscErrorCode CofemMeshRemoveGroup(CofemMesh mesh, PetscInt group);

/* Adds the integral of f : grad v over all cells, with f[3 * c + d] laid out like a gradient. Local. */
COFEM_API PetscErrorCode CofemLoadAddFlux(CofemMesh mesh, int components, CofemPointFunction *f, void *context,
                                          double *load);

/* ---- Results ---- */

/* Local. Integrates a function of a field's gradient, such as the strain energy density, over each local cell, into the
 * cell field `result` of `width` components. It takes the points of the stiffness, so strain energies add up to half
 * of u K u. With no components, `field` may be NULL. */
COFEM_API PetscErrorCode CofemFieldIntegrate(CofemMesh mesh, int components, const double *field, int width,
                                             CofemPointFunction *f, void *context, double *result);

/* Stress and flux jump where materials meet. To keep each side's own values, give each owned cell a region, such as its
 * material's number. The split mesh has the same cells in the same order, and where regions meet, a node for each of
 * them, all with one id. It has no groups, and serves only the functions below. Destroy it before `mesh`. */
COFEM_API PetscErrorCode CofemMeshSplit(CofemMesh mesh, const int *region, CofemMesh *split);
/* Local. Copies a field of the whole mesh, such as the displacement, to the nodes of a split one. */
COFEM_API PetscErrorCode CofemFieldSplit(CofemMesh split, int components, const double *field, double *result);
/* Turns a function of a field's gradient, such as stress, into the field `result` of `width` components: it is
 * extrapolated from each cell's integration points to its nodes, and averaged over the cells at a node. A model of
 * several materials needs its split mesh here, since the mean of two sides of an interface is the value of neither.
 * `result` is then a field of the split mesh, while `field` and the nodes that `f` is told are the whole mesh's. */
COFEM_API PetscErrorCode CofemFieldRecover(CofemMesh mesh, int components, const double *field, int width,
                                           CofemPointFunction *f, void *context, double *result);
/* The same, with a field of one component that estimates the result's error: the root of the mean square of how far the
 * cells at a node are from their average, summed over the components. Quadratic quadrilaterals and bricks add the error
 * that their slopes show. */
COFEM_API PetscErrorCode CofemFieldRecoverWithSpread(CofemMesh mesh, int components, const double *field, int width,
                                                     CofemPointFunction *f, void *context, double *result,
                                                     double *spread);

/* Where a point is, in a mesh and in those that are split from it. */
typedef struct {
  bool     found;
  int      region; /* 0 unless the mesh is split */
  int      rank;
  PetscInt cell;  /* an owned cell of that rank */
  double   xi[3]; /* as in CofemPoint */
} CofemLocation;

/* All ranks give the same points x[3 * count], and get the same locations. A point on an interface of a split mesh
 * belongs to the lowest region there. A point outside is moved to the mesh's nearest one, if it is within 5% of a cell,
 * or on a round wall for which flat faces stand; else it is not found. */
COFEM_API PetscErrorCode CofemMeshLocate(CofemMesh mesh, int count, const double *x, CofemLocation locations[]);
/* Gives all ranks a field's values[count * components]; zeros at points that were not found. */
COFEM_API PetscErrorCode CofemFieldInterpolate(CofemMesh mesh, int components, const double *field, int count,
                                               const CofemLocation locations[], double *values);
/* CofemMeshLocate and CofemFieldInterpolate in one, for a single point. With no components it only looks for the point.
 */
COFEM_API PetscErrorCode CofemFieldProbe(CofemMesh mesh, int components, const double *field, const double x[3],
                                         double *value, bool *found);

typedef struct {
  const char   *name;
  int           components;
  const double *values;
} CofemField;

typedef enum { COFEM_DOUBLE, COFEM_INT } CofemValueType;

typedef struct {
  const char    *name;
  int            components;
  const void    *values; /* [owned_cells * components] */
  CofemValueType type;
} CofemCellField;

/* Writes one .vtu file for all ranks, with these point fields, `node_id`, and the cell fields `cell_id` and `rank`.
 * Names are UTF-8; what XML cannot hold becomes a question mark. */
COFEM_API PetscErrorCode CofemFieldWrite(CofemMesh mesh, const char *path, int count, const CofemField fields[]);
/* As CofemFieldWrite, with more cell fields. */
COFEM_API PetscErrorCode CofemFieldWriteWithCells(CofemMesh mesh, const char *path, int count,
                                                  const CofemField fields[], int cell_count,
                                                  const CofemCellField cell_fields[]);

/* ---- Forms and their solution ---- */

typedef struct CofemFormData   *CofemForm;
typedef struct CofemSolverData *CofemSolver;

/* A form is a sum of integrals. It gives a residual, its tangent K, and a mass M. The mesh must outlive the form, and
 * the form its solvers. Whenever K changes, the solvers follow at their next solve, and keep what they can of their
 * set-up.
 *
 * A new form is zero. With one component it is like diffusion, and with one per dimension like elasticity: the solver
 * looks for the same free motions, and coarsens with them. */
COFEM_API PetscErrorCode CofemFormCreate(CofemMesh mesh, int components, CofemForm *form);
/* These create a form with an isotropic material, whose coefficients are given per local cell, ghosts included.
 * Diffusion has one component. Elasticity has one per dimension and takes Lame's constants; in 2D it is plane strain of
 * unit thickness. */
COFEM_API PetscErrorCode CofemFormCreateDiffusion(CofemMesh mesh, const double *conductivity, CofemForm *form);
COFEM_API PetscErrorCode CofemFormCreateElasticity(CofemMesh mesh, const double *lambda, const double *mu,
                                                   CofemForm *form);
/* These replace the coefficients of a form from CofemFormCreateDiffusion or CofemFormCreateElasticity. */
COFEM_API PetscErrorCode CofemFormSetDiffusion(CofemForm form, const double *conductivity);
COFEM_API PetscErrorCode CofemFormSetElasticity(CofemForm form, const double *lambda, const double *mu);

/* A law at one point. Each component c of a field has four terms there: 4 c to 4 c + 2 are its derivatives, which by
 * default only cells have, and 4 c + 3 is its value. */
typedef struct {
  const CofemPoint *point;
  const double     *u;     /* [4 * components] the field's terms */
  const double     *state; /* [states] as last committed; zeros at first */

  /* The law fills in the rest. `new_state` starts as a copy of `state`, and the others as zero. */
  double *new_state; /* [states] what the state becomes if this field is committed */
  double *residual;  /* [4 * components] what multiplies each term of the test function, such as a stress */
  double *tangent; /* [4 * components][4 * components] the residual's symmetric derivative; NULL if it is not wanted */
} CofemLawPoint;

typedef void CofemLawFunction(CofemLawPoint *at, void *context);

typedef struct {
  CofemLawFunction *f; /* may be called more than once at a point */
  void             *context;
  int               states; /* the number of variables that the form keeps at each point, such as plastic strains */
  bool along_sides; /* on sides it has derivatives too: those within the side, as a pressure that turns with it needs */
  bool is_load;     /* its residual is minus a load that depends on the field, and no internal force */
} CofemLaw;

/* Adds the integral of a law over a group, or over COFEM_ALL_CELLS, with its tangent at the field zero. The form keeps
 * `f` and its context. Cells take the points of their stiffness for all terms, and sides those of loads.
 *
 * The tangent is matrix-free if it consists of a conductivity or elasticity tensor, an initial stress and a mass, at
 * small or large strain. Any other is assembled, as are those of sides and of small groups. */
COFEM_API PetscErrorCode CofemFormAddLaw(CofemForm form, PetscInt group, const CofemLaw *law);
/* Adds the integral of a linear law, as CofemFormAddLaw does, but calls `f` only now. `f` fills in the tangent: entry
 * [4 c + i][4 d + j] multiplies term i of the test function's component c by term j of u's component d. */
COFEM_API PetscErrorCode CofemFormAdd(CofemForm form, PetscInt group, CofemPointFunction *f, void *context);

/* The next five functions read the field u at owned nodes. In all but CofemFormApply, NULL stands for zero. */

/* Computes the field K u, in fp64. In a linear problem, K u minus the load is the reaction at Dirichlet unknowns. */
COFEM_API PetscErrorCode CofemFormApply(CofemForm form, const double *u, double *result);
/* Replaces K by the tangent at u. After an error, such as a value that is not finite, the form cannot be applied or
 * solved until a later call has succeeded. */
COFEM_API PetscErrorCode CofemFormAssemble(CofemForm form, const double *u);
/* Computes the residual at u, at all local nodes. It is zero where there is no unknown. */
COFEM_API PetscErrorCode CofemFormAssembleVector(CofemForm form, const double *u, double *vector);
/* Accepts u, as at the end of an increment: the laws' new state becomes their state. */
COFEM_API PetscErrorCode CofemFormCommit(CofemForm form, const double *u);
/* As CofemFormCommit, but calls `f` in place of each law that has a state, so that a program can read or set the state.
 * It visits ghost cells too. */
COFEM_API PetscErrorCode CofemFormVisitState(CofemForm form, const double *u, CofemLawFunction *f, void *context);

/* M becomes the integral of a density, or a heat capacity, times u . v. It takes the points of loads in all cells. */
COFEM_API PetscErrorCode CofemFormSetMass(CofemForm form, CofemPointFunction *density, void *context);
/* The same with the full rule in reduced cells too. Their own leaves motions without mass, which ring in time steps. */
COFEM_API PetscErrorCode CofemFormSetFullMass(CofemForm form, CofemPointFunction *density, void *context);
/* A diagonal M, by Hinton, Rock and Zienkiewicz: each cell's diagonal is scaled to that cell's mass. */
COFEM_API PetscErrorCode CofemFormSetLumpedMass(CofemForm form, CofemPointFunction *density, void *context);
/* Computes the field M u. */
COFEM_API PetscErrorCode CofemFormApplyMass(CofemForm form, const double *u, double *result);
/* From now on the tangent includes this multiple of M, as an implicit time step needs. The residual does not. */
COFEM_API PetscErrorCode CofemFormSetShift(CofemForm form, double shift);
COFEM_API PetscErrorCode CofemFormDestroy(CofemForm *form);

/* The time and traffic of a solve or a set-up, equal on all ranks. With the CPU back end a rank is its own device, and
 * there is no bus. */
typedef struct {
  /* Means over the ranks that own a device. They add up to the wall time. */
  double  host_seconds, device_seconds, bus_seconds, network_seconds;
  int64_t bus_bytes, network_bytes, messages; /* sums over all ranks */
  int64_t exchanges;                          /* halos and reductions that an owner waited for */
  int64_t device_memory;                      /* bytes on all GPUs */
  int     devices, cycles;                    /* the devices in use, and the cycles per outer iteration */
  int     refused_pins; /* shared host buffers that could not be page-locked, and so are copied once more */
} CofemAccounts;

typedef struct {
  const char   *method;
  PetscInt      iterations; /* iterations of the last solve */
  double        residual;   /* the last solve's relative residual in the 2-norm, computed afresh in fp64 */
  const char   *escalation; /* in words, the fallbacks that the solver has taken after slow convergence; else empty */
  const char   *backend;    /* as from CofemBackendGetName, unless `auto` has left a GPU for lack of memory */
  CofemAccounts accounts;   /* of the last solve, except that refused_pins counts over the solver's whole life */
  /* The accounts of the set-up for the last or the coming solve. They are nearly zero if an earlier solve's set-up was
   * reused. The memory, devices and cycles are only in `accounts`. */
  CofemAccounts setup;
} CofemSolverInfo;

typedef struct {
  int64_t node; /* the node's id, not its index */
  int     component;
  double  coefficient;
} CofemTerm;

/* Linear multi-point constraints: equations whose terms add up to zero. They may repeat each other, and share unknowns
 * in any way. Where it can, an equation determines its first unknown, which should not be one that many others depend
 * on.
 *
 * Extra nodes are in no cell, and have the form's components. They stand for such things as the motion of a rigid body,
 * or, with a prescribed value, an equation's right-hand side. In a solver's fields they follow the mesh's local nodes,
 * and have equal values on all ranks that list them. */
typedef struct {
  PetscInt         extra_nodes;
  const int64_t   *extra_id; /* [extra_nodes] */
  PetscInt         equations;
  const PetscInt  *start; /* [equations + 1] into term */
  const CofemTerm *term;
  /* False: all ranks give the same lists. True, on all ranks: each gives any share of the equations, which may name any
   * rank's nodes, and lists the extra nodes that it wants in its fields. Extra nodes with equal ids are one node, whose
   * supports, prescribed values and loads are read on the lowest rank that lists it. */
  bool distributed;
  /* Springs, masses and dashpots between extra unknowns and the ground: [extra_nodes * components] each, or NULL on all
   * ranks. For a spring between two nodes, let an equation make its first unknown their elongation. Masses count only
   * if the form has one, and dashpots only in a CofemStepper. */
  const double *stiffness, *mass, *damping;
} CofemConstraints;

/* How often something occurs in a mesh, and the example with the lowest id. */
typedef struct {
  int64_t count, id, other_id;
  double  x[3];
} CofemMeshFinding;

typedef struct {
  CofemMeshFinding duplicate_cells; /* cells with the corners of another; both ids are given */
  CofemMeshFinding unmerged_nodes;  /* on a cell's outer side but not among its nodes, or within another body */
  CofemMeshFinding facet_nodes;     /* where flat sides stand for a curved surface, which refinement leaves as it is */
  bool             periodic;        /* the file has a $Periodic section, which ties nothing */
} CofemMeshFindings;

/* Finds what is valid in a mesh but probably not meant. Call it before CofemMeshSetUp. Nodes that are in any of the
 * `sets` of constraints, which may be none, count as merged. It finds nothing in a box or in distributed arrays. */
COFEM_API PetscErrorCode CofemMeshInspect(CofemMesh mesh, PetscInt refinements, int sets,
                                          const CofemConstraints constraints[], CofemMeshFindings *findings);

/* `held` flags the Dirichlet unknowns, whose values are prescribed. It is laid out like a field, and read at owned
 * nodes. A model that can move freely is refused. */
COFEM_API PetscErrorCode CofemSolverCreate(CofemForm form, const bool *held, CofemSolver *solver);
/* As CofemSolverCreate, with constraints, which are copied. A solve refuses prescribed values that contradict them, and
 * a load on an extra unknown that is neither a Dirichlet unknown nor in an equation. */
COFEM_API PetscErrorCode CofemSolverCreateConstrained(CofemForm form, const bool *held,
                                                      const CofemConstraints *constraints, CofemSolver *solver);
/* The outer loop, for monitors and tolerances (rtol is 1e-8 by default). PETSc's options override it at set-up. */
COFEM_API PetscErrorCode CofemSolverGetKSP(CofemSolver solver, KSP *ksp);
/* Builds the multigrid levels and copies them to the back end. Otherwise the first solve does so. */
COFEM_API PetscErrorCode CofemSolverSetUp(CofemSolver solver);
/* On entry the field u has the prescribed values at Dirichlet unknowns. On return it has the solution at all local
 * nodes. The solution's stresses do not depend on a rigid motion or a uniform shift of the prescribed values, and the
 * tolerance is relative to the residual without that motion. If fp64 cannot represent the stresses to 1e-3 of their
 * peak, the solve raises PETSC_ERR_NOT_CONVERGED.
 *
 * A solve starts from the best combination of the solver's recent solutions, so a combination of their loads costs next
 * to nothing. After KSPSetInitialGuessNonzero, the free unknowns of u join that combination as a first guess. Either
 * way the tolerance is relative to the residual of a start from zero. */
COFEM_API PetscErrorCode CofemSolverSolve(CofemSolver solver, const double *load, double *u);
/* Solves for several loads, each with its own u, and stops at the first that fails. The solver's info then has the sum
 * of their iterations and accounts, and the largest residual. */
COFEM_API PetscErrorCode CofemSolverSolveMany(CofemSolver solver, PetscInt count, const double *const load[],
                                              double *const u[]);
/* Computes the field of reactions at Dirichlet unknowns, including the forces that equations pass on to them. It is
 * zero at all other unknowns. */
COFEM_API PetscErrorCode CofemSolverGetReactions(CofemSolver solver, const double *load, const double *u,
                                                 double *reactions);
COFEM_API PetscErrorCode CofemSolverGetInfo(CofemSolver solver, const CofemSolverInfo **info);
COFEM_API PetscErrorCode CofemSolverDestroy(CofemSolver *solver);

/* For SNES, TS, TAO and SLEPc: the form's tangent and mass as shell matrices, and one application of the solver's
 * preconditioner for the tangent. They act on vectors of the free unknowns, which MatCreateVecs makes. All three follow
 * changes of the form, belong to the solver, and live as long as the solver does. Any of the results may be NULL. */
COFEM_API PetscErrorCode CofemSolverGetOperators(CofemSolver solver, Mat *stiffness, Mat *mass, PC *pc);
/* Copies the free unknowns of a field to a vector for the operators of CofemSolverGetOperators. */
COFEM_API PetscErrorCode CofemSolverFieldToVector(CofemSolver solver, const double *u, Vec x);
/* Turns a load or a residual into such a vector. The forces on unknowns that equations determine pass to the unknowns
 * that they depend on. */
COFEM_API PetscErrorCode CofemSolverLoadToVector(CofemSolver solver, const double *load, Vec b);
/* Completes a field that has its prescribed values, from a vector and the constraints. */
COFEM_API PetscErrorCode CofemSolverVectorToField(CofemSolver solver, Vec x, double *u);

/* ---- Back ends ---- */

/* Has the ranks that will drive a GPU start it on a thread, and returns at once. Creating a mesh does the same, so only
 * a program with long work before that needs it. It is an error if -cofem_backend names nothing that can be loaded. */
COFEM_API PetscErrorCode CofemBackendStart(MPI_Comm comm);
/* What -cofem_backend comes to on these ranks, such as "cpu" or "cpu+cuda"; an error if it cannot be used. It waits for
 * the GPU's driver. */
COFEM_API PetscErrorCode CofemBackendGetName(MPI_Comm comm, char *name, size_t size);
/* Prints the devices that each rank sees. */
COFEM_API PetscErrorCode CofemBackendView(MPI_Comm comm);

#endif
