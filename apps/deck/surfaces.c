/* Surfaces of element faces and of nodes. */
#include "deck/reader.h"

/* A surface is read when it is first used, since many serve only cards that have no effect. One name may stand for
 * both faces and nodes. */
typedef struct {
  LIST(Use) uses;
  bool  read, has_faces, has_nodes;
  Faces faces;
} DeckSurface;

void AddFaces(Reader *r, const Set *elements, int face, Faces *faces)
{
  FOR_EACH (index, elements->members) {
    const Element *element = &r->elements.item[*index];

    if (!element->section)
      Fail(r, "%s has no section, so a load on it would be lost; load a face of the solid element behind it",
           Describe(r, ELEMENTS, *index));
    if (face < 1 || face > FacesOf(element->type))
      Fail(r, "%s is a %s, which has no face %d", Describe(r, ELEMENTS, *index), element->type->name, face);
    PUSH(r, *faces, (Face){*index, face - 1});
  }
}

void ReadSurface(Reader *r)
{
  const char  *name = Qualified(r, Required(r, "NAME"));
  DeckSurface *surface = DictionaryFind(&r->surfaces, name);

  if (!surface) surface = DictionaryAdd(r, &r->surfaces, name, NEW(r, DeckSurface, 1));
  *(ValueIs(r->card, "TYPE", "NODE") ? &surface->has_nodes : &surface->has_faces) = true;
  PUSH(r, surface->uses, (Use){r->card, r->scope});
  SkipRows(r);
}

static void ReadFaces(Reader *r, Faces *faces)
{
  FOR_EACH (parameter, r->card->parameters) {
    const bool harmless =
        !strcmp(parameter->key, "NAME") || !strcmp(parameter->key, "INTERNAL") || !strcmp(parameter->key, "TRIM");

    if (!harmless && !(!strcmp(parameter->key, "TYPE") && !strcmp(parameter->value, "ELEMENT")))
      Fail(r, "a surface with %s=%s is not supported here; list element faces", parameter->key, parameter->value);
  }
  while (NextRow(r)) {
    const char *label = Given(r, 1) ? Word(r, 1) : "";

    FieldsAtMost(r, 2);
    if (label[0] != 'S' || !IsInteger(label + 1))
      Fail(r, "expected a face, S1 to S6, after the elements, found '%s'", label);
    AddFaces(r, Target(r, ELEMENTS, Word(r, 0)), IntegerOf(r, label + 1), faces);
  }
}

/* Abaqus loads a face once however often it is listed, and CalculiX each time. */
static void HandleRepeatedFaces(Reader *r, const char *name, Faces *faces)
{
  Map    seen = NULL;
  size_t count = 0;
  bool   noted = r->card->keyword->read == ReadContactPair; /* which takes each face once */

  FOR_EACH (face, *faces) {
    const uint64_t key = 8 * (uint64_t)face->element + face->face;
    const bool     repeated = MapGet(seen, key);

    if (repeated && !r->abaqus && !noted)
      Note(r, Format(r, "surface '%s' lists face %d of %s more than once, " COUNTS_AGAIN, name, face->face + 1,
                     Describe(r, ELEMENTS, face->element)));
    noted |= repeated;
    if (!repeated || !r->abaqus) faces->item[count++] = *face;
    MapSet(r, &seen, key, 1);
  }
  faces->count = count;
  Release(r, seen);
}

/* Goes back to the card that has used a surface, and to its line if it was reading one. */
static void Return(Reader *r, Use user, size_t row)
{
  Enter(r, user);
  if (!row) return;
  r->row = row - 1;
  NextRow(r);
}

const Faces *SurfaceFind(Reader *r, const char *name)
{
  DeckSurface *surface = Resolve(r, &r->surfaces, name);
  const Use    user = {r->card, r->scope};
  const size_t row = r->row;

  if (!surface) return NULL;
  if (!surface->read) {
    const char *given = Format(r, "%s", name); /* reading rows overwrites the name */

    FOR_EACH (use, surface->uses) {
      Enter(r, *use);
      if (!surface->has_faces || !ValueIs(use->card, "TYPE", "NODE")) ReadFaces(r, &surface->faces);
    }
    surface->read = true;
    Return(r, user, row);
    HandleRepeatedFaces(r, given, &surface->faces);
  }
  Spend(r, surface->faces.count);
  return &surface->faces;
}

bool SurfaceHasFaces(Reader *r, const char *name)
{
  const DeckSurface *surface = Resolve(r, &r->surfaces, name);

  return surface && surface->has_faces;
}

bool SurfaceListsNodes(Reader *r, const char *name)
{
  const DeckSurface *surface = Resolve(r, &r->surfaces, name);

  return surface && surface->has_nodes;
}

Indices NodesOfFaces(Reader *r, const Faces *faces)
{
  Indices nodes = {0};
  int     node[MOST_FACE_NODES];

  FOR_EACH (face, *faces)
    for (int a = 0, count = NodesOfFace(r, *face, node); a < count; a++) PUSH(r, nodes, node[a]);
  const Indices sorted = Sorted(r, NODES, &nodes);

  Release(r, nodes.item);
  return sorted;
}

/* Abaqus has an area after each node, which only contact uses. */
Indices SurfaceNodes(Reader *r, const char *name)
{
  const DeckSurface *surface = Resolve(r, &r->surfaces, name);
  const Use          user = {r->card, r->scope};
  const size_t       row = r->row;
  Indices            nodes = {0};

  if (!surface) Fail(r, "surface '%s' is not defined", name);
  if (!surface->has_nodes) return NodesOfFaces(r, SurfaceFind(r, name));
  FOR_EACH (use, surface->uses)
    for (Enter(r, *use); ValueIs(use->card, "TYPE", "NODE") && NextRow(r);) {
      const Set *set = Target(r, NODES, Word(r, 0));

      FieldsAtMost(r, Given(r, 1) && (r->abaqus || !IsInteger(Word(r, 1))) ? 2 : 1);
      (void)RealOr(r, 1, 0);
      FOR_EACH (node, set->members) PUSH(r, nodes, *node);
    }
  Return(r, user, row);
  return Sorted(r, NODES, &nodes);
}
