/* The keywords, with the parameters that each may have. Any other keyword or parameter is refused by name. */
#include "deck/reader.h"

#define TIMED "OP=NEW|MOD,AMPLITUDE,TIMEDELAY,INPUT"
#define LOADING TIMED ",LOADCASE=1,FOLLOWER,CONSTANTRESULTANT,REAL="
#define INCREMENTS "SOLVER,DIRECT,TIMERESET,TOTALTIMEATSTART"
#define OF_HEAT INCREMENTS ",STEADYSTATE=,DELTMX,END,MXDEM"
#define RADIATING TIMED ",RADIATIONAMPLITUDE,RADIATIONTIMEDELAY"
#define SET "GENERATE=,INSTANCE,INTERNAL,UNSORTED,FREQUENCY"
#define FILMING TIMED ",FILMAMPLITUDE,FILMTIMEDELAY"

#define NO_EFFECT(name)                                                                                                \
  {                                                                                                                    \
    name, "*", 0, STAGE_NEVER, NULL, 0, NULL                                                                           \
  }
#define NOT_WRITTEN(name)                                                                                              \
  {                                                                                                                    \
    name, "*", PASSED_OVER, STAGE_NEVER, NULL, 0, NULL                                                                 \
  }
#define REFUSED(name, flags)                                                                                           \
  {                                                                                                                    \
    name, "*", UNSUPPORTED | (flags), STAGE_NEVER, NULL, 0, NULL                                                       \
  }
#define IF_EMPTY(name)                                                                                                 \
  {                                                                                                                    \
    name, "OP", 0, STAGE_NEVER, SkipRows, 0, ScreenEmpty                                                               \
  }
#define READ(name, parameters, flags, stage, read, variant)                                                            \
  {                                                                                                                    \
    name, parameters, flags, STAGE_##stage, read, variant, NULL                                                        \
  }
#define OF_INTERACTION(name) READ(name, "*", IN_INTERACTION, NEVER, SkipRows, 0)
#define ELEMENT_LOAD(name, parameters, family)                                                                         \
  {                                                                                                                    \
    name, parameters, IN_STEP, STAGE_STEP, ReadElementLoad, family, ScreenElementLoad                                  \
  }

