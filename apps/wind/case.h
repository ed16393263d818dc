/* What a case file with `physics: wind` asks for. docs/wind.md describes its keys. */
#ifndef APPS_WIND_CASE_H
#define APPS_WIND_CASE_H

#include "model/keys.h"

typedef struct {
  Place  place;
  double x[3];
} Point;

typedef struct {
  Name   name;
  Point  from, to;        /* of a box */
  Name   stl, footprints; /* paths */
  Name   height;          /* the footprints' property */
  Number scale;           /* metres in a unit of the STL file */
  Vector origin;          /* the point of the file that is at (0, 0, 0) */
} BuildingEntry;

typedef struct {
  Name   name;
  Point  at, from, to; /* after reading, a point has all three */
  Number rate, puff, start, stop;
} SourceEntry;

typedef struct {
  Name  name;
  Point at;
} ProbeEntry;

typedef struct {
  Name   name;
  Number at[3]; /* one is given */
  int    axis;
} SliceEntry;

typedef struct WindCase {
  struct {
    Point  from, to;
    Number spacing;
  } domain;
  struct {
    Number speed, height, roughness, direction, intensity;
    Name   table;
  } inflow;
  struct {
    Number density, viscosity, diffusivity;
  } air;
  struct {
    Number end, average_from, step, checkpoint_every;
  } time;
  Number         ground_roughness, wall_roughness;
  int            buildings, sources, probes, slices;
  BuildingEntry *building;
  SourceEntry   *source;
  ProbeEntry    *probe;
  SliceEntry    *slice;
} WindCase;

/* Gives the model its one step, its `wind`, and the files that the case names. */
PetscErrorCode WindCaseRead(Entry root, Model *model);

#endif
