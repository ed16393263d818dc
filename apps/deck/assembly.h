/* What joins a deck's parts: ties, bolts, couplings, springs, dashpots and point masses. */
#ifndef APPS_DECK_ASSEMBLY_H
#define APPS_DECK_ASSEMBLY_H

#include "deck/mesh.h"

/* A bolt's nodes in its cut, which the elements behind its faces no longer have. */
typedef struct {
  Use     use;
  Faces   faces;
  Indices nodes;
  double  axis[3];
} Cut;

/* An extra node that has a spring, a dashpot or a mass, and the equations that give its unknowns. */
typedef struct {
  int     extra; /* its index among the extra nodes */
  size_t  first, equations;
  double  stiffness, damping, mass;
  int64_t element;
} Lump;

typedef struct {
  Dictionary interactions; /* of cards */
  Dictionary tie_names, section_numbers;
  LIST(Tie) ties;
  LIST(int64_t) tied_nodes;
  LIST(ContactPair) contacts;
  LIST(const char *) interaction_of; /* each of those */
  LIST(Link) links;
  LIST(LinkNode) link_nodes; /* of one link after another */
  LIST(Cut) cuts;
  LIST(Coupling) couplings;
  LIST(CrossSection) sections;
  LIST(Lump) lumps;
  LIST(LineElement) lines;
  Indices attached; /* nodes that equations or lumps name one by one */
} DeckAssembly;

/* ---- ties.c ---- */

CardReader ReadTie;
/* The current line has the slave, and then the master. Without a name, it is called after those. */
Tie *ReadPair(Reader *r, const char *name);
/* A name that is taken gets a number. */
const char *UniqueJointName(Reader *r, const char *name);
/* The faces of a surface that the current card needs. */
const Faces *NeedFaces(Reader *r, const char *name);
Surface      SurfaceOfFaces(Reader *r, const Faces *faces);
Surface      SurfaceOfNodes(Reader *r, const Indices *nodes);
/* It is rigid until the caller says otherwise. */
Tie *AddTie(Reader *r, const char *name, Surface slave, const Indices *slave_nodes, const Faces *master);
/* The index of the section for a surface, which is added unless it is there. */
int  CrossSectionOf(Reader *r, const char *surface);
void FinishAssembly(Reader *r);

/* ---- contact.c, mpcs.c ---- */

CardReader BeginInteraction, ScreenContactPair, ReadContactPair, ScreenChange, ReadChange, ScreenMpc, ReadMpc;
/* At the lowest temperature, if it has a table. */
double FirstValue(const Number *number);
/* The stiffness of the deck's first material, from which CalculiX takes its defaults. */
double   FirstModulus(const Reader *r);
LinkNode LinkNodeOf(const Reader *r, int node, LinkRole role);
/* Says what the solid's open equation becomes at large strain. */
void RecordLink(Reader *r, LinkKind kind, const double axis[3], int nodes, const LinkNode *node);

/* ---- bolts.c, couplings.c, lumps.c ---- */

CardReader CutBolt, JoinBolts;
CardReader ReadCoupling, CheckFollowsCoupling, ReadDistributingCoupling;
CardReader ReadLumps, CheckLumps;
/* A stiff spring that pulls once two nodes are further apart than the length. */
void AddTether(Reader *r, int first, int second, double length);
/* Gives the lumps' nodes the velocities that follow from the others'. */
NodeValues WithLumpVelocities(Reader *r, NodeValues velocities);
void       FinishLumps(Reader *r, ExtraNode *extra);

#endif
