/* The matrices of a scalar field's elements, a tile at a time, on the host. The functions are in assembly.c. */
#ifndef COFEM_ELEMENT_MATRICES_H
#define COFEM_ELEMENT_MATRICES_H

#include "backend/arrays.h"

enum { MOST_NODE_PAIRS = BACKEND_MAX_NODES * BACKEND_MAX_NODES };

typedef struct {
  int         dimension;
  ElementKind kind;
  /* Of an affine kind: the reference mass matrix, or [nodes][nodes][6] the integrals that multiply the metric G G'. */
  double reference[MOST_NODE_PAIRS * 6];
  double entry[MOST_NODE_PAIRS * ELEMENT_TILE]; /* [nodes][nodes][ELEMENT_TILE] */
} ElementMatrices;

void ElementMatricesSetKind(ElementMatrices *m, int dimension, const ElementKind *kind);
/* Fills in the entries of a tile's first `count` elements. */
void ElementMatricesCompute(ElementMatrices *m, int count, const double *tile);

#endif
