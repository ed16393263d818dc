#include "wind/survey.h"

enum { MAX_BUILDINGS = 200000 };

/* In cells. A wall through the centres of cells would leave them to rounding, so all shapes are moved this much. The
 * three differ, so that a diagonal through centres misses them too. */
static const double NUDGE[3] = {1.0e-4, 1.7e-4, 2.9e-4};

bool SurveyFail(Survey *survey, Place place, const char *format, ...)
{
  va_list values;

  va_start(values, format);
  PlaceFormat(survey->fault, sizeof survey->fault, place, format, values);
  va_end(values);
  return false;
}

void SurveyNote(Survey *survey, Place place, const char *format, ...)
{
  va_list values;

  if (survey->notes == MAX_SURVEY_NOTES) {
    snprintf(survey->note[MAX_SURVEY_NOTES - 1], sizeof *survey->note, "there are more notes on the buildings");
    return;
  }
  va_start(values, format);
  PlaceFormat(survey->note[survey->notes++], sizeof *survey->note, place, format, values);
  va_end(values);
}

void *SurveyAppend(Survey *survey, List *list, size_t size)
{
  if (list->count == list->capacity) {
    void *larger = realloc(list->item, (2 * list->capacity + 64) * size);

    if (!larger) {
      SurveyFail(survey, survey->entry->name.place, "there is no memory left for the buildings");
      return NULL;
    }
    *list = (List){larger, list->count, 2 * list->capacity + 64};
  }
  return (char *)list->item + size * list->count++;
}

bool SurveyPlace(Survey *survey, const double point[3], double inside[3])
{
  FrameToLattice(survey->setup, point, inside);
  for (int d = 0; d < 3; d++) {
    if (!(fabs(inside[d]) < 1e20))
      return SurveyFail(survey, survey->entry->name.place, "'%s' has a point at (%g, %g, %g)", survey->entry->name.text,
                        point[0], point[1], point[2]);
    inside[d] += NUDGE[d];
    survey->low[d] = fmin(survey->low[d], point[d]);
    survey->high[d] = fmax(survey->high[d], point[d]);
  }
  return true;
}

Building *SurveyAddBuilding(Survey *survey, int number)
{
  if (survey->buildings.count == MAX_BUILDINGS) {
    SurveyFail(survey, survey->entry->name.place, "there are more than %d buildings, which is the limit",
               MAX_BUILDINGS);
    return NULL;
  }
  Building *building = SurveyAppend(survey, &survey->buildings, sizeof *building);

  if (building) *building = (Building){.entry = (int)(survey->entry - survey->wind->building), .number = number};
  return building;
}

bool SurveyAddColumn(Survey *survey, CofemLatticeColumn column)
{
  if ((double)survey->columns.count > fmin(1e5 + FrameCells(survey->setup) / 2, 1e8))
    return SurveyFail(survey, survey->entry->name.place, "the buildings lie on each other many times over");
  CofemLatticeColumn *added = SurveyAppend(survey, &survey->columns, sizeof column);

  if (added) *added = column;
  ((Building *)survey->buildings.item)[column.body].cells += column.top - column.bottom;
  return added;
}

double SizeAcross(double a, double b, double c)
{
  const double least = fmin(a, fmin(b, c)), middle = fmax(fmin(a, b), fmin(fmax(a, b), c));

  return least < 0.999 ? least : middle;
}

/* The first cell whose centre is not below x, within 0 and `cells`. */
static int32_t FirstCell(double x, int32_t cells)
{
  return (int32_t)fmin(fmax(ceil(x - 0.5), 0), cells);
}

static int CompareNumbers(const void *first, const void *second)
{
  const double a = *(const double *)first, b = *(const double *)second;

  return (a > b) - (a < b);
}

/* Where the outline crosses the line of this y, ascending. */
static bool FindCrossings(Survey *survey, double y)
{
  const OutlinePoint *point = survey->points.item;

  survey->crossings.count = 0;
  for (size_t k = 0, ring = 0; k < survey->points.count; k++) {
    if (point[k].begins_ring) ring = k;
    const OutlinePoint a = point[k],
                       b = point[k + 1 < survey->points.count && !point[k + 1].begins_ring ? k + 1 : ring];

    if ((a.y <= y) == (b.y <= y)) continue;
    double *x = SurveyAppend(survey, &survey->crossings, sizeof *x);

    if (!x) return false;
    *x = a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
  }
  if (survey->crossings.count) qsort(survey->crossings.item, survey->crossings.count, sizeof(double), CompareNumbers);
  return true;
}

/* The outer ring counts as the rectangle with its area and perimeter. */
static double OutlineAcross(const Survey *survey, double height)
{
  const OutlinePoint *p = survey->points.item;
  double              area = 0, half = 0;

  for (size_t k = 0; k < survey->points.count && (k == 0 || !p[k].begins_ring); k++) {
    const OutlinePoint a = p[k], b = p[k + 1 < survey->points.count && !p[k + 1].begins_ring ? k + 1 : 0];

    area += 0.5 * ((a.x - p->x) * (b.y - p->y) - (b.x - p->x) * (a.y - p->y));
    half += 0.5 * hypot(b.x - a.x, b.y - a.y);
  }
  const double length = 0.5 * (half + sqrt(fmax(0, half * half - 4 * fabs(area))));

  return SizeAcross(length, length > 0 ? fabs(area) / length : 0, height);
}

bool SurveyFillOutline(Survey *survey, double bottom, double top)
{
  const int32_t      *cells = survey->setup->cells;
  const OutlinePoint *point = survey->points.item;
  Building           *building = (Building *)survey->buildings.item + survey->buildings.count - 1;
  CofemLatticeColumn  column = {.bottom = FirstCell(bottom, cells[2]),
                                .top = FirstCell(top, cells[2]),
                                .body = (int32_t)survey->buildings.count - 1};
  double              low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};

  for (size_t k = 0; k < survey->points.count; k++) {
    low[0] = fmin(low[0], point[k].x), high[0] = fmax(high[0], point[k].x);
    low[1] = fmin(low[1], point[k].y), high[1] = fmax(high[1], point[k].y);
  }
  /* A building that lies wholly outside keeps the size 0. */
  if (high[0] > 0 && low[0] < cells[0] && high[1] > 0 && low[1] < cells[1] && top > 0 && bottom < cells[2])
    building->across = fmax(building->across, fmax(1e-9, OutlineAcross(survey, top - bottom)));
  for (column.y = FirstCell(low[1], cells[1]); column.bottom < column.top && column.y < FirstCell(high[1], cells[1]);
       column.y++) {
    if (!FindCrossings(survey, column.y + 0.5)) return false;
    const double *x = survey->crossings.item;

    for (size_t k = 0; k + 1 < survey->crossings.count; k += 2)
      for (column.x = FirstCell(x[k], cells[0]); column.x < FirstCell(x[k + 1], cells[0]); column.x++)
        if (!SurveyAddColumn(survey, column)) return false;
  }
  survey->points.count = 0;
  return true;
}
