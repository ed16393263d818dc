#include "fem/elimination.h"

/* Against the terms that went into it, a coefficient below ROUNDING is zero. One below DIGITS may come from the few
 * digits to which the equations were written. */
static const double ROUNDING = 1e-10, DIGITS = 1e-5;

typedef struct {
  PetscInt unknown, next; /* a row, and the first of its terms that has not been looked at */
} Visit;

typedef struct {
  const Equations *equations;
  const bool      *held;
  Elimination     *result;
  PetscInt         pivots;
  PetscInt        *resolved; /* [unknowns] the number of pivots when a row was last free of dependent terms */
  PetscInt        *uses;     /* [unknowns] in the equations as given */
  Visit           *stack;    /* [unknowns] */
  int64_t          room;     /* terms that rows may still grow by */

  /* The row that is being summed: */
  Row       sum;
  double   *gross; /* [unknowns] the sizes of what went into each of its terms */
  PetscInt *place; /* [unknowns] in it, or -1 */
} Work;

static void Add(Work *w, PetscInt unknown, double coefficient)
{
  if (w->place[unknown] < 0) {
    w->place[unknown] = w->sum.length;
    w->gross[w->sum.length] = 0;
    w->sum.term[w->sum.length++] = (Term){unknown, 0};
  }
  w->sum.term[w->place[unknown]].coefficient += coefficient;
  w->gross[w->place[unknown]] += fabs(coefficient);
}

/* Sums the terms, with dependent ones replaced by their rows. Returns the largest size that went into a term. */
static double Substitute(Work *w, Row row)
{
  PetscInt kept = 0;
  double   largest = 0;

  w->sum.length = 0;
  for (const Term *t = row.term; t < row.term + row.length; t++) {
    const Row inner = w->result->row[t->unknown];

    if (!w->result->dependent[t->unknown]) Add(w, t->unknown, t->coefficient);
    for (PetscInt k = 0; k < inner.length; k++)
      Add(w, inner.term[k].unknown, t->coefficient * inner.term[k].coefficient);
  }
  for (PetscInt k = 0; k < w->sum.length; k++) largest = PetscMax(largest, w->gross[k]);
  for (PetscInt k = 0; k < w->sum.length; k++) {
    const Term term = w->sum.term[k];

    w->place[term.unknown] = -1;
    if (fabs(term.coefficient) > PetscMax(ROUNDING * w->gross[k], 1e-13 * largest)) w->sum.term[kept++] = term;
  }
  w->sum.length = kept;
  return largest;
}

