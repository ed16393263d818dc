/* Rank 0's work of turning shapes into columns. Its functions are local. Those that return a bool give false after a
 * fault, whose message is then in the Survey. */
#ifndef APPS_WIND_SURVEY_H
#define APPS_WIND_SURVEY_H

#include "wind/town.h"

/* An array from malloc that grows. */
typedef struct {
  void  *item;
  size_t count, capacity;
} List;

enum { MAX_SURVEY_NOTES = 16 };

typedef struct {
  const WindCase          *wind;
  const CofemLatticeSetup *setup;
  Pool                    *scratch; /* released after each entry */
  const BuildingEntry     *entry;   /* in hand */
  List                     columns, buildings;
  List                     points, crossings; /* of the outline in hand: OutlinePoint, and double */
  double                   low[3], high[3];   /* the entry's extent, in the case's coordinates */
  char                     fault[1024], note[MAX_SURVEY_NOTES][512];
  int                      notes;
} Survey;

bool SurveyFail(Survey *survey, Place place, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(3, 4);
void SurveyNote(Survey *survey, Place place, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(3, 4);
/* Room for one more item, or NULL after a fault. */
void *SurveyAppend(Survey *survey, List *list, size_t size);
/* Puts a point of the case into the lattice's coordinates, and into the entry's extent. */
bool SurveyPlace(Survey *survey, const double point[3], double inside[3]);

/* A new building of the entry in hand, or NULL after a fault. It is valid until the next. */
Building *SurveyAddBuilding(Survey *survey, int number);
bool      SurveyAddColumn(Survey *survey, CofemLatticeColumn column);
/* For Building's `across`. */
double SizeAcross(double a, double b, double c);

/* A corner of an outline, in the lattice's coordinates. An outline is one or more rings, which close by themselves. */
typedef struct {
  double x, y;
  bool   begins_ring;
} OutlinePoint;

/* Adds the cells between two heights that an odd number of the rings in `points` enclose to the last building, and
 * empties `points`. The first ring is the outer one. */
bool SurveyFillOutline(Survey *survey, double bottom, double top);

/* The entry in hand, in footprints.c and stl.c. */
bool SurveyFootprints(Survey *survey);
bool SurveyStl(Survey *survey);
/* In voxels.c: the solids that triangles enclose, given as [triangles][3][3] in the lattice's coordinates. */
bool SurveyTriangles(Survey *survey, size_t triangles, const double (*corner)[3][3]);

#endif