static const Keyword keywords[] = {
    /* The mesh */
    READ("*ELEMENT", "TYPE,ELSET,INPUT", 0, ELEMENTS, ReadElements, 0),
    READ("*NODE", "NSET,INPUT,SYSTEM=R", 0, NODES, ReadNodes, 0),
    READ("*SYSTEM", "", 0, NODES, ReadSystem, 0),
    READ("*ELSET", "ELSET," SET, 0, ELEMENT_SETS, ReadSet, ELEMENTS),
    READ("*NSET", "NSET,ELSET," SET, 0, NODE_SETS, ReadSet, NODES),
    READ("*SURFACE", "*", 0, DEFINITIONS, ReadSurface, 0),
    READ("*SOLID SECTION", "ELSET,MATERIAL,ORIENTATION,CONTROLS,OFFSET", IN_MODEL, SECTIONS, ReadSection, 0),

    /* The outline */
    READ("*INCLUDE", "INPUT", 0, NEVER, NULL, 0),
    READ("*HEADING", "*", 0, OUTLINE, ReadHeading, 0),
    READ("*PART", "NAME", 0, OUTLINE, BeginPart, 0),
    READ("*END PART", "*", 0, OUTLINE, EndPart, 0),
    READ("*ASSEMBLY", "*", 0, OUTLINE, NoRows, 0),
    READ("*END ASSEMBLY", "*", 0, OUTLINE, NoRows, 0),
    READ("*INSTANCE", "NAME,PART", IN_MODEL, OUTLINE, BeginInstance, 0),
    READ("*END INSTANCE", "*", 0, OUTLINE, EndInstance, 0),
    {"*STEP", "NAME,INC,INCF,NLGEOM=|YES|NO,PERTURBATION,AMPLITUDE=RAMP|STEP,UNSYMM,SOLVER,EXTRAPOLATION,CONVERTSDI", 0,
     STAGE_OUTLINE, BeginStep, 0, ScreenStep},
    READ("*END STEP", "*", 0, OUTLINE, EndStep, 0),

    /* Materials */
    READ("*MATERIAL", "NAME,RTOL,SRATEFACTOR,STRAINRATEREGULARIZATION", IF_USED, OUTLINE, BeginMaterial, 0),
    READ("*ELASTIC",
         "TYPE=ISO|ISOTROPIC|ORTHO|ORTHOTROPIC|ENGINEERINGCONSTANTS|ANISO|ANISOTROPIC,MODULI,DEPENDENCIES=0",
         IN_MATERIAL | FOR_SOLID, DEFINITIONS, ReadElastic, 0),
    READ("*EXPANSION", "TYPE=ISO|ISOTROPIC|ORTHO|ORTHOTROPIC|ANISO|ANISOTROPIC,ZERO,DEPENDENCIES=0",
         IN_MATERIAL | FOR_SOLID, DEFINITIONS, ReadExpansion, 0),
    {"*PLASTIC", "HARDENING=ISOTROPIC|KINEMATIC|COMBINED,DEPENDENCIES=0", IN_MATERIAL | FOR_SOLID, STAGE_DEFINITIONS,
     ReadPlastic, 0, ScreenInelastic},
    READ("*CYCLIC HARDENING", "", IN_MATERIAL | FOR_SOLID, DEFINITIONS, CheckFollowsPlastic, 0),
    {"*HYPERELASTIC", "NEOHOOKE=,MOONEY-RIVLIN=,YEOH=,POLYNOMIAL=,REDUCEDPOLYNOMIAL=,OGDEN=,N,MODULI",
     IN_MATERIAL | FOR_SOLID, STAGE_DEFINITIONS, ReadHyperelastic, 0, ScreenInelastic},
    {"*HYPERFOAM", "N,MODULI", IN_MATERIAL | FOR_SOLID, STAGE_DEFINITIONS, ReadHyperelastic, 1, ScreenInelastic},
    {"*DEFORMATION PLASTICITY", "", IN_MATERIAL | FOR_SOLID, STAGE_DEFINITIONS, ReadDeformationPlasticity, 0,
     ScreenInelastic},
    READ("*DENSITY", "DEPENDENCIES=0", IN_MATERIAL | FOR_SOLID | FOR_CAPACITY, DEFINITIONS, ReadDensity, 0),
    READ("*SPECIFIC HEAT", "DEPENDENCIES=0", IN_MATERIAL | FOR_CAPACITY, DEFINITIONS, ReadSpecificHeat, 0),
    READ("*DAMPING", "ALPHA,BETA", IN_MODEL | FOR_MOTION, DEFINITIONS, ReadDamping, 0),
    READ("*PHYSICAL CONSTANTS", "*", FOR_HEAT, DEFINITIONS, ReadPhysicalConstants, 0),
    READ("*CONDUCTIVITY", "TYPE=ISO|ISOTROPIC|ORTHO|ORTHOTROPIC|ANISO|ANISOTROPIC,DEPENDENCIES=0",
         IN_MATERIAL | FOR_HEAT, DEFINITIONS, ReadConductivity, 0),
    READ("*ORIENTATION", "NAME,SYSTEM=RECTANGULAR|R|CYLINDRICAL|C,DEFINITION=COORDINATES", IF_USED, DEFINITIONS,
         ReadOrientation, 0),

    /* Constraints, and what steps start from */
    READ("*TRANSFORM", "NSET,TYPE=R|C", IN_MODEL | FOR_SOLID, DEFINITIONS, ReadTransform, 0),
    READ("*RIGID BODY", "NSET,ELSET,TIENSET,PINNSET,REFNODE,ROTNODE,POSITION=INPUT,ISOTHERMAL=NO", IN_MODEL,
         RIGID_BODIES, ReadRigidBody, 0),
    READ("*COUPLING", "REFNODE,SURFACE,CONSTRAINTNAME,ORIENTATION", IN_MODEL | FOR_SOLID, RIGID_BODIES, ReadCoupling,
         0),
    READ("*KINEMATIC", "", FOR_SOLID, RIGID_BODIES, CheckFollowsCoupling, 0),
    READ("*DISTRIBUTING", "WEIGHTINGMETHOD=UNIFORM,COUPLING=CONTINUUM,ROTATIONALCOUPLING", FOR_SOLID, RIGID_BODIES,
         CheckFollowsCoupling, 1),
    READ("*DISTRIBUTING COUPLING", "ELSET", IN_MODEL | FOR_SOLID, JOINTS, ReadDistributingCoupling, 0),
    READ("*TIE", "NAME,POSITIONTOLERANCE,ADJUST,TYPE,NOROTATION,NOTHICKNESS", IN_MODEL, JOINTS, ReadTie, 0),
    {"*CONTACT PAIR",
     "INTERACTION,TYPE=SURFACETOSURFACE|NODETOSURFACE|MORTAR|LINMORTAR|PGLINMORTAR,ADJUST,SMALLSLIDING,TIED", IN_MODEL,
     STAGE_JOINTS, ReadContactPair, 0, ScreenContactPair},
    READ("*SURFACE INTERACTION", "*", 0, OUTLINE, BeginInteraction, 0),
    OF_INTERACTION("*SURFACE BEHAVIOR"),
    OF_INTERACTION("*FRICTION"),
    OF_INTERACTION("*GAP CONDUCTANCE"),
    OF_INTERACTION("*CONTACT DAMPING"),
    READ("*PRE-TENSION SECTION", "SURFACE,NODE", IN_MODEL | FOR_SOLID, CUTS, CutBolt, 0),
    READ("*SPRING", "ELSET,ORIENTATION", IN_MODEL | FOR_SOLID, JOINTS, ReadLumps, DISCRETE_SPRING),
    READ("*DASHPOT", "ELSET,ORIENTATION", IN_MODEL | FOR_SOLID, JOINTS, ReadLumps, DISCRETE_DASHPOT),
    READ("*MASS", "ELSET,TYPE=ISOTROPIC", IN_MODEL | FOR_SOLID, JOINTS, ReadLumps, DISCRETE_MASS),
    READ("*EQUATION", "INPUT", IN_MODEL, EQUATIONS, ReadEquations, 0),
    {"*MPC", "", IN_MODEL | FOR_SOLID, STAGE_EQUATIONS, ReadMpc, 0, ScreenMpc},
    READ("*INITIAL CONDITIONS", "TYPE=TEMPERATURE|VELOCITY,INPUT", IN_MODEL, EQUATIONS, ReadInitialConditions, 0),
    READ("*AMPLITUDE", "NAME,TIME=STEPTIME|TOTALTIME,DEFINITION=TABULAR|SMOOTHSTEP,VALUE=RELATIVE,SHIFTX,SHIFTY,INPUT",
         IF_USED, DEFINITIONS, ReadAmplitude, 0),

    /* Steps */
    READ("*STATIC", INCREMENTS, IN_STEP, PROCEDURE, ReadProcedure, ANALYSIS(PHYSICS_SOLID, PROCEDURE_STATIC)),
    READ("*HEAT TRANSFER", OF_HEAT ",FREQUENCY=,STORAGE", IN_STEP, PROCEDURE, ReadProcedure,
         ANALYSIS(PHYSICS_HEAT, PROCEDURE_TRANSIENT)),
    READ("*COUPLED TEMPERATURE-DISPLACEMENT", OF_HEAT ",CREEP=NONE", IN_STEP, PROCEDURE, ReadProcedure,
         ANALYSIS(PHYSICS_COUPLED, PROCEDURE_TRANSIENT)),
    READ("*UNCOUPLED TEMPERATURE-DISPLACEMENT", OF_HEAT, IN_STEP, PROCEDURE, ReadProcedure,
         ANALYSIS(PHYSICS_COUPLED, PROCEDURE_TRANSIENT)),
    READ("*DYNAMIC", INCREMENTS ",ALPHA,EXPLICIT=|0|1|2|3,HAFTOL,NOHAF,APPLICATION=TRANSIENTFIDELITY", IN_STEP,
         PROCEDURE, ReadProcedure, ANALYSIS(PHYSICS_SOLID, PROCEDURE_TRANSIENT)),
    READ("*FREQUENCY", "SOLVER,STORAGE,GLOBAL,EIGENSOLVER,NORMALIZATION,SIM,ACOUSTICCOUPLING", IN_STEP, PROCEDURE,
         ReadProcedure, ANALYSIS(PHYSICS_SOLID, PROCEDURE_FREQUENCY)),
    READ("*BUCKLE", "SOLVER,EIGENSOLVER", IN_STEP, PROCEDURE, ReadProcedure,
         ANALYSIS(PHYSICS_SOLID, PROCEDURE_BUCKLING)),
    READ("*BOUNDARY", TIMED ",FIXED=,TYPE=DISPLACEMENT,LOADCASE=1", 0, STEP, ReadBoundary, 0),
    READ("*CLOAD", LOADING, IN_STEP, STEP, ReadPointLoad, PHYSICS_SOLID),
    READ("*CFLUX", TIMED, IN_STEP, STEP, ReadPointLoad, PHYSICS_HEAT),
    READ("*TEMPERATURE", TIMED, IN_STEP, STEP, ReadTemperature, 0),
    {"*CHANGE SURFACE BEHAVIOR", "INTERACTION", IN_STEP, STAGE_STEP, ReadChange, 0, ScreenChange},
    {"*CHANGE FRICTION", "INTERACTION", IN_STEP, STAGE_STEP, ReadChange, 1, ScreenChange},
    ELEMENT_LOAD("*DLOAD", LOADING, FAMILY_DISTRIBUTED),
    ELEMENT_LOAD("*DSLOAD", LOADING, FAMILY_DISTRIBUTED),
    ELEMENT_LOAD("*DFLUX", TIMED, FAMILY_FLUXES),
    ELEMENT_LOAD("*DSFLUX", TIMED, FAMILY_FLUXES),
    ELEMENT_LOAD("*FILM", FILMING, FAMILY_FILMS),
    ELEMENT_LOAD("*SFILM", FILMING, FAMILY_FILMS),
    ELEMENT_LOAD("*RADIATE", RADIATING, FAMILY_RADIATION),
    ELEMENT_LOAD("*SRADIATE", RADIATING, FAMILY_RADIATION),

    /* Output */
    READ("*NODE FILE", "*", 0, STEP, ReadRequest, REQUEST_NODE_FILE),
    READ("*NODE OUTPUT", "*", 0, STEP, ReadRequest, REQUEST_NODE_FILE),
    READ("*EL FILE", "*", 0, STEP, ReadRequest, REQUEST_ELEMENT_FILE),
    READ("*ELEMENT OUTPUT", "*", 0, STEP, ReadRequest, REQUEST_ELEMENT_FILE),
    READ("*NODE PRINT", "*", 0, STEP, ReadRequest, REQUEST_NODE_PRINT),
    READ("*EL PRINT", "*", 0, STEP, ReadRequest, REQUEST_ELEMENT_PRINT),
    READ("*SECTION PRINT", "*", 0, STEP, ReadSectionRequest, 0),
    READ("*OUTPUT", "*", 0, STEP, ReadOutput, 0),
    READ("*TIME POINTS", "NAME,TIME=STEPTIME|TOTALTIME,GENERATE=,INPUT", FOR_TRANSIENT | FOR_SOLID, DEFINITIONS,
         ReadTimePoints, 0),
    READ("*CONTACT FILE", "*", 0, STEP, ReadContactRequest, REQUEST_CONTACT_FILE),
    READ("*CONTACT OUTPUT", "*", 0, STEP, ReadContactRequest, REQUEST_CONTACT_FILE),
    READ("*CONTACT PRINT", "*", 0, STEP, ReadContactRequest, REQUEST_CONTACT_PRINT),
    NOT_WRITTEN("*ENERGY FILE"),
    NOT_WRITTEN("*ENERGY OUTPUT"),
    NOT_WRITTEN("*ENERGY PRINT"),
    NOT_WRITTEN("*FACE PRINT"),
    NOT_WRITTEN("*INCREMENTATION OUTPUT"),
    NOT_WRITTEN("*INTEGRATED OUTPUT"),
    NOT_WRITTEN("*RADIATION OUTPUT"),
    NOT_WRITTEN("*SECTION FILE"),

    /* These bear on the way to the answer, or only on cards that are refused. */
    READ("*RESTART", "WRITE,FREQUENCY,OVERLAY,NUMBERINTERVAL,TIMEMARKS", 0, NEVER, NULL, 0),
    NO_EFFECT("*CONTROLS"),
    NO_EFFECT("*FILE FORMAT"),
    NO_EFFECT("*INTEGRATED OUTPUT SECTION"),
    NO_EFFECT("*MONITOR"),
    NO_EFFECT("*PREPRINT"),
    NO_EFFECT("*PRINT"),
    NO_EFFECT("*SECTION CONTROLS"),
    NO_EFFECT("*SOLUTION TECHNIQUE"),
    NO_EFFECT("*SOLVER CONTROLS"),
    NO_EFFECT("*DEPVAR"),
    NO_EFFECT("*ELECTRICAL CONDUCTIVITY"),
    NO_EFFECT("*FLUID CONSTANTS"),
    NO_EFFECT("*INELASTIC HEAT FRACTION"),
    NO_EFFECT("*MAGNETIC PERMEABILITY"),
    NO_EFFECT("*SPECIFIC GAS CONSTANT"),

    /* These are refused only where they would have an effect. */
    REFUSED("*CREEP", IN_MATERIAL | FOR_SOLID),
    REFUSED("*DAMAGE EVOLUTION", IN_MATERIAL | FOR_SOLID),
    REFUSED("*DAMAGE INITIATION", IN_MATERIAL | FOR_SOLID),
    REFUSED("*RATE DEPENDENT", IN_MATERIAL | FOR_SOLID),
    REFUSED("*VISCOELASTIC", IN_MATERIAL | FOR_SOLID),
    REFUSED("*LATENT HEAT", IN_MATERIAL | FOR_CAPACITY),
    REFUSED("*USER MATERIAL", IN_MATERIAL),
    IF_EMPTY("*CFILM"),
    IF_EMPTY("*CRADIATE"),

    REFUSED(NULL, 0)};

const Keyword *KeywordFind(const char *name)
{
  const Keyword *keyword = keywords;

  for (; keyword->name; keyword++) {
    const char *theirs = name, *ours = keyword->name;

    while (*ours && (*ours == ' ' || *ours == *theirs)) theirs += *ours++ != ' ';
    if (!*ours && !*theirs) break;
  }
  return keyword;
}