static PetscErrorCode Store(Work *w, Row *row)
{
  PetscFunctionBegin;
  w->room -= w->sum.length - row->length;
  w->result->too_long |= w->room < 0;
  PetscCall(PetscFree(row->term));
  PetscCall(PetscMalloc1(w->sum.length + 1, &row->term));
  PetscCall(PetscArraycpy(row->term, w->sum.term, w->sum.length));
  row->length = w->sum.length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsStale(const Work *w, PetscInt unknown)
{
  return w->result->dependent[unknown] && w->resolved[unknown] != w->pivots;
}

/* Frees an unknown's row of dependent terms, and so all rows on the way. A chain may be too long for recursion. */
static PetscErrorCode Resolve(Work *w, PetscInt unknown)
{
  PetscInt depth = 0;

  PetscFunctionBegin;
  if (IsStale(w, unknown)) w->stack[depth++] = (Visit){unknown, 0};
  while (depth > 0 && !w->result->too_long) {
    Visit *visit = &w->stack[depth - 1];
    Row   *row = &w->result->row[visit->unknown];
    bool   changes = false;

    while (visit->next < row->length && !IsStale(w, row->term[visit->next].unknown)) visit->next++;
    if (visit->next < row->length) {
      w->stack[depth++] = (Visit){row->term[visit->next].unknown, 0};
      continue;
    }
    for (PetscInt k = 0; k < row->length; k++) changes |= w->result->dependent[row->term[k].unknown];
    if (changes) Substitute(w, *row);
    if (changes) PetscCall(Store(w, row));
    w->resolved[visit->unknown] = w->pivots;
    depth--;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fewer rows and cells an unknown is in, the better it serves as a pivot. An extra one in a single equation is in
 * none; an extra one in several is likely a rigid body's. */
static double Preference(const Work *w, Row given, PetscInt unknown)
{
  if (unknown >= w->equations->first_extra) return w->uses[unknown] == 1 ? 1000 : 0.1;
  return unknown == given.term[0].unknown ? 10 : 1 + 1.0 / (double)w->uses[unknown];
}

/* The place in the sum of the free term to solve for, or -1 if none is above `least`. */
static PetscInt ChoosePivot(const Work *w, Row given, double least)
{
  PetscInt pivot = -1;
  double   best = 0;

  for (PetscInt k = 0; k < w->sum.length; k++) {
    const Term   term = w->sum.term[k];
    const double score = fabs(term.coefficient) * Preference(w, given, term.unknown);

    if (w->held[term.unknown] || fabs(term.coefficient) <= least || score <= best) continue;
    best = score;
    pivot = k;
  }
  return pivot;
}

static PetscErrorCode MakeDependent(Work *w, PetscInt place)
{
  const Term pivot = w->sum.term[place];

  PetscFunctionBegin;
  w->sum.term[place] = w->sum.term[--w->sum.length];
  for (PetscInt k = 0; k < w->sum.length; k++) w->sum.term[k].coefficient /= -pivot.coefficient;
  PetscCall(Store(w, &w->result->row[pivot.unknown]));
  w->result->dependent[pivot.unknown] = true;
  w->resolved[pivot.unknown] = ++w->pivots;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeCondition(Work *w, PetscInt e)
{
  PetscInt kept = 0;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < w->sum.length; k++)
    if (w->held[w->sum.term[k].unknown]) w->sum.term[kept++] = w->sum.term[k];
  w->sum.length = kept;
  PetscCall(Store(w, &w->result->condition[e]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves equation e for a pivot of at least `least` times its size. With INFINITY, it settles one that has none. */
static PetscErrorCode Treat(Work *w, PetscInt e, double least, bool *done)
{
  const Equations *q = w->equations;
  const Row        given = {q->start[e + 1] - q->start[e], q->term + q->start[e]};

  PetscFunctionBegin;
  for (PetscInt k = 0; k < given.length; k++) PetscCall(Resolve(w, given.term[k].unknown));
  if (w->result->too_long) PetscFunctionReturn(PETSC_SUCCESS);
  const double   size = Substitute(w, given);
  const PetscInt pivot = isinf(least) ? -1 : ChoosePivot(w, given, least * size);

  *done = pivot >= 0 || isinf(least);
  if (pivot >= 0) PetscCall(MakeDependent(w, pivot));
  else if (*done) {
    if (ChoosePivot(w, given, ROUNDING * size) >= 0) w->result->doubtful = e;
    PetscCall(MakeCondition(w, e));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Equations with only small pivots wait, since later ones often determine the same unknowns better. */
static PetscErrorCode TreatAll(Work *w, bool *done)
{
  const double least[] = {1e-2, DIGITS, INFINITY};

  PetscFunctionBegin;
  for (size_t pass = 0; pass < sizeof least / sizeof *least; pass++)
    for (PetscInt e = 0; e < w->equations->count && !w->result->too_long; e++)
      if (!done[e]) PetscCall(Treat(w, e, least[pass], &done[e]));
  for (PetscInt j = 0; j < w->equations->unknowns; j++) PetscCall(Resolve(w, j));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Eliminate(const Equations *equations, const bool *held, Elimination *result)
{
  const PetscInt n = equations->unknowns + 1, terms = equations->start[equations->count];
  Work           w = {.equations = equations, .held = held, .result = result, .room = 20000000 + 20 * (int64_t)terms};
  bool          *done;

  PetscFunctionBegin;
  *result = (Elimination){.unknowns = equations->unknowns, .equations = equations->count, .doubtful = -1};
  PetscCall(PetscCalloc3(n, &result->dependent, n, &result->row, equations->count + 1, &result->condition));
  PetscCall(PetscCalloc7(n, &w.resolved, n, &w.uses, n, &w.stack, n, &w.sum.term, n, &w.gross, n, &w.place,
                         equations->count + 1, &done));
  for (PetscInt j = 0; j < n; j++) w.place[j] = -1;
  for (PetscInt k = 0; k < terms; k++) w.uses[equations->term[k].unknown]++;
  PetscCall(TreatAll(&w, done));
  PetscCall(PetscFree7(w.resolved, w.uses, w.stack, w.sum.term, w.gross, w.place, done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EliminationDestroy(Elimination *elimination)
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < elimination->unknowns; j++) PetscCall(PetscFree(elimination->row[j].term));
  for (PetscInt e = 0; e < elimination->equations; e++) PetscCall(PetscFree(elimination->condition[e].term));
  PetscCall(PetscFree3(elimination->dependent, elimination->row, elimination->condition));
  *elimination = (Elimination){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
