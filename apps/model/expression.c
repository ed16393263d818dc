#include "model/expression.h"

#include <ctype.h>

static const Operation negation = {"-", .kind = OPERATION_SUBTRACT};
static const Operation division = {"/", .kind = OPERATION_DIVIDE}; /* only by a count, which needs no function */

typedef struct {
  const char *at;
  Expression *next; /* free; there are two for each byte of the text */
  bool        failed;
} Parser;

static const Expression *ReadChoice(Parser *p);
static const Expression *ReadOperators(Parser *p, int least_precedence);

static const Expression *New(Parser *p, Expression e)
{
  *p->next = e;
  return p->next++;
}

static bool Accept(Parser *p, const char *symbol)
{
  while (isspace((unsigned char)*p->at)) p->at++;
  if (p->failed || strncmp(p->at, symbol, strlen(symbol)) != 0) return false;
  p->at += strlen(symbol);
  return true;
}

static bool AreAlike(const Expression *a, const Expression *b)
{
  if (!a || !b) return a == b;
  return a->kind == b->kind && a->number == b->number && a->variable == b->variable && a->operation == b->operation &&
         AreAlike(a->operand[0], b->operand[0]) && AreAlike(a->operand[1], b->operand[1]) &&
         AreAlike(a->operand[2], b->operand[2]);
}

/* A square that is written as a product, also after a factor or a sign, is bounded as a square. So is a power of 2. */
static const Expression *Combine(Parser *p, const Operation *operation, const Expression *a, const Expression *b)
{
  if (operation->kind == OPERATION_POWER && a && b && b->kind == EXPRESSION_NUMBER && b->number == 2)
    return New(p, (Expression){EXPRESSION_SQUARE, .operand = {a}});
  if (operation->kind == OPERATION_MULTIPLY && a && b) {
    const bool scaled =
        a->kind == EXPRESSION_OPERATION && (a->operation->kind == OPERATION_MULTIPLY || a->operation == &negation);

    if (AreAlike(a, b)) return New(p, (Expression){EXPRESSION_SQUARE, .operand = {b}});
    if (scaled && AreAlike(a->operand[1], b))
      return Combine(p, a->operation, a->operand[0], New(p, (Expression){EXPRESSION_SQUARE, .operand = {b}}));
  }
  return New(p, (Expression){EXPRESSION_OPERATION, .operation = operation, .operand = {a, b}});
}

static const Expression *ReadArguments(Parser *p, const Operation *function)
{
  const Expression *e = ReadChoice(p);
  int               count = 1;

  if (!function->binary) e = Combine(p, function, e, NULL);
  for (; Accept(p, ","); count++) e = Combine(p, function, e, ReadChoice(p));
  p->failed |= !Accept(p, ")");
  if (strcmp(function->name, "avg") != 0) return e;
  return Combine(p, &division, e, New(p, (Expression){EXPRESSION_NUMBER, .number = count}));
}

static const Expression *ReadName(Parser *p)
{
  char name[8] = "";

  for (size_t i = 0; i + 1 < sizeof name && (isalnum((unsigned char)*p->at) || *p->at == '_'); i++) name[i] = *p->at++;
  if (name[0] >= 'x' && name[0] <= 'z' && !name[1])
    return New(p, (Expression){EXPRESSION_VARIABLE, .variable = name[0] - 'x'});
  if (strcmp(name, "t") == 0) return New(p, (Expression){EXPRESSION_VARIABLE, .variable = 0});
  if (strcmp(name, "pi") == 0 || strcmp(name, "_pi") == 0)
    return New(p, (Expression){EXPRESSION_NUMBER, .number = PETSC_PI});
  if (strcmp(name, "_e") == 0) return New(p, (Expression){EXPRESSION_NUMBER, .number = exp(1)});
  for (size_t k = 0; operations[k].name; k++)
    if (strcmp(name, operations[k].name) == 0 && Accept(p, "(")) return ReadArguments(p, &operations[k]);
  p->failed = true;
  return NULL;
}

static const Expression *ReadOperand(Parser *p)
{
  char *end;

  if (Accept(p, "+")) return ReadOperators(p, SIGN_PRECEDENCE);
  if (Accept(p, "-"))
    return Combine(p, &negation, New(p, (Expression){.kind = EXPRESSION_NUMBER}), ReadOperators(p, SIGN_PRECEDENCE));
  if (Accept(p, "(")) {
    const Expression *e = ReadChoice(p);

    p->failed |= !Accept(p, ")");
    return e;
  }

  const double number = strtod(p->at, &end);

  if (end == p->at) return ReadName(p);
  p->at = end;
  return New(p, (Expression){EXPRESSION_NUMBER, .number = number});
}

static const Operation *AcceptOperator(Parser *p, int least_precedence)
{
  for (const Operation *operation = operations; operation->precedence; operation++)
    if (operation->precedence >= least_precedence && Accept(p, operation->name)) return operation;
  return NULL;
}

/* Powers group from the right, and all others from the left. */
static const Expression *ReadOperators(Parser *p, int least_precedence)
{
  const Expression *e = ReadOperand(p);

  for (const Operation *operation; (operation = AcceptOperator(p, least_precedence));)
    e = Combine(p, operation, e, ReadOperators(p, operation->precedence + (operation->kind != OPERATION_POWER)));
  return e;
}

static const Expression *ReadChoice(Parser *p)
{
  const Expression *condition = ReadOperators(p, 1);

  if (!Accept(p, "?")) return condition;

  const Expression *chosen = ReadChoice(p);

  p->failed |= !Accept(p, ":");
  return New(p, (Expression){EXPRESSION_CHOICE, .operand = {condition, chosen, ReadChoice(p)}});
}

PetscErrorCode ExpressionCreate(Pool *pool, const char *text, const Expression **result)
{
  Parser p = {.at = text};

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, 2 * strlen(text) + 1, &p.next));
  *result = ReadChoice(&p);
  if (!Accept(&p, "") || *p.at) *result = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
