#include "calculix/columns.h"

#include <errno.h>

enum { LONGEST_LINE = 256, LARGEST_POWER = 110 };

void ColumnsOpen(Columns *out, const ResultFile *name)
{
  out->name = name;
  out->file = fopen(name->temporary, "w");
  if (!out->file) out->error = errno;
}

static void Flush(Columns *out)
{
  if (!out->error && fwrite(out->buffer, 1, out->used, out->file) != out->used) out->error = errno;
  out->used = 0;
}

void ColumnsClose(Columns *out)
{
  if (!out->file) return;
  Flush(out);
  if (fclose(out->file) && !out->error) out->error = errno;
  out->file = NULL;
}

void ColumnsFlush(Columns *out, const char *ending)
{
  if (!out->file) return;
  Flush(out);
  if (!out->error && (fputs(ending, out->file) == EOF || fseek(out->file, -(long)strlen(ending), SEEK_CUR) != 0 ||
                      fflush(out->file) != 0))
    out->error = errno;
}

/* Returns the buffer's end, after making room there for LONGEST_LINE characters. */
static char *Room(Columns *out)
{
  if (out->used > COLUMNS_BUFFER - LONGEST_LINE) Flush(out);
  return out->buffer + out->used;
}

void ColumnsPut(Columns *out, const char *text)
{
  for (; *text; text++) {
    *Room(out) = *text;
    out->used++;
  }
}

void ColumnsPrint(Columns *out, const char *format, ...)
{
  char   *text = Room(out);
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(text, LONGEST_LINE, format, arguments);
  va_end(arguments);
  out->used += strlen(text);
}

void ColumnsInteger(Columns *out, int width, int64_t value)
{
  char    *text = Room(out);
  uint64_t rest = value;

  out->used += width;
  memset(text, ' ', 2 * ID_WIDTH);
  do text[--width] = (char)('0' + rest % 10);
  while ((rest /= 10) && width);
}

static double PowerOfTen(int exponent)
{
  static double table[2 * LARGEST_POWER + 1];
  double       *power = &table[LARGEST_POWER + exponent];

  if (*power == 0) *power = pow(10, exponent);
  return *power;
}

/* Gives the significant digits as a whole number. Fails for an exponent near three digits, and so close to half-way
 * between two results that the error of scaling could decide. */
static bool Round(double size, int decimals, unsigned *digits, int *exponent)
{
  const double limit = PowerOfTen(decimals + 1);
  uint64_t     bits;

  *digits = *exponent = 0;
  if (size == 0) return true;
  if (!(size > 1e-98 && size < 1e98)) return false;
  memcpy(&bits, &size, sizeof bits);
  /* The binary exponent times log10(2), rounded down, is the decimal one or one less. */
  *exponent = (((int)(bits >> 52) - 1023) * 78913) >> 18;
  *exponent += size >= PowerOfTen(*exponent + 1);

  const double scaled = size * PowerOfTen(decimals - *exponent) + 0.5;

  *digits = (unsigned)scaled;
  return *digits < limit && fabs(scaled - *digits - 0.5) < 0.499999;
}

static void PutReal(char *text, int width, int decimals, double value)
{
  char    *at = text + width;
  unsigned digits;
  int      exponent;

  if (!Round(fabs(value), decimals, &digits, &exponent)) {
    if (snprintf(text, LONGEST_LINE, "%+.*E", decimals, value) > decimals + 7) decimals--;
    snprintf(text, LONGEST_LINE, "%*.*E", width, decimals, value);
    return;
  }
  memset(text, ' ', 8);
  *--at = (char)('0' + abs(exponent) % 10);
  *--at = (char)('0' + abs(exponent) / 10);
  *--at = exponent < 0 ? '-' : '+';
  *--at = 'E';
  for (int i = 0; i < decimals; i++, digits /= 10) *--at = (char)('0' + digits % 10);
  *--at = '.';
  *--at = (char)('0' + digits);
  *--at = value < 0 ? '-' : ' ';
}

void ColumnsReals(Columns *out, int width, int decimals, int count, const double *values)
{
  for (int i = 0; i < count; i++) {
    PutReal(Room(out), width, decimals, values[i]);
    out->used += width;
  }
}

void ColumnsFortran(Columns *out, int width, int digits, int count, const double *values)
{
  for (const double *value = values; value < values + count; value++) {
    const double size = fabs(*value) < 1e-99 ? 0 : fabs(*value);
    char         text[32];

    snprintf(text, sizeof text, "%.*E", PetscClipInterval(digits - 1, 1, 15), size);
    ColumnsPrint(out, "%*s0.%c%.*sE%+03d", width - digits - 6, *value < 0 && size > 0 ? "-" : "", text[0], digits - 1,
                 text + 2, atoi(text + digits + 2) + (size != 0));
  }
}

PetscErrorCode ColumnsCheck(const Columns *out)
{
  char message[PETSC_MAX_PATH_LEN] = "";

  PetscFunctionBegin;
  if (out->error) snprintf(message, sizeof message, "cannot write %s: %s", out->name->path, strerror(out->error));
  PetscCall(CofemErrorShare(PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
