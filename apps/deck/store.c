#include "deck/reader.h"

#include "base/hash_maps.h"

#include <stddef.h>

typedef struct Block {
  struct Block *newer, *older;
  bool          kept, has_maps;
  max_align_t   memory[];
} Block;

/* A Map uses the first, and a Dictionary the second. */
typedef struct Maps {
  PetscKeyMap  by_key;
  PetscNameMap by_name;
} Maps;

static _Noreturn void FailForMemory(Reader *r)
{
  r->deck->out_of_memory = true;
  Fail(r, "there is not enough memory to read the deck");
}

static void Free(Block *block)
{
  if (block->has_maps) {
    Maps *maps = (Maps *)block->memory;

    (void)PetscKeyMapDestroy(&maps->by_key);
    (void)PetscNameMapDestroy(&maps->by_name);
  }
  free(block);
}

static Block *BlockOf(const void *memory)
{
  return (Block *)((const char *)memory - offsetof(Block, memory));
}

static void *Chain(Reader *r, Block *block)
{
  if (!block) FailForMemory(r);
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
  Free(block);
}

void *Allocate(Reader *r, size_t count, size_t size)
{
  Block *block = calloc(1, sizeof *block + count * size);

  if (block) block->older = r->deck->memory;
  return Chain(r, block);
}

void *Enlarge(Reader *r, void *item, size_t *room, size_t needed, size_t size)
{
  *room = PetscMax(needed, *room + *room / 2 + 4);
  return item ? Chain(r, realloc(BlockOf(item), sizeof(Block) + *room * size)) : Allocate(r, *room, size);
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
    Free(block);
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

static Maps *NeedMaps(Reader *r, Map *map)
{
  if (!*map) BlockOf(*map = NEW(r, Maps, 1))->has_maps = true;
  return *map;
}

size_t MapGet(Map map, uint64_t key)
{
  return map ? KeyMapGet(map->by_key, key) : 0;
}

void MapSet(Reader *r, Map *map, uint64_t key, size_t value)
{
  if (!KeyMapSet(&NeedMaps(r, map)->by_key, key, value)) FailForMemory(r);
}

size_t MapCount(Map map)
{
  PetscInt count = 0;

  if (map) (void)PetscKeyMapGetSize(map->by_key, &count);
  return (size_t)count;
}

uint64_t *MapKeys(Reader *r, Map map)
{
  uint64_t *keys = NEW(r, uint64_t, MapCount(map));
  PetscInt  offset = 0;

  if (map) (void)PetscKeyMapGetKeys(map->by_key, &offset, keys);
  return keys;
}

void *DictionaryFind(const Dictionary *dictionary, const char *name)
{
  const size_t number = dictionary->map ? NameMapGet(dictionary->map->by_name, name) : 0;

  return number ? dictionary->entries.item[number - 1].thing : NULL;
}

void *DictionaryAdd(Reader *r, Dictionary *dictionary, const char *name, void *thing)
{
  const char *copy = Format(r, "%s", name);

  PUSH(r, dictionary->entries, (struct Named){copy, thing});
  if (!NameMapSet(&NeedMaps(r, &dictionary->map)->by_name, copy, dictionary->entries.count)) FailForMemory(r);
  return thing;
}
