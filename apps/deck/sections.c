/* Sections make elements into cells. Elements without one, such as Gmsh's on the boundary, have no effect. */
#include "deck/reader.h"

/* The cells of one section and one type. */
typedef struct {
  int                section;
  const ElementType *type;
  LIST(PetscInt) cells;
} Group;

/* A later section replaces an earlier one. */
void ReadSection(Reader *r)
{
  const Set *set = NamedSet(r, ELEMENTS, Required(r, "ELSET"));

  PUSH(r, r->sections, (Use){r->card, r->scope});
  FOR_EACH (index, set->members)
    if (!r->elements.item[*index].type->discrete) r->elements.item[*index].section = (int)r->sections.count;
  SkipRows(r);
}

static void RefuseType(Reader *r, Place place, const ElementType *type)
{
  Unsupported(r, place, Format(r, "element type %.40s", type->name));
  NoteForeign(r, FOREIGN_ELEMENT, type->name);
}

void ScreenElementCards(Reader *r)
{
  FOR_EACH (card, r->cards) {
    if ((*card)->keyword->read != ReadElements || (*card)->skipped || !(*card)->has_data || !Value(*card, "TYPE"))
      continue;
    const ElementType *type = ElementTypeFind(r, Value(*card, "TYPE"));

    if (type->dimension && !type->supported) RefuseType(r, (*card)->place, type);
  }
}

void ScreenElements(Reader *r)
{
  const ElementType *last = NULL, *first = NULL;

  r->elements_screened = true;
  FOR_EACH (element, r->elements) {
    const ElementType *type = element->type;

    if (!element->section || type == last) continue;
    last = type;
    if (!type->supported) RefuseType(r, element->place, type);
    else if (type->heat_only && r->physics & FOR_SOLID)
      Unsupported(r, element->place, Format(r, "element type %s in a static step", type->name));
    else if (first && first->dimension != type->dimension)
      Unsupported(r, element->place,
                  Format(r, "%s together with %s, a mix of 2D and 3D elements", type->name, first->name));
    else if (!first) first = type, r->dimension = type->dimension;
  }
}

void CheckElements(Reader *r)
{
  r->place = (Place){r->deck->model.path, 0};
  if (!r->elements.count) Fail(r, "the deck has no *ELEMENT lines, so there is no mesh");
  if (!r->dimension && r->elements.item->type->discrete) LACK(r, "a deck without solid elements is not supported");
  if (!r->sections.count) Fail(r, "the deck has no *SOLID SECTION, so its elements have no material");
  r->roles.item = NEW(r, NodeRole, r->nodes);
  r->roles.count = r->roles.room = r->refinement.given = r->nodes;
  FOR_EACH (element, r->elements) {
    const int index = (int)(element - r->elements.item);

    r->place = element->place;
    if (element->type->discrete) continue;
    if (!element->section && element->type->dimension >= r->dimension)
      Fail(r, "%s has no material: it is in the set of no *SOLID SECTION", Describe(r, ELEMENTS, index));
    if (!element->section && (!index || element->type != element[-1].type || element[-1].section))
      Note(r, Format(r, "%.40s elements without a section are left out", element->type->name));
    for (int j = element->first; j < element->first + element->nodes && element->section; j++) {
      const int node = (int)r->connectivity.item[j];

      if (node < 0) Fail(r, "%s lists node %d, which is not defined", Describe(r, ELEMENTS, index), -1 - node);
      r->roles.item[node].in_cell = true;
    }
  }
}

static void SetThickness(Reader *r, Material *material)
{
  material->thickness = (Number){.place = r->place, .value = 1};
  if (NextRow(r) && material->plane.value != PLANE_AXISYMMETRIC) {
    FieldsAtMost(r, 1);
    material->thickness = (Number){.place = r->place, .value = Real(r, 0)};
  }
}

