/* A text file of numbers in fixed columns, which rank 0 writes. After a failure, writes are dropped until
 * ColumnsCheck tells all ranks. */
#ifndef APPS_COLUMNS_H
#define APPS_COLUMNS_H

#include "results/files.h"

enum { ID_WIDTH = 10, COLUMNS_BUFFER = 1 << 16 };

typedef struct {
  const ResultFile *name;
  FILE             *file;
  int               error; /* the first errno */
  size_t            used;
  char              buffer[COLUMNS_BUFFER];
} Columns;

/* All functions are local, except ColumnsCheck. */
void ColumnsOpen(Columns *out, const ResultFile *name);
void ColumnsClose(Columns *out);
/* Makes the file whole as it stands, with an ending that the next write replaces. */
void ColumnsFlush(Columns *out, const char *ending);
void ColumnsPut(Columns *out, const char *text);
/* As printf, for a line or less. */
void ColumnsPrint(Columns *out, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
/* As %*d, for a value that is not negative and fits. */
void ColumnsInteger(Columns *out, int width, int64_t value);
/* As %*.*E. An exponent of three digits takes the place of the last decimal, so that the columns hold. */
void ColumnsReals(Columns *out, int width, int decimals, int count, const double *values);
/* As Fortran's Ew.d, which has all digits after the point. */
void           ColumnsFortran(Columns *out, int width, int digits, int count, const double *values);
PetscErrorCode ColumnsCheck(const Columns *out);

#endif
