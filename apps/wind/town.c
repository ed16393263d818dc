#include "wind/town.h"

#include "base/notes.h"
#include "base/world.h"
#include "wind/survey.h"

/* In cells across a building. With fewer than the first it has no wake, and with fewer than the second a rough one. */
static const double TOO_COARSE = 2.5, COARSE = 5.5;
/* Shares of the cross-section. */
static const double HIGH_BLOCKAGE = 0.1, MOST_BLOCKAGE = 0.8;
/* Layers at the inlet and the outlet that must be air. */
enum { CLEAR_LAYERS = 2 };

BuildingName NameOfBuilding(const WindCase *wind, const Building *building)
{
  BuildingName name;

  snprintf(name.text, sizeof name.text, building->number ? "%s/%d" : "%s", wind->building[building->entry].name.text,
           building->number);
  return name;
}

static bool SurveyBox(Survey *survey)
{
  const double *from = survey->entry->from.x, *to = survey->entry->to.x;
  double        inside[4][3];

  for (int k = 0; k < 4; k++) {
    const double  corner[3] = {(k == 1 || k == 2 ? to : from)[0], (k >= 2 ? to : from)[1], (k ? to : from)[2]};
    OutlinePoint *point = SurveyAppend(survey, &survey->points, sizeof *point);

    if (!point || !SurveyPlace(survey, corner, inside[k])) return false;
    *point = (OutlinePoint){inside[k][0], inside[k][1], k == 0};
  }
  return SurveyAddBuilding(survey, 0) && SurveyFillOutline(survey, inside[0][2], inside[1][2]);
}

/* For a message about an entry that is not where it should be. */
static const char *UnitsAdvice(const BuildingEntry *entry)
{
  return entry->stl.text          ? "; if the file is not in metres or has another origin, give 'scale' or 'origin'"
         : entry->footprints.text ? "; if the file has another origin, give 'origin'"
                                  : "";
}

/* The entry's columns and buildings are those from these indices on. */
static bool CheckEntry(Survey *s, size_t first_column, size_t first_building)
{
  const CofemLatticeColumn *column = s->columns.item;
  const Building           *building = s->buildings.item;
  const Name                name = s->entry->name;
  const double             *from = s->wind->domain.from.x, *to = s->wind->domain.to.x;
  char                      extent[256];
  bool                      meets = true, small = false;

  snprintf(extent, sizeof extent, "goes from (%g, %g, %g) to (%g, %g, %g)", s->low[0], s->low[1], s->low[2], s->high[0],
           s->high[1], s->high[2]);
  for (int d = 0; d < 3; d++) meets &= s->high[d] > from[d] && s->low[d] < to[d];
  for (size_t b = first_building; b < s->buildings.count; b++) small |= building[b].across > 0;
  if (s->columns.count == first_column && meets && (small || s->entry->stl.text))
    return SurveyFail(s, name.place, "the spacing %g is too coarse for '%s', which %s and gets no cell%s",
                      s->setup->spacing, name.text, extent, UnitsAdvice(s->entry));
  if (s->columns.count == first_column)
    return SurveyFail(s, name.place, "'%s' is outside the domain: it %s%s", name.text, extent, UnitsAdvice(s->entry));
  for (size_t c = first_column; c < s->columns.count; c++)
    if (column[c].x < CLEAR_LAYERS || column[c].x >= s->setup->cells[0] - CLEAR_LAYERS)
      return SurveyFail(s, name.place,
                        "building '%s' reaches the %s of the domain, where the wind needs open ground; extend the "
                        "domain, as '%s' %s%s",
                        NameOfBuilding(s->wind, &building[column[c].body]).text,
                        column[c].x < CLEAR_LAYERS ? "inlet" : "outlet", name.text, extent, UnitsAdvice(s->entry));
  for (size_t c = first_column; c < s->columns.count; c++)
    if (column[c].y == 0 || column[c].y == s->setup->cells[1] - 1 || column[c].top == s->setup->cells[2]) {
      SurveyNote(s, name.place, "building '%s' reaches %s of the domain, and is cut off there",
                 NameOfBuilding(s->wind, &building[column[c].body]).text,
                 column[c].top == s->setup->cells[2] ? "the top" : "a side");
      break;
    }
  return true;
}

static bool CheckSizes(Survey *s)
{
  const Building *all = s->buildings.item, *example = NULL;
  const Place     place = s->wind->domain.spacing.place;
  const double    spacing = s->setup->spacing;
  size_t          inside = 0, too_coarse = 0, coarse = 0, lost = 0;

  for (const Building *b = all; b < all + s->buildings.count; b++) {
    if (b->across == 0) continue;
    inside++;
    coarse += b->across < COARSE;
    too_coarse += b->across < TOO_COARSE;
    lost += b->cells == 0;
    if (b->across < TOO_COARSE && (!example || b->across > example->across)) example = b;
  }
  if (example && 2 * too_coarse > inside)
    return SurveyFail(
        s, place, "the spacing %g is too coarse for the buildings: '%s' is only %.2g cells across; take %.2g or less",
        spacing, NameOfBuilding(s->wind, example).text, example->across, example->across * spacing / 8);
  if (example)
    SurveyNote(s, place,
               "%zu of the %zu buildings, such as '%s', are under %g cells across, and %zu of them get no cell",
               too_coarse, inside, NameOfBuilding(s->wind, example).text, TOO_COARSE, lost);
  if (2 * coarse > inside)
    SurveyNote(s, place,
               "most buildings are under %g cells across, so the wind near them is rough; 10 or more are usual",
               COARSE);
  if (inside < s->buildings.count)
    SurveyNote(s, NOWHERE, "%zu of the %zu buildings are outside the domain", s->buildings.count - inside,
               s->buildings.count);
  return true;
}

