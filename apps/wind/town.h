/* The buildings, as columns of solid cells. A cell is solid if its centre is in a building. */
#ifndef APPS_WIND_TOWN_H
#define APPS_WIND_TOWN_H

#include "wind/frame.h"

/* One building: a box, a feature of the footprints, or a connected part of an STL file. It is a body of the lattice. */
typedef struct {
  int    entry;     /* of the case's buildings */
  int    number;    /* within its file, from 1; 0 for a box */
  char   label[96]; /* a feature's name or id, in UTF-8; or empty */
  double across;    /* the middle one of its three sizes, in cells; its thickness if that is under a cell */
  double base[3];   /* the point of the ground below its centroid */
  double cells;
} Building;

typedef struct {
  Building *building; /* [setup->bodies] in the order of the entries */
  double    blockage; /* the share of the domain's cross-section that the wind finds covered */
} Town;

/* Sets the bodies and the columns. Rank 0 reads the files, and all ranks get the result. */
PetscErrorCode TownCreate(Pool *pool, const WindCase *wind, CofemLatticeSetup *setup, Town *town);

typedef struct {
  char text[300];
} BuildingName;

/* Its entry's name, with a slash and its number if it is from a file. */
BuildingName NameOfBuilding(const WindCase *wind, const Building *building);

#endif
