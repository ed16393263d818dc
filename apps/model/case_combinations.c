#include "model/case_combinations.h"

#include "base/notes.h"
#include "model/case_loads.h"

typedef struct {
  Entry entry;
  Step  loading;  /* only its loads count */
  bool  combined; /* some combination names it */
} NamedLoad;

typedef struct {
  Model     *model;
  Step       common; /* the top level */
  Place      place;  /* of the key `loads` */
  int        count;
  NamedLoad *named; /* [count] sorted by name */
  NameList   names;
  size_t     total; /* loads and supports of the combinations so far */
} Combiner;

static int CompareNames(const void *first, const void *second)
{
  return strcmp(((const NamedLoad *)first)->entry.key, ((const NamedLoad *)second)->entry.key);
}

/* Supports and films change the matrix, so results would not add up as their factors suggest. */
static PetscErrorCode ReadNamedLoad(Combiner *combiner, NamedLoad *named)
{
  static const Key keys[] = {LOADING_KEYS, {0}};
  Step            *loading = &named->loading;
  int              boundaries = 0;

  PetscFunctionBegin;
  loading->physics = combiner->common.physics;
  PetscCall(ReadKeys(named->entry, keys, loading));
  PetscCall(ReadLoading(named->entry, loading, NULL, &boundaries));
  const Load *film = StepFindLoad(loading, StepFindLoad(loading, LOAD_FILM) ? LOAD_FILM : LOAD_RADIATION);
  REQUIRE(!loading->supports && !film, film ? film->place : loading->support->name.place,
          "'%s' has a %s, which a factor cannot scale; put it under the top level's 'boundaries', or use 'steps'",
          named->entry.key,
          !film                     ? "prescribed value"
          : film->kind == LOAD_FILM ? "film"
                                    : "radiation");
  REQUIRE(loading->loads, named->entry.place, "'%s' has no load; give it one, or remove it", named->entry.key);
  combiner->total += loading->loads;
  PetscCall(CheckLoadCount(combiner->place, combiner->total));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadNamedLoads(Entry entry, void *target)
{
  Combiner *combiner = target;
  Entry    *entries;

  PetscFunctionBegin;
  REQUIRE(combiner->common.physics != PHYSICS_FLOW, entry.place, "named loads do not apply to flow; use 'steps'");
  REQUIRE(!combiner->common.heat &&
              (combiner->common.procedure == PROCEDURE_STATIC || combiner->common.procedure == PROCEDURE_BUCKLING),
          entry.place, "named loads apply only to statics, steady heat and buckling; use 'steps'");
  combiner->place = entry.place;
  PetscCall(ReadEntries(entry, &combiner->count, &entries));
  PetscCall(PoolArray(entry.source->pool, combiner->count, &combiner->named));
  for (int i = 0; i < combiner->count; i++) {
    combiner->named[i].entry = entries[i];
    NameListAdd(&combiner->names, entries[i].key);
    PetscCall(ReadNamedLoad(combiner, &combiner->named[i]));
  }
  qsort(combiner->named, combiner->count, sizeof *combiner->named, CompareNames);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static NamedLoad *FindNamedLoad(const Combiner *combiner, Entry term)
{
  return bsearch(&(NamedLoad){.entry = term}, combiner->named, combiner->count, sizeof *combiner->named, CompareNames);
}

static PetscErrorCode AddTerm(const Combiner *combiner, Entry term, Step *step)
{
  const Step *loading = &FindNamedLoad(combiner, term)->loading;
  Number      factor = {0};

  PetscFunctionBegin;
  PetscCall(ReadNumber(term, &factor));
  for (int l = 0; l < loading->loads; l++) {
    step->load[step->loads] = loading->load[l];
    step->load[step->loads++].factor = factor.value;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCombination(Combiner *combiner, Entry entry, Step *step)
{
  size_t loads = combiner->common.loads;
  int    terms;
  Entry *term;

  PetscFunctionBegin;
  PetscCall(ReadEntries(entry, &terms, &term));
  for (int t = 0; t < terms; t++) {
    NamedLoad *named = FindNamedLoad(combiner, term[t]);

    if (!named) PetscCall(RefuseUnknownKey(entry, t, term[t], &combiner->names));
    if (named) loads += named->loading.loads;
    if (named) named->combined = true;
  }
  combiner->total += combiner->common.supports + loads;
  PetscCall(CheckLoadCount(entry.place, combiner->total));
  *step = combiner->common;
  step->place = entry.place;
  step->name = entry.key;
  PetscCall(PoolArray(entry.source->pool, loads, &step->load));
  PetscCall(PetscArraycpy(step->load, combiner->common.load, step->loads));
  for (int t = 0; t < terms; t++) PetscCall(AddTerm(combiner, term[t], step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCombinationList(Entry entry, void *target)
{
  Combiner *combiner = target;
  Model    *model = combiner->model;
  Entry    *entries;

  PetscFunctionBegin;
  REQUIRE(combiner->common.physics != PHYSICS_FLOW, entry.place, "combinations do not apply to flow; use 'steps'");
  REQUIRE(combiner->count, entry.place, "'combinations' needs named loads to combine, under the key 'loads'");
  PetscCall(ReadEntries(entry, &model->steps, &entries));
  REQUIRE(model->steps, entry.place, "'combinations' is empty; give at least one");
  PetscCall(PoolArray(entry.source->pool, model->steps, &model->step));
  for (int s = 0; s < model->steps; s++) {
    PetscCall(ReadCombination(combiner, entries[s], &model->step[s]));
    model->step[s].time = s + 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoteUnusedLoads(const Combiner *combiner)
{
  NameList unused = {0};
  bool     any = false;

  PetscFunctionBegin;
  for (int i = 0; i < combiner->count; i++) {
    if (combiner->named[i].combined) continue;
    NameListAdd(&unused, combiner->named[i].entry.key);
    any = true;
  }
  PetscCall(NoteIfAny(any, combiner->place, "these loads are in no combination, and so never act: %s", unused.text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadCombinations(Entry root, Model *model)
{
  const Step *top_level = model->step;
  Combiner    combiner = {.model = model, .common = *top_level};

  PetscFunctionBegin;
  PetscCall(ReadKey(root, (Key){"loads", ReadNamedLoads, 0, KEY_OPTIONAL}, &combiner));
  PetscCall(ReadKey(root, (Key){"combinations", ReadCombinationList, 0, KEY_OPTIONAL}, &combiner));
  REQUIRE(!combiner.place.file || model->step != top_level, combiner.place,
          "'loads' act only through 'combinations', which gives their factors; add that key");
  PetscCall(NoteUnusedLoads(&combiner));
  PetscFunctionReturn(PETSC_SUCCESS);
}
