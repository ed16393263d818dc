/* Solids of any material, at small or large strain. cofem.h has the rules for all functions.
 * Symmetric tensors are xx, yy, zz, xy, yz, zx. In an axisymmetric cell, zz is the hoop direction. */
#ifndef COFEM_SOLID_H
#define COFEM_SOLID_H

#include <cofem.h>

/* ---- Material laws ---- */

/* A material at one point. A law is always in 3D, and never sees a thermal strain. */
typedef struct {
  bool          large;          /* the strain is; else stresses are to be linear in a rotation */
  double        gradient[3][3]; /* of the displacement, in the undeformed body: F less the identity */
  int           constants;
  const double *constant; /* [constants] */
  const double *state;    /* [states] as last committed; zeros at first */

  /* The law fills in the rest, which starts as zero. `new_state` starts as a copy of `state`. */
  double *new_state; /* [states] NULL if it is not wanted */
  double  stress[6]; /* Kirchhoff's, which is det F times the true stress. NaN if the law has no answer. */
  /* [6][6] The Lie derivative of that stress over the rate of deformation, with engineering shears; at small strain,
   * the plain derivative. NULL if it is not wanted. Solvers take its symmetric part. */
  double (*moduli)[6];
  double energy;         /* that is stored elastically, per undeformed volume */
  double plastic_strain; /* the accumulated equivalent one */
} CofemMaterialPoint;

typedef void CofemMaterialFunction(CofemMaterialPoint *at);

typedef struct {
  const char            *name;
  CofemMaterialFunction *f;
  int                    states;
  bool                   linear; /* at small strain */
} CofemMaterialLaw;

/* Local. One of the library's laws, or NULL. Their names and constants are:
 *
 * elastic      Lame's lambda and mu. At large strain they relate Green's strain to the second Piola stress.
 * anisotropic  The same with the upper triangle of the 6 x 6 stiffness, by rows.
 * plastic      lambda and mu, and then rows of a plastic strain, the true yield stress, and the back stress in tension.
 *              The strains ascend, and both stresses are constant beyond the ends.
 * ramberg-osgood  Young's modulus, Poisson's ratio, the yield stress, the exponent and the yield offset.
 * polynomial   C10, C01, C20, C11, C02, C30, C21, C12, C03, D1, D2, D3. It includes neo-Hooke, Mooney-Rivlin and Yeoh.
 * ogden        Rows of mu, alpha and D.
 * foam         Rows of mu, alpha and Poisson's ratio.
 *
 * A D of zero leaves its term out. The last three laws are only for large strain. */
COFEM_API const CofemMaterialLaw *CofemMaterialLawFind(const char *name);

/* ---- Solids ---- */

typedef struct CofemSolidData *CofemSolid;

/* What a point is made of. It starts with a thickness of 1, and else zeros. */
typedef struct {
  const CofemMaterialLaw *law;
  int                     constants;
  const double           *constant;          /* they need last only until the next call */
  double                  thermal_strain[6]; /* the stretch, less the identity, at which it is free of stress */
  double                  thickness;         /* in 2D. An axisymmetric cell is a whole ring instead. */
  bool                    plane_stress;
} CofemMaterial;

typedef void CofemMaterialChooser(const CofemPoint *point, CofemMaterial *material, void *context);

typedef struct {
  CofemMaterialChooser *choose; /* its constants and thermal strains may change between solves */
  void                 *context;
  /* [cells] or NULL. These cells do not lock when their volume hardly changes, as in rubber: the ratio of volumes is
   * fitted in each by a constant, or in a quadratic quadrilateral or brick by a linear function. They are assembled.
   * Cells that have an assumed strain or reduced integration keep that instead, at large strain too. */
  const bool *incompressible;
} CofemSolidSettings;

/* A solid keeps the laws' state and its last committed displacement, so it can go from one form to the next. */
COFEM_API PetscErrorCode CofemSolidCreate(CofemMesh mesh, const CofemSolidSettings *settings, CofemSolid *solid);
/* Adds the solid's internal force to a form that has one component per dimension. The solid must outlive the form.
 * Where a cell is turned inside out, the residual is NaN. */
COFEM_API PetscErrorCode CofemFormAddSolid(CofemForm form, CofemSolid solid, bool large);

typedef struct {
  double stress[6];                       /* the true one */
  double strain[6], mechanical_strain[6]; /* Green's at large strain, with the tensor's shears */
  double deformation[3][3];               /* F; the identity at small strain */
  double nominal_stress[3][3];            /* the force along the first index, per undeformed area across the second */
  double energy, plastic_strain;          /* as in CofemMaterialPoint */
  double volume_ratio;                    /* 1 at small strain */
} CofemSolidResult;

/* Local. The committed solid at a point of CofemFieldRecover, CofemFieldIntegrate or CofemLoadAddFlux. */
COFEM_API void CofemSolidEvaluate(CofemSolid solid, const CofemPoint *point, CofemSolidResult *result);
/* By how much the plastic strain has grown at the last residual: the mean over the body, weighted by that growth. */
COFEM_API PetscErrorCode CofemSolidGetFlow(CofemSolid solid, double *growth);
/* Local. For each cell, the share of its thickness that plane stress at large strain has taken at the last residual.
 * The array lives as long as the solid, and is NULL in 3D. */
COFEM_API const double  *CofemSolidGetThinning(CofemSolid solid);
COFEM_API PetscErrorCode CofemSolidDestroy(CofemSolid *solid);

/* Local. For a law with `along_sides`: makes a pressure follow its side. It adds what the load at u lacks of that on
 * the undeformed side, and the symmetric part of its derivative. That is all of it where the loaded surface is closed,
 * or its rim is held. In 2D the pressure includes the thickness, or with `ring` the undeformed circumference. */
COFEM_API void CofemPressureFollow(CofemLawPoint *at, int dimension, bool ring, double pressure);

#endif
