/* Faces of a surface with their own coordinates, so that any rank can search them. In 2D they are edges. */
#ifndef COFEM_FACES_H
#define COFEM_FACES_H

#include "mesh/bounds_tree.h"
#include "mesh/cell.h"

enum { FACE_NODES = 9 };

typedef struct {
  CofemShape shape;
  int        nodes, corners;
  bool       ring;
  int64_t    id[FACE_NODES];
  PetscInt   local[FACE_NODES]; /* on the rank that has made it */
  double     x[FACE_NODES][3];
  double     normal[3], size; /* at its centre; the root of its area, or its length */
  PetscInt   cell;            /* a local one of the rank that has made it */
  int        rank;
} Face;

typedef struct {
  double xi[3], value[FACE_NODES], x[3];
  double normal[3], measure; /* per unit of the reference shape's */
} FacePoint;

typedef struct {
  PetscInt   count;
  Face      *face;
  BoundsTree tree;
} Surface;

FacePoint FaceAt(const Face *face, const double xi[3]);
/* The point of the face, or of its continuation, that lies from x along the direction; or the nearest for NULL. */
FacePoint FaceProject(const Face *face, const double x[3], const double *direction);
/* The point of the face itself that is about nearest to this one of its continuation. */
FacePoint FaceClamp(const Face *face, const FacePoint *point);
/* Sets the normal and the size from the coordinates. */
void   FaceMeasure(Face *face);
Bounds FaceBounds(const Face *face, double margin);

/* Local. The faces of a group that lie on local cells, or on owned ones, each once. It makes no tree. */
PetscErrorCode SurfaceCreateLocal(CofemMesh mesh, PetscInt group, bool owned, Surface *surface);
/* All ranks' faces, in an order that does not depend on the ranks. The tree's boxes have a margin of the faces' sizes
 * times `share`. */
PetscErrorCode SurfaceCreateWhole(CofemMesh mesh, PetscInt group, double share, Surface *surface);
/* Local. Makes the tree anew, after the faces have moved. */
PetscErrorCode SurfaceIndex(Surface *surface, double share);
PetscErrorCode SurfaceDestroy(Surface *surface);
/* Gives all ranks the items of all, in a new array. */
PetscErrorCode GatherAll(MPI_Comm comm, PetscInt count, size_t bytes, const void *items, PetscInt *total, void *all);

static inline double Distance(const double a[3], const double b[3])
{
  return sqrt(PetscSqr(a[0] - b[0]) + PetscSqr(a[1] - b[1]) + PetscSqr(a[2] - b[2]));
}

static inline bool FacesAreOpposite(const Face *a, const Face *b)
{
  return Dot(a->normal, b->normal) <= -0.5;
}

/* ---- overlap.c ---- */

enum { MOST_CORNERS = 12 };

/* In the plane of a slave face, relative to its first node. In 2D it is a line's two ends. */
typedef struct {
  int    corners;
  double x[MOST_CORNERS][3];
} Polygon;

typedef struct {
  const Face *slave;
  Polygon     polygon;
  double      measure;
} Outline;

/* The fine rule is for quadrilaterals that are no parallelograms by more than the share `twist`, since their functions
 * are no polynomials. */
typedef struct {
  Quadrature plain, fine;
  double     twist;
} OverlapRules;

/* The weight is an area in the outline's plane. */
typedef void OverlapVisitor(const FacePoint *own, const FacePoint *other, double weight, void *context);

Outline OutlineOf(const Face *slave);
/* Whether more than a sliver of the master lies within the outline. */
bool OverlapFind(const Outline *outline, const Face *master, Polygon *part);
void OverlapRulesFill(int dimension, double twist, OverlapRules *rules);
void OverlapIntegrate(const Outline *outline, const Face *master, const Polygon *part, const OverlapRules *rules,
                      OverlapVisitor *visit, void *context);

/* ---- mortar.c ---- */

typedef struct {
  int64_t id;
  double  weight[FACE_NODES]; /* in the value of each node of the slave's face */
} MortarTerm;

/* The least-squares fit of the master's field by one slave face's shape functions, where the two overlap. */
typedef struct {
  double      area[FACE_NODES]; /* the integrals of those functions there */
  double      covered;          /* share of the face */
  size_t      terms, room;
  MortarTerm *term; /* the caller frees it; a node may come several times */
} Mortar;

/* `reach` is the widest gap. */
PetscErrorCode MortarFit(const Face *slave, const Surface *master, double reach, Mortar *mortar);

#endif
