#include "deck/reader.h"

#include <stddef.h>

typedef struct Block {
  struct Block *newer, *older;
  bool          kept;
  max_align_t   memory[];
} Block;

static Block *BlockOf(const void *memory)
{
  return (Block *)((const char *)memory - offsetof(Block, memory));
}

static void *Link(Reader *r, Block *block)
{
  if (!block) {
    r->deck->out_of_memory = true;
    Fail(r, "there is not enough memory to read the deck");
  }
  if (block->newer) block->newer->older = block;
  else r->deck->memory = block;
  if (block->older) block->older->newer = block;
  return block->memory;
}

static void Unlink(Deck *deck, Block *block)
{
  if (block->newer) block->newer->older = block->older;
  else deck->memory = block->older;
  if (block->older) block->older->newer = block->newer;
  free(block);
}

void *Allocate(Reader *r, size_t count, size_t size)
{
  Block *block = calloc(1, sizeof *block + count * size);

  if (block) block->older = r->deck->memory;
  return Link(r, block);
}

void *Enlarge(Reader *r, void *item, size_t *room, size_t needed, size_t size)
{
  *room = PetscMax(needed, *room + *room / 2 + 4);
  return item ? Link(r, realloc(BlockOf(item), sizeof(Block) + *room * size)) : Allocate(r, *room, size);
}

void *Keep(const void *memory)
{
  if (memory) BlockOf(memory)->kept = true;
  return (void *)memory;
}

void Release(Reader *r, void *memory)
{
  if (memory) Unlink(r->deck, BlockOf(memory));
}

void ReleaseUnkept(Deck *deck)
{
  for (Block *block = deck->memory, *older; block; block = older) {
    older = block->older;
    if (!block->kept) Unlink(deck, block);
  }
}

void DeckFree(Deck *deck)
{
  for (Block *block = deck->memory, *older; block; block = older) {
    older = block->older;
    free(block);
  }
  deck->memory = NULL;
}

char *Format(Reader *r, const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = NEW(r, char, size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

static struct MapSlot *Slot(const Map *map, uint64_t key)
{
  const uint64_t golden = 0x9E3779B97F4A7C15, mixed = key * golden;
  size_t         i = ((mixed ^ mixed >> 32) * golden >> 32) & (map->slots - 1);

  while (map->slot[i].value && map->slot[i].key != key) i = (i + 1) & (map->slots - 1);
  return &map->slot[i];
}

size_t MapGet(const Map *map, uint64_t key)
{
  return map->slots ? Slot(map, key)->value : 0;
}

size_t *MapPut(Reader *r, Map *map, uint64_t key)
{
  if (3 * map->used >= 2 * map->slots) {
    const Map old = *map;

    map->slots = old.slots ? 2 * old.slots : 16;
    map->slot = NEW(r, struct MapSlot, map->slots);
    for (size_t i = 0; i < old.slots; i++)
      if (old.slot[i].value) *Slot(map, old.slot[i].key) = old.slot[i];
    Release(r, old.slot);
  }
  struct MapSlot *slot = Slot(map, key);
  map->used += !slot->value;
  slot->key = key;
  return &slot->value;
}

/* The name's FNV-1a hash, or the next key that no other name has taken. */
static uint64_t KeyOf(const Dictionary *dictionary, const char *name)
{
  uint64_t key = 0xCBF29CE484222325;

  for (const char *c = name; *c; c++) key = (key ^ (unsigned char)*c) * 0x100000001B3;
  for (size_t number; (number = MapGet(&dictionary->map, key)); key++)
    if (strcmp(dictionary->entries.item[number - 1].name, name) == 0) break;
  return key;
}

void *DictionaryFind(const Dictionary *dictionary, const char *name)
{
  const size_t number = MapGet(&dictionary->map, KeyOf(dictionary, name));

  return number ? dictionary->entries.item[number - 1].thing : NULL;
}

void *DictionaryAdd(Reader *r, Dictionary *dictionary, const char *name, void *thing)
{
  const uint64_t key = KeyOf(dictionary, name);

  PUSH(r, dictionary->entries, (struct Named){Format(r, "%s", name), thing});
  *MapPut(r, &dictionary->map, key) = dictionary->entries.count;
  return thing;
}
