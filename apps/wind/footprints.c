/* GeoJSON (RFC 7946): polygons with a height, in longitude and latitude or in metres. */
#include "base/input_file.h"
#include "wind/survey.h"

#include <jansson.h>

enum { MAX_BYTES = 1 << 28 };

/* Of WGS 84. */
static const double EQUATOR_RADIUS = 6378137, ECCENTRICITY_SQUARED = 6.69437999014e-3;
/* In degrees, about 1 km. No building is larger. */
static const double LARGEST_IN_DEGREES = 0.01;

typedef struct {
  Survey *survey;
  Place   file;
  size_t  feature; /* in hand, from 1 */
  json_t *object;  /* that feature */
  size_t  polygons;
  double  low[2], high[2], largest; /* in the file's coordinates: the extent of all, and the size of the largest ring */
  bool    geographic;
  double  origin[2], height;
} Reader;

/* It is given the rings of one polygon. */
typedef bool PolygonVisitor(Reader *r, json_t *rings);

static bool IsOfType(json_t *object, const char *type)
{
  const char *given = json_string_value(json_object_get(object, "type"));

  return given && strcmp(given, type) == 0;
}

static bool Fail(Reader *r, const char *fault)
{
  return SurveyFail(r->survey, r->file, "feature %zu %s", r->feature, fault);
}

/* Points and lines enclose nothing. Jansson limits the depth. */
static bool VisitGeometry(Reader *r, json_t *geometry, PolygonVisitor *visit)
{
  static const char *const without_area[] = {"Point", "MultiPoint", "LineString", "MultiLineString"};
  const bool               collection = IsOfType(geometry, "GeometryCollection");
  json_t                  *parts = json_object_get(geometry, collection ? "geometries" : "coordinates");

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(without_area); k++)
    if (IsOfType(geometry, without_area[k]) || json_is_null(geometry)) return true;
  if (!json_is_array(parts) || !(collection || IsOfType(geometry, "Polygon") || IsOfType(geometry, "MultiPolygon")))
    return Fail(r, "has no geometry of a known type with its coordinates");
  if (IsOfType(geometry, "Polygon")) return json_array_size(parts) == 0 || visit(r, parts);
  for (size_t k = 0; k < json_array_size(parts); k++)
    if (!(collection ? VisitGeometry(r, json_array_get(parts, k), visit) : visit(r, json_array_get(parts, k))))
      return false;
  return true;
}

static double Coordinate(json_t *position, int d)
{
  json_t *value = json_array_get(position, d);

  return json_is_number(value) ? json_number_value(value) : NAN;
}

/* The first pass, which also checks the polygons' form. */
static bool MeasurePolygon(Reader *r, json_t *rings)
{
  r->polygons++;
  if (json_array_size(rings) == 0) return Fail(r, "has a polygon that is not a list of rings");
  for (size_t k = 0; k < json_array_size(rings); k++) {
    json_t *ring = json_array_get(rings, k);

    if (json_array_size(ring) < 3) return Fail(r, "has a ring that is not a list of at least three positions");
    for (size_t p = 0; p < json_array_size(ring); p++)
      for (int d = 0; d < 2; d++) {
        const double x = Coordinate(json_array_get(ring, p), d);

        if (!(fabs(x) < 1e12)) return Fail(r, "has a position that is not a list of two or three numbers");
        r->low[d] = fmin(r->low[d], x);
        r->high[d] = fmax(r->high[d], x);
        r->largest = fmax(r->largest, fabs(x - Coordinate(json_array_get(ring, 0), d)));
      }
  }
  return true;
}

/* East and north in the plane that touches the ellipsoid at the origin. */
static void Project(const double origin[2], const double position[2], double point[3])
{
  const double radians = PETSC_PI / 180, east = (position[0] - origin[0]) * radians;
  double       from_axis[2], above_equator[2];

  for (int k = 0; k < 2; k++) {
    const double latitude = (k ? position : origin)[1] * radians;
    const double normal = EQUATOR_RADIUS / sqrt(1 - ECCENTRICITY_SQUARED * PetscSqr(sin(latitude)));

    from_axis[k] = normal * cos(latitude);
    above_equator[k] = normal * (1 - ECCENTRICITY_SQUARED) * sin(latitude);
  }
  point[0] = from_axis[1] * sin(east);
  point[1] = cos(origin[1] * radians) * (above_equator[1] - above_equator[0]) -
             sin(origin[1] * radians) * (from_axis[1] * cos(east) - from_axis[0]);
}

