/* A table of values with a header, as spreadsheets save it: with commas, semicolons, tabs or blanks between its
 * columns, quoted or not, and with decimal points or commas. */
#ifndef APPS_TABLE_H
#define APPS_TABLE_H

#include "model/values.h"

typedef struct {
  const char *path;
  int         columns, rows, header_line;
  char      **name, **unit; /* [columns] in lower case; a unit stood in brackets behind the name, or is empty */
  char      **cell;         /* [rows][columns] */
  int        *line;         /* [rows] */
  bool        decimal_comma;
} Table;

/* Only rank 0 opens the file, and all get the table. It has at least one row. */
PetscErrorCode TableRead(Pool *pool, Name path, Table *table);
/* The index of a column, or -1. */
int TableColumn(const Table *table, const char *name);
/* A column's numbers. It is refused if it is missing, or if it has a unit that is not among `units`, which has a bar
 * before and after each. */
PetscErrorCode TableNumbers(Pool *pool, const Table *table, const char *name, const char *units, double **values);

#endif
