/* Compares the film coefficients of steps, which are a part of their forms. Groups are those of a step's boundaries. */
#ifndef APPS_FILMS_H
#define APPS_FILMS_H

#include "model/groups.h"

/* Equal for steps whose films are the same, and rarely otherwise. */
uint64_t FilmsDigest(const Step *step, const Group *group);
bool     FilmsAreSame(const Step *a, const Group *a_group, const Step *b, const Group *b_group);

#endif