/* OpenStreetMap's heights are texts, such as "12.5" or "12 m". */
static bool ReadHeight(Reader *r)
{
  const char *key = r->survey->entry->height.text;
  json_t     *properties = json_object_get(r->object, "properties"), *value = json_object_get(properties, key);
  char        text[64], *end = text;

  if (!value || json_is_null(value)) {
    NameList known = {0};

    for (void *at = json_object_iter(properties); at; at = json_object_iter_next(properties, at))
      if (!json_is_null(json_object_iter_value(at))) NameListAdd(&known, json_object_iter_key(at));
    return SurveyFail(r->survey, r->file, "feature %zu has no height in a property '%.100s'; it has %.500s", r->feature,
                      key, known.text[0] ? known.text : "none");
  }
  snprintf(text, sizeof text, "%s", json_is_string(value) ? json_string_value(value) : "");
  char *comma = strchr(text, ',');

  if (comma && strspn(comma + 1, "0123456789") < 3) *comma = '.';
  r->height = json_is_number(value) ? json_number_value(value) : strtod(text, &end);
  end += strspn(end, " ");
  if (r->height > 0 && r->height < 1e9 && (!*end || strcmp(end, "m") == 0)) return true;
  if (json_is_number(value)) snprintf(text, sizeof text, "%g", r->height);
  return SurveyFail(r->survey, r->file, "feature %zu has the %.100s '%s', which is not a positive number of metres",
                    r->feature, key, text);
}

static bool AddBuilding(Reader *r)
{
  json_t   *properties = json_object_get(r->object, "properties");
  json_t   *labels[] = {json_object_get(properties, "name"), json_object_get(r->object, "id"),
                        json_object_get(properties, "id")};
  Building *building = ReadHeight(r) ? SurveyAddBuilding(r->survey, (int)r->feature) : NULL;

  for (size_t k = 0; building && !building->label[0] && k < PETSC_STATIC_ARRAY_LENGTH(labels); k++) {
    if (json_is_number(labels[k]))
      snprintf(building->label, sizeof building->label, "%.15g", json_number_value(labels[k]));
    else if (json_is_string(labels[k]) && json_string_length(labels[k]) < sizeof building->label)
      snprintf(building->label, sizeof building->label, "%s", json_string_value(labels[k]));
  }
  return building;
}

/* The second pass. */
static bool FillPolygon(Reader *r, json_t *rings)
{
  Survey      *survey = r->survey;
  const double ground = survey->setup->corner[2];
  double       inside[3] = {0};

  if (r->polygons++ == 0 && !AddBuilding(r)) return false;
  for (size_t k = 0; k < json_array_size(rings); k++)
    for (size_t p = 0; p < json_array_size(json_array_get(rings, k)); p++) {
      json_t       *position = json_array_get(json_array_get(rings, k), p);
      const double  given[2] = {Coordinate(position, 0), Coordinate(position, 1)};
      double        point[3] = {given[0] - r->origin[0], given[1] - r->origin[1], ground + r->height};
      OutlinePoint *corner = SurveyAppend(survey, &survey->points, sizeof *corner);

      if (r->geographic) Project(r->origin, given, point);
      if (!corner || !SurveyPlace(survey, point, inside)) return false;
      *corner = (OutlinePoint){inside[0], inside[1], p == 0};
    }
  survey->low[2] = ground;
  return SurveyFillOutline(survey, 0, inside[2]);
}

/* Counts the features that have no polygon. */
static bool VisitFeatures(Reader *r, json_t *root, PolygonVisitor *visit, size_t *skipped)
{
  json_t      *list = json_is_array(root) ? root : json_object_get(root, "features");
  const size_t count = list ? json_array_size(list) : 1;

  if (list ? !json_is_array(list) : !IsOfType(root, "Feature"))
    return SurveyFail(r->survey, r->file, "this is not GeoJSON: it is neither a FeatureCollection nor a Feature");
  *skipped = 0;
  for (r->feature = 1; r->feature <= count; r->feature++) {
    r->object = list ? json_array_get(list, r->feature - 1) : root;
    r->polygons = 0;
    if (!VisitGeometry(r, json_object_get(r->object, "geometry"), visit)) return false;
    *skipped += r->polygons == 0;
  }
  return *skipped < count || SurveyFail(r->survey, r->file, "there are no polygons");
}

