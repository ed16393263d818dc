#include "model/table.h"

#include "base/input_file.h"
#include "base/world.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_BYTES = 1 << 30, MAX_COLUMNS = 256 };

typedef struct {
  char *at;
  int   line;
  char  separator; /* a blank stands for any run of blanks */
} Cursor;

static PetscErrorCode LoadText(Pool *pool, Name path, char **text)
{
  InputFile   file = {0};
  const char *fault = NULL;

  PetscFunctionBegin;
  if (WorldRank() == 0) fault = InputFileRead(pool, path.text, MAX_BYTES, &file);
  if (WorldRank() == 0 && !fault) fault = InputFileDecode(pool, &file);
  PetscCall(RefuseIfAny(fault, path.place, "cannot read the table %s: %s", path.text, fault ? fault : ""));
  int size = (int)file.size;
  PetscCallMPI(MPI_Bcast(&size, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  if (!file.bytes) PetscCall(PoolArray(pool, size + 1, &file.bytes));
  PetscCallMPI(MPI_Bcast(file.bytes, size, MPI_CHAR, 0, PETSC_COMM_WORLD));
  *text = file.bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes all line ends \n, and no-break spaces and Unicode's minus plain. It returns the number of lines. */
static int Normalise(char *text)
{
  char *to = text;
  int   lines = 1;

  for (const char *c = text; *c; c++) {
    char plain = *c;

    if (*c == '\r') plain = '\n', c += c[1] == '\n';
    else if (strncmp(c, "\xC2\xA0", 2) == 0) plain = ' ', c += 1;
    else if (strncmp(c, "\xE2\x88\x92", 3) == 0) plain = '-', c += 2;
    lines += plain == '\n';
    *to++ = plain;
  }
  *to = '\0';
  return lines;
}

static void SkipLine(Cursor *cursor)
{
  cursor->at += strcspn(cursor->at, "\n");
  cursor->at += *cursor->at == '\n';
  cursor->line++;
}

/* Skips comments, and lines without a value. It returns false at the end. */
static bool FindRow(Cursor *cursor)
{
  for (; *cursor->at; SkipLine(cursor)) {
    const char first = cursor->at[strspn(cursor->at, " \t,;\"")];

    if (first && first != '\n' && cursor->at[strspn(cursor->at, " \t")] != '#') return true;
  }
  return false;
}

/* Cuts a field out of the text, and returns the character that ended it. */
static char TakeField(Cursor *cursor, char **field)
{
  char *from = cursor->at + strspn(cursor->at, cursor->separator == '\t' ? " " : " \t"), *to = *field = from;
  bool  quoted = false;

  for (; *from && (quoted || (*from != '\n' && *from != cursor->separator)); from++) {
    cursor->line += *from == '\n';
    if (*from != '"') *to++ = *from;
    else if (quoted && from[1] == '"') *to++ = *from++;
    else quoted = !quoted;
  }
  const char end = *from;

  while (to > *field && isspace((unsigned char)to[-1])) to--;
  *to = '\0';
  cursor->at = from + (end != '\0');
  cursor->line += end == '\n';
  return end;
}

/* Keeps the first `room` fields of a row. It returns the number up to the last that is not empty. */
static int TakeRow(Cursor *cursor, int room, char **field)
{
  static char none[] = "";
  int         filled = 0;
  char        end = cursor->separator;

  for (int k = 0; k < room; k++) field[k] = none;
  for (int k = 0; end == cursor->separator; k++) {
    char *text;

    end = TakeField(cursor, &text);
    if (k < room) field[k] = text;
    if (text[0]) filled = k + 1;
  }
  return filled;
}

/* Excel may name the separator in a first line. Otherwise the header tells it. */
static void FindSeparator(Cursor *cursor)
{
  if (strncasecmp(cursor->at, "sep=", 4) == 0 && cursor->at[4] && strchr(",;\t|", cursor->at[4])) {
    cursor->separator = cursor->at[4];
    SkipLine(cursor);
    (void)FindRow(cursor);
    return;
  }
  cursor->separator = ' ';
  for (const char *c = "\t,;"; *c; c++)
    if (memchr(cursor->at, *c, strcspn(cursor->at, "\n"))) cursor->separator = *c;
}

static PetscErrorCode ReadHeader(Pool *pool, Cursor *cursor, Table *table)
{
  const Place place = {table->path, table->header_line = cursor->line};

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, MAX_COLUMNS, &table->name));
  PetscCall(PoolArray(pool, MAX_COLUMNS, &table->unit));
  table->columns = TakeRow(cursor, MAX_COLUMNS, table->name);
  REQUIRE(table->columns <= MAX_COLUMNS, place, "there are more than %d columns, which is the limit", MAX_COLUMNS);
  for (int c = 0; c < table->columns; c++) {
    char *const name = table->name[c], *end = name + strcspn(name, "([");

    for (char *letter = name; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    table->unit[c] = end + (*end != '\0');
    table->unit[c][strcspn(table->unit[c], ")]")] = '\0';
    while (end > name && end[-1] == ' ') end--;
    *end = '\0';
    REQUIRE(!name[0] || TableColumn(table, name) == c, place, "two columns are named '%.100s'", name);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsSpeltAsNumber(const char *text)
{
  return text[0] && !text[strspn(text, "0123456789+-.,eE")];
}

PetscErrorCode TableRead(Pool *pool, Name path, Table *table)
{
  const Place file = {path.text, 0};
  Cursor      cursor = {.line = 1};

  PetscFunctionBegin;
  *table = (Table){.path = path.text};
  PetscCall(LoadText(pool, path, &cursor.at));
  const size_t lines = Normalise(cursor.at), bytes = strlen(cursor.at);

  REQUIRE(FindRow(&cursor), file, "the table is empty");
  FindSeparator(&cursor);
  PetscCall(ReadHeader(pool, &cursor, table));
  REQUIRE(lines * table->columns <= 4 * bytes + 100000, file, "most of the table's cells are empty; remove them");
  PetscCall(PoolArray(pool, lines * table->columns + 1, &table->cell));
  PetscCall(PoolArray(pool, lines, &table->line));
  for (; FindRow(&cursor); table->rows++) {
    char      **row = table->cell + (size_t)table->rows * table->columns;
    const Place place = {table->path, table->line[table->rows] = cursor.line};
    const int   filled = TakeRow(&cursor, table->columns, row);

    REQUIRE(filled <= table->columns, place, "this row has %d values, and the header %d%s", filled, table->columns,
            cursor.separator == ',' ? "; with decimal commas, put semicolons between the columns" : "");
    for (int c = 0; c < filled; c++) table->decimal_comma |= IsSpeltAsNumber(row[c]) && strchr(row[c], ',');
  }
  REQUIRE(table->rows > 0, file, "the table has no rows below its header");
  PetscFunctionReturn(PETSC_SUCCESS);
}

int TableColumn(const Table *table, const char *name)
{
  for (int c = 0; c < table->columns; c++)
    if (strcmp(table->name[c], name) == 0) return c;
  return -1;
}

static PetscErrorCode ReadCell(const Table *table, int row, int column, double *value)
{
  const char *text = table->cell[(size_t)row * table->columns + column], *name = table->name[column];
  const Place place = {table->path, table->line[row]};
  char        number[64], *end;

  PetscFunctionBegin;
  REQUIRE(text[0], place, "%s has no value", name);
  REQUIRE(!table->decimal_comma || !strchr(text, '.'), place,
          "%s '%.100s' has a point, but numbers in this table have commas; use one mark for decimals, and none for "
          "thousands",
          name, text);
  PetscCall(PetscStrncpy(number, text, sizeof number));
  if (strchr(number, ',')) *strchr(number, ',') = '.';
  *value = strtod(number, &end);
  REQUIRE(IsSpeltAsNumber(text) && (size_t)(end - number) == strlen(text) && isfinite(*value), place,
          "%s '%.100s' is not a number", name, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TableNumbers(Pool *pool, const Table *table, const char *name, const char *units, double **values)
{
  const Place header = {table->path, table->header_line};
  const int   column = TableColumn(table, name);
  NameList    names = {0};
  char        unit[64];

  PetscFunctionBegin;
  for (int c = 0; c < table->columns; c++) NameListAdd(&names, table->name[c]);
  REQUIRE(column >= 0, header, "the header has no column '%s', only %s", name, names.text);
  snprintf(unit, sizeof unit, "|%.50s|", table->unit[column]);
  REQUIRE(!table->unit[column][0] || strstr(units, unit), header, "%s is in '%.50s'; give it in %.*s", name,
          table->unit[column], (int)strcspn(units + 1, "|"), units + 1);
  PetscCall(PoolArray(pool, table->rows, values));
  for (int row = 0; row < table->rows; row++) PetscCall(ReadCell(table, row, column, &(*values)[row]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