static void MakeMaterial(Reader *r, const Group *group, bool first, Material *material, SectionNames *names)
{
  Enter(r, r->sections.item[group->section - 1]);
  const char         *name = Required(r, "MATERIAL"), *orientation = Value(r->card, "ORIENTATION");
  const char         *set = NamedSet(r, ELEMENTS, Required(r, "ELSET"))->name;
  const DeckMaterial *given = DictionaryFind(&r->materials, name);

  if (!given) Fail(r, "material '%s' is not defined", name);
  *material = given->material;
  material->group = (Name){r->place, first ? set : Keep(Format(r, "%s (%s)", set, group->type->name))};
  material->reduced = group->type->reduced;
  material->mean_dilatation = r->abaqus;
  material->assumed_strain = group->type->assumed_strain;
  *names = (SectionNames){Keep(Format(r, "%s", name)), orientation ? Keep(Format(r, "%s", orientation)) : NULL,
                          given->number};
  if (orientation && !(material->orientation = Resolve(r, &r->orientations, orientation)))
    Fail(r, "orientation '%s' is not defined", orientation);
  if (r->dimension == 2) {
    material->plane = (Choice){r->place, (int)group->type->plane};
    SetThickness(r, material);
  } else NextRow(r);
  if (NextRow(r)) Fail(r, "unexpected data line after *SOLID SECTION; a keyword line may be missing before it");
}

typedef LIST(Group) Groups;

static void MakeMaterials(Reader *r, const Groups *groups)
{
  CofemGroupArrays *arrays = Keep(NEW(r, CofemGroupArrays, groups->count));
  Material         *material = Keep(NEW(r, Material, groups->count));
  SectionNames     *names = Keep(NEW(r, SectionNames, groups->count));
  bool             *seen = NEW(r, bool, r->sections.count + 1);

  for (size_t g = 0; g < groups->count; g++) {
    const Group *group = &groups->item[g];

    MakeMaterial(r, group, !seen[group->section], &material[g], &names[g]);
    seen[group->section] = true;
    arrays[g] = (CofemGroupArrays){material[g].group.text, (PetscInt)group->cells.count, Keep(group->cells.item)};
  }
  r->deck->output.mesh.groups = r->deck->model.materials = (int)groups->count;
  r->deck->output.mesh.group = arrays;
  r->deck->model.material = material;
  r->deck->output.section = names;
}

void GroupCells(Reader *r)
{
  Groups   groups = {0};
  Map      numbers = NULL;
  PetscInt cell = 0;

  RESERVE(r, groups, r->sections.count);
  FOR_EACH (element, r->elements) {
    if (!element->section) continue;
    const uint64_t key = (uint64_t)element->section << 32 | element->type->number;
    size_t         number = MapGet(numbers, key);
    if (!number) {
      PUSH(r, groups, (Group){.section = element->section, .type = element->type});
      number = groups.count;
      MapSet(r, &numbers, key, number);
    }
    for (int k = 0; k < r->refinement.children; k++) PUSH(r, groups.item[number - 1].cells, cell++);
  }
  MakeMaterials(r, &groups);
}

/* Unless it is refined, the list of the elements' nodes shrinks to that of the cells, in place. */
void FinishMesh(Reader *r)
{
  const Refinement *refinement = &r->refinement;
  const size_t      most = r->elements.count * refinement->children;
  CofemMeshArrays  *mesh = &r->deck->output.mesh;
  CofemShape       *shape = Keep(NEW(r, CofemShape, most));
  PetscInt         *node = Keep(refinement->levels ? refinement->connectivity.item : r->connectivity.item);
  int64_t          *id = Keep(NEW(r, int64_t, most));

  r->deck->cell_place = Keep(NEW(r, Place, most));
  mesh->shape = shape;
  mesh->connectivity = node;
  mesh->element_id = id;
  FOR_EACH (element, r->elements)
    for (int k = 0; element->section && k < refinement->children; k++) {
      for (int i = 0; !refinement->levels && i < element->nodes; i++)
        *node++ = r->connectivity.item[element->first + i];
      shape[mesh->elements] = element->type->shape;
      id[mesh->elements] = ChildId(r, (int)(element - r->elements.item), k);
      r->deck->cell_place[mesh->elements++] = element->place;
    }
  mesh->nodes = r->nodes;
  mesh->coordinates = Keep(r->x.item);
  mesh->node_id = Keep(r->id[NODES].item);
}