static bool HasOtherFootprints(const Survey *survey)
{
  for (int b = 0; b < survey->wind->buildings; b++)
    if (&survey->wind->building[b] != survey->entry && survey->wind->building[b].footprints.text) return true;
  return false;
}

/* Read as metres, footprints in degrees would be far smaller than a cell. */
static bool ChooseCoordinates(Reader *r, json_t *root)
{
  const Vector *origin = &r->survey->entry->origin;
  json_t       *crs = json_object_get(json_object_get(root, "crs"), "properties");
  const char   *system = json_string_value(json_object_get(crs, "name"));
  double        given[3];

  if (system && (strstr(system, ":3857") || strstr(system, ":900913")))
    return SurveyFail(r->survey, r->file,
                      "the file is in Web Mercator, whose metres are too short; export it in WGS 84");
  r->geographic = r->low[0] >= -180 && r->high[0] <= 360 && r->low[1] >= -90 && r->high[1] <= 90 &&
                  r->largest < fmin(LARGEST_IN_DEGREES, r->survey->setup->spacing);
  VectorEvaluate(origin, (double[3]){0}, given);
  for (int d = 0; d < 2; d++)
    r->origin[d] = origin->length || !r->geographic ? given[d] : 0.5 * (r->low[d] + r->high[d]);
  if (!r->geographic) return true;
  for (int d = 0; d < 2; d++)
    if (fmax(fabs(remainder(r->low[d] - r->origin[d], 360)), fabs(remainder(r->high[d] - r->origin[d], 360))) > 5)
      return SurveyFail(r->survey, origin->length ? origin->place : r->file,
                        "the footprints lie from (%g, %g) to (%g, %g), far from the origin (%g, %g); give 'origin' as "
                        "[longitude, latitude]",
                        r->low[0], r->low[1], r->high[0], r->high[1], r->origin[0], r->origin[1]);
  if (origin->length) return true;
  if (HasOtherFootprints(r->survey))
    return SurveyFail(r->survey, r->survey->entry->name.place,
                      "with several files of footprints, each in longitude and latitude needs its 'origin', such as "
                      "[%.7f, %.7f]",
                      r->origin[0], r->origin[1]);
  SurveyNote(r->survey, r->file,
             "x = y = 0 is at the middle of the footprints, longitude %.7f and latitude %.7f; 'origin' sets it",
             r->origin[0], r->origin[1]);
  return true;
}

bool SurveyFootprints(Survey *survey)
{
  const Name   path = survey->entry->footprints;
  Reader       r = {survey, {path.text, 0}, .low = {INFINITY, INFINITY}, .high = {-INFINITY, -INFINITY}};
  InputFile    file;
  json_error_t error;
  size_t       skipped = 0;
  const char  *fault = InputFileRead(survey->scratch, path.text, MAX_BYTES, &file);

  if (!fault) fault = InputFileDecode(survey->scratch, &file);
  if (fault) return SurveyFail(survey, path.place, "cannot read the footprints %s: %s", path.text, fault);
  json_t *root = json_loadb(file.bytes, file.size, JSON_DECODE_INT_AS_REAL, &error);

  /* Names in a Windows code page are only labels, so their letters beyond ASCII may go. */
  if (!root && json_error_code(&error) == json_error_invalid_utf8) {
    for (char *c = file.bytes; *c; c++)
      if (*c & 0x80) *c = '?';
    root = json_loadb(file.bytes, file.size, JSON_DECODE_INT_AS_REAL, &error);
  }
  if (!root)
    return SurveyFail(survey, (Place){path.text, PetscMax(error.line, 0)}, "this is not valid JSON: %s", error.text);
  const bool done = VisitFeatures(&r, root, MeasurePolygon, &skipped) && ChooseCoordinates(&r, root) &&
                    VisitFeatures(&r, root, FillPolygon, &skipped);

  json_decref(root);
  if (skipped) SurveyNote(survey, r.file, "features without a polygon are left out: %zu", skipped);
  return done;
}
