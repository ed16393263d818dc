#ifndef FUZZ_MUTATOR_H
#define FUZZ_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

/* Offers an input that the reader has accepted as a start for mutations. */
void MutatorRemember(const uint8_t *bytes, size_t size);

#endif
