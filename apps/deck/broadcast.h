#ifndef APPS_DECK_BROADCAST_H
#define APPS_DECK_BROADCAST_H

#include "base/pool.h"
#include "deck/parse.h"

/* Gives all ranks rank 0's model, and what they need of its output requests. */
PetscErrorCode DeckBroadcast(Pool *pool, Deck *deck);

#endif
