/* Changes of single bytes rarely leave a text valid. Most mutations here move whole words and lines instead, and so
 * reach the checks that lie behind the syntax. */
#include "mutator.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

typedef struct {
  const char *start;
  size_t      length;
} Span;

static const char *const numbers[] = {
    "",       "0",   "1",         "2",          "3",          "4",          "6",
    "11",     "-1",  "0.5",       "1e-9",       "1e30",       "1e308",      "-1e308",
    "1e-320", "nan", "999999999", "2147483647", "2147483648", "4294967297", "9223372036854775807"};

enum { SAMPLES = 256, SAMPLE_BYTES = 1 << 14 };

/* libFuzzer's corpus is mostly inputs that are refused. This is an even sample of the others. */
static struct {
  size_t seen, size[SAMPLES];
  char   text[SAMPLES][SAMPLE_BYTES];
} valid;

void MutatorRemember(const uint8_t *bytes, size_t size)
{
  static unsigned seed;
  const size_t    slot = valid.seen < SAMPLES ? valid.seen : rand_r(&seed) % valid.seen;

  if (!size || size > SAMPLE_BYTES) return;
  valid.seen++;
  if (slot < SAMPLES) memcpy(valid.text[slot], bytes, valid.size[slot] = size);
}

static bool InWord(char c)
{
  return isalnum((unsigned char)c) || c == '.' || c == '-' || c == '_';
}

static Span Word(Span text, unsigned *seed)
{
  size_t first = rand_r(seed) % text.length, end;

  while (first < text.length && !InWord(text.start[first])) first++;
  for (end = first; end < text.length && InWord(text.start[end]);) end++;
  while (first && InWord(text.start[first - 1])) first--;
  return (Span){text.start + first, end - first};
}

static Span Lines(Span text, unsigned *seed)
{
  size_t first = rand_r(seed) % text.length, end = first;

  while (first && text.start[first - 1] != '\n') first--;
  for (int lines = 1 + rand_r(seed) % 3; lines && end < text.length;) lines -= text.start[end++] == '\n';
  return (Span){text.start + first, end - first};
}

/* Writes the text with `part` replaced, if that fits. The result may lie where the text does. */
static size_t Replace(Span text, Span part, Span with, uint8_t *result, size_t room)
{
  const size_t before = part.start - text.start, size = text.length - part.length + with.length;
  char        *copy = size <= room ? malloc(size + 1) : NULL;

  if (!copy) return 0;
  memcpy(copy, text.start, before);
  memcpy(copy + before, with.start, with.length);
  memcpy(copy + before + with.length, part.start + part.length, size - before - with.length);
  memcpy(result, copy, size);
  free(copy);
  return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
  if (valid.seen && rand_r(&seed) % 2) {
    const size_t slot = rand_r(&seed) % (valid.seen < SAMPLES ? valid.seen : SAMPLES);

    if (valid.size[slot] <= room) memcpy(bytes, valid.text[slot], size = valid.size[slot]);
  }
  if (!size) return LLVMFuzzerMutate(bytes, size, room);

  const Span  text = {(const char *)bytes, size}, word = Word(text, &seed), lines = Lines(text, &seed);
  const char *number = numbers[rand_r(&seed) % (sizeof numbers / sizeof *numbers)];
  const Span  other_word = Word(text, &seed), other_lines = Lines(text, &seed);
  const struct {
    Span part, with;
  } changes[] = {
      {word, {number, strlen(number)}},
      {word, other_word},
      {lines, {"", 0}},
      {{lines.start, 0}, other_lines},
  };
  const size_t choice = rand_r(&seed) % 6;

  return choice < 4 ? Replace(text, changes[choice].part, changes[choice].with, bytes, room)
                    : LLVMFuzzerMutate(bytes, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *result, size_t room, unsigned seed)
{
  const Span text = {(const char *)first, first_size}, other = {(const char *)second, second_size};

  if (!first_size || !second_size) return 0;

  const Span place = {Lines(text, &seed).start, 0};

  return Replace(text, place, Lines(other, &seed), result, room);
}