static int CompareColumns(const void *first, const void *second)
{
  const CofemLatticeColumn *a = first, *b = second;

  if (a->y != b->y) return a->y - b->y;
  if (a->x != b->x) return a->x - b->x;
  return a->bottom != b->bottom ? a->bottom - b->bottom : a->body - b->body;
}

/* A cell in two buildings belongs to the one that begins lower, or else to the earlier. */
static void SortColumns(List *columns)
{
  CofemLatticeColumn *column = columns->item;
  size_t              kept = 0;

  if (columns->count) qsort(column, columns->count, sizeof *column, CompareColumns);
  for (size_t c = 0; c < columns->count; c++) {
    if (kept && column[kept - 1].x == column[c].x && column[kept - 1].y == column[c].y)
      column[c].bottom = PetscMax(column[c].bottom, column[kept - 1].top);
    if (column[c].bottom < column[c].top) column[kept++] = column[c];
  }
  columns->count = kept;
}

static PetscErrorCode SurveyAll(Survey *s)
{
  PetscFunctionBegin;
  for (int e = 0; e < s->wind->buildings; e++) {
    const size_t columns = s->columns.count, buildings = s->buildings.count;

    s->entry = &s->wind->building[e];
    for (int d = 0; d < 3; d++) s->low[d] = INFINITY, s->high[d] = -INFINITY;
    const bool done = (s->entry->stl.text ? SurveyStl : s->entry->footprints.text ? SurveyFootprints : SurveyBox)(s);

    PetscCall(PoolRelease(s->scratch));
    if (!done || !CheckEntry(s, columns, buildings)) PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (s->buildings.count && CheckSizes(s)) SortColumns(&s->columns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseSurvey(void *memory)
{
  Survey *survey = memory;

  free(survey->columns.item);
  free(survey->buildings.item);
  free(survey->points.item);
  free(survey->crossings.item);
  return PETSC_SUCCESS;
}

/* Gives all ranks a copy of rank 0's list. */
static PetscErrorCode Share(Pool *pool, const List *list, size_t size, size_t *count, void *result)
{
  MPI_Datatype type;
  int          items = (int)list->count;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Bcast(&items, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  PetscCall(PoolAllocate(pool, items * size, NULL, result));
  PetscCall(PetscMemcpy(*(void **)result, list->item, list->count * size));
  PetscCallMPI(MPI_Type_contiguous((int)size, MPI_BYTE, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCallMPI(MPI_Bcast(*(void **)result, items, type, 0, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Type_free(&type));
  *count = items;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The buildings' cells and bases, now that each cell has one building, and the blockage. */
static PetscErrorCode Measure(Pool *scratch, const CofemLatticeSetup *setup, Town *town)
{
  const double section = (double)setup->cells[1] * setup->cells[2];
  int32_t     *covered_in; /* [nz] one more than the last plane in which the layer had a solid cell */

  PetscFunctionBegin;
  PetscCall(PoolArray(scratch, setup->cells[2], &covered_in));
  for (int32_t b = 0; b < setup->bodies; b++) town->building[b].cells = 0;
  for (const CofemLatticeColumn *c = setup->column; c < setup->column + setup->columns; c++) {
    Building *building = &town->building[c->body];

    building->cells += c->top - c->bottom;
    building->base[0] += (c->x + 0.5) * (c->top - c->bottom);
    building->base[1] += (c->y + 0.5) * (c->top - c->bottom);
    for (int32_t z = c->bottom; z < c->top; z++) {
      town->blockage += (covered_in[z] != c->y + 1) / section;
      covered_in[z] = c->y + 1;
    }
  }
  for (Building *b = town->building; b < town->building + setup->bodies; b++)
    if (b->cells > 0) FrameToCase(setup, (double[]){b->base[0] / b->cells, b->base[1] / b->cells, 0}, b->base);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TownCreate(Pool *pool, const WindCase *wind, CofemLatticeSetup *setup, Town *town)
{
  Pool   *scratch;
  Survey *survey;
  size_t  buildings = 0;

  PetscFunctionBegin;
  *town = (Town){0};
  PetscCall(PoolCreateNested(pool, &scratch));
  PetscCall(PoolAllocate(scratch, sizeof *survey, ReleaseSurvey, &survey));
  survey->wind = wind;
  survey->setup = setup;
  PetscCall(PoolCreateNested(scratch, &survey->scratch));
  if (WorldRank() == 0) PetscCall(SurveyAll(survey));
  PetscCall(RefuseIfAny(survey->fault[0], NOWHERE, "%s", survey->fault));
  for (int n = 0; n < MAX_SURVEY_NOTES; n++) PetscCall(NoteIfAny(n < survey->notes, NOWHERE, "%s", survey->note[n]));
  PetscCall(Share(pool, &survey->columns, sizeof *setup->column, &setup->columns, &setup->column));
  PetscCall(Share(pool, &survey->buildings, sizeof *town->building, &buildings, &town->building));
  setup->bodies = (int32_t)buildings;
  PetscCall(Measure(scratch, setup, town));
  PetscCall(PoolRelease(scratch));
  REQUIRE(
      town->blockage <= MOST_BLOCKAGE, wind->domain.to.place,
      "the blockage is too high: the buildings cover %.0f%% of the domain's cross-section; make it higher and wider",
      100 * town->blockage);
  PetscCall(
      NoteIfAny(town->blockage > HIGH_BLOCKAGE, wind->domain.to.place,
                "the blockage is high: the buildings cover %.0f%% of the domain's cross-section, which speeds the "
                "wind up; a higher or wider domain brings it under %.0f%%",
                100 * town->blockage, 100 * HIGH_BLOCKAGE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
