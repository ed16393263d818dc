/* STL files, in ASCII or binary. Only the triangles' corners count; their normals and their order do not. */
#include "base/input_file.h"
#include "wind/survey.h"

#include <endian.h>
#include <strings.h>

enum { HEADER_BYTES = 84, TRIANGLE_BYTES = 50, MAX_BYTES = 1 << 30 };

#define BLANKS " \t\r\n\f\v\x1A"

static bool AddCorner(Survey *survey, List *corners, const double given[3])
{
  double *inside = SurveyAppend(survey, corners, sizeof(double[3])), origin[3], point[3];

  VectorEvaluate(&survey->entry->origin, (double[3]){0}, origin);
  for (int d = 0; d < 3; d++) point[d] = (given[d] - origin[d]) * survey->entry->scale.value;
  return inside && SurveyPlace(survey, point, inside);
}

static uint32_t WordAt(const char *bytes)
{
  uint32_t word;

  memcpy(&word, bytes, sizeof word);
  return le32toh(word);
}

/* Some programs leave the count at 0, and some add a few bytes at the end. */
static bool ReadBinary(Survey *survey, InputFile file, List *corners)
{
  const Place place = {survey->entry->stl.text, 0};

  if (file.size < HEADER_BYTES) return SurveyFail(survey, place, "this is not an STL file, or is cut short");
  const size_t stated = WordAt(file.bytes + HEADER_BYTES - 4), held = (file.size - HEADER_BYTES) / TRIANGLE_BYTES;

  if (stated != held && (stated || (file.size - HEADER_BYTES) % TRIANGLE_BYTES))
    return SurveyFail(survey, place,
                      "this is not an STL file, or is cut short: it states %zu triangles, and has room for %zu", stated,
                      held);
  for (size_t c = 0; c < 3 * held; c++) {
    const char *at = file.bytes + HEADER_BYTES + c / 3 * TRIANGLE_BYTES + (1 + c % 3) * sizeof(float[3]);
    double      given[3];

    for (size_t d = 0; d < 3; d++) {
      const uint32_t bits = WordAt(at + d * sizeof bits);
      float          value;

      memcpy(&value, &bits, sizeof value);
      given[d] = value;
    }
    if (!AddCorner(survey, corners, given)) return false;
  }
  return true;
}

typedef struct {
  char *at;
  int   line;
} Cursor;

/* Moves to the next word, and returns its length. */
static size_t FindWord(Cursor *cursor)
{
  for (; *cursor->at && strchr(BLANKS, *cursor->at); cursor->at++)
    cursor->line += *cursor->at == '\n' || (*cursor->at == '\r' && cursor->at[1] != '\n');
  return strcspn(cursor->at, BLANKS);
}

static bool TakeWord(Cursor *cursor, const char *word)
{
  const bool found = FindWord(cursor) == strlen(word) && strncasecmp(cursor->at, word, strlen(word)) == 0;

  if (found) cursor->at += strlen(word);
  return found;
}

/* Programs in some locales write decimal commas, and those in Fortran a D for the exponent. */
static bool TakeNumber(Cursor *cursor, double *value)
{
  const size_t length = FindWord(cursor);
  char         text[64], *end;

  snprintf(text, sizeof text, "%.*s", (int)PetscMin(length, sizeof text - 1), cursor->at);
  for (char *c = text; *c; c++) *c = (char)(*c == ',' ? '.' : *c == 'D' || *c == 'd' ? 'e' : *c);
  *value = strtod(text, &end);
  if (!length || (size_t)(end - text) != length || !isfinite(*value)) return false;
  cursor->at += length;
  return true;
}

static bool Expected(Survey *survey, Cursor *cursor, const char *what)
{
  const size_t length = FindWord(cursor);
  const Place  place = {survey->entry->stl.text, cursor->line};

  if (!length) return SurveyFail(survey, place, "the STL file is cut short: expected %s", what);
  return SurveyFail(survey, place, "expected the STL format's %s, not '%.*s'", what, (int)PetscMin(length, 40),
                    cursor->at);
}

/* After the word "facet". The normal may be anything, even NaN. */
static bool ReadFacet(Survey *survey, Cursor *cursor, List *corners)
{
  for (int k = 0; k < 5 && !TakeWord(cursor, "outer"); k++) cursor->at += strcspn(cursor->at, BLANKS);
  if (!TakeWord(cursor, "loop")) return Expected(survey, cursor, "'outer loop'");
  for (int c = 0; c < 3; c++) {
    double given[3];

    if (!TakeWord(cursor, "vertex")) return Expected(survey, cursor, "'vertex'");
    for (int d = 0; d < 3; d++)
      if (!TakeNumber(cursor, &given[d])) return Expected(survey, cursor, "three finite numbers of a vertex");
    if (!AddCorner(survey, corners, given)) return false;
  }
  if (!TakeWord(cursor, "endloop")) return Expected(survey, cursor, "'endloop' after three vertices");
  return TakeWord(cursor, "endfacet") || Expected(survey, cursor, "'endfacet'");
}

/* A solid's name is the rest of its line. */
static bool ReadAscii(Survey *survey, Cursor *cursor, List *corners)
{
  while (FindWord(cursor)) {
    if (!TakeWord(cursor, "solid")) return Expected(survey, cursor, "'solid'");
    cursor->at += strcspn(cursor->at, "\r\n");
    while (TakeWord(cursor, "facet"))
      if (!ReadFacet(survey, cursor, corners)) return false;
    if (!TakeWord(cursor, "endsolid") && !TakeWord(cursor, "end"))
      return Expected(survey, cursor, "'facet' or 'endsolid'");
    cursor->at += strcspn(cursor->at, "\r\n");
  }
  return true;
}

/* A binary file's header may begin with "solid" too, but such a file is not text. */
bool SurveyStl(Survey *survey)
{
  const Name  path = survey->entry->stl;
  InputFile   file;
  List        corners = {0};
  const char *fault = InputFileRead(survey->scratch, path.text, MAX_BYTES, &file);

  if (fault) return SurveyFail(survey, path.place, "cannot read the STL file %s: %s", path.text, fault);
  InputFile  text = file;
  const bool is_text = !InputFileDecode(survey->scratch, &text);
  bool done = is_text ? ReadAscii(survey, &(Cursor){text.bytes, 1}, &corners) : ReadBinary(survey, file, &corners);

  if (done && !corners.count) done = SurveyFail(survey, (Place){path.text, 0}, "there are no triangles");
  done = done && SurveyTriangles(survey, corners.count / 3, corners.item);
  free(corners.item);
  return done;
}
