/* *TIE, and the surfaces that joints use. */
#include "deck/reader.h"

const Faces *NeedFaces(Reader *r, const char *name)
{
  const char  *own = Format(r, "%s", name);
  const Faces *faces = SurfaceFind(r, own);

  if (!faces) Fail(r, "surface '%s' is not defined", own);
  if (!faces->count) Fail(r, "surface '%s' is empty", own);
  return faces;
}

Surface SurfaceOfFaces(Reader *r, const Faces *faces)
{
  Sides sides = {0};
  Map   seen = NULL;

  SPEND_ON(r, faces->count * r->refinement.children, CofemSide);
  FOR_EACH (face, *faces) {
    const uint64_t key = 8 * (uint64_t)face->element + face->face;

    if (!MapGet(seen, key)) PushSides(r, *face, &sides);
    MapSet(r, &seen, key, 1);
  }
  Release(r, seen);
  return (Surface){.sides = sides.count, .side = Keep(sides.item)};
}

Surface SurfaceOfNodes(Reader *r, const Indices *nodes)
{
  const Indices all = Completed(r, nodes);
  int64_t      *id = Keep(NEW(r, int64_t, all.count));

  for (size_t i = 0; i < all.count; i++) {
    if (!r->roles.item[all.item[i]].in_cell)
      Fail(r, "%s is in no solid element, so it can neither be tied nor touch", Describe(r, NODES, all.item[i]));
    id[i] = r->id[NODES].item[all.item[i]];
  }
  Release(r, all.item);
  return (Surface){.nodes = all.count, .node = id};
}

const char *UniqueJointName(Reader *r, const char *name)
{
  int *uses = DictionaryFind(&r->assembly.tie_names, name);

  if (!uses) uses = DictionaryAdd(r, &r->assembly.tie_names, name, NEW(r, int, 1));
  return Keep(++*uses > 1 ? Format(r, "%s (%d)", name, *uses) : Format(r, "%s", name));
}

Tie *AddTie(Reader *r, const char *name, Surface slave, const Indices *slave_nodes, const Faces *master)
{
  DeckAssembly *assembly = &r->assembly;
  const Indices sides[] = {Completed(r, slave_nodes), NodesOfFaces(r, master)};

  name = UniqueJointName(r, name);
  for (int k = 0; k < 2; k++) {
    const Indices all = k ? Completed(r, &sides[k]) : sides[k];

    FOR_EACH (node, all) PUSH(r, assembly->tied_nodes, r->id[NODES].item[*node]);
  }
  const Surface of_master = SurfaceOfFaces(r, master);

  PUSH(r, assembly->ties,
       (Tie){{r->place, name}, slave, of_master, .stiffness = {INFINITY, INFINITY}, .conductance = INFINITY});
  return &assembly->ties.item[assembly->ties.count - 1];
}

Tie *ReadPair(Reader *r, const char *name)
{
  FieldsAtMost(r, 2);
  if (!Given(r, 0) || !Given(r, 1)) Fail(r, "expected the slave's surface, and then the master's");
  const char  *slave = Format(r, "%s", Word(r, 0)), *master = Format(r, "%s", Word(r, 1));
  const Faces *master_faces = NeedFaces(r, master);
  Indices      nodes = SurfaceNodes(r, slave);

  if (strcmp(slave, master) == 0) Fail(r, "surface '%s' cannot be tied to itself", slave);
  if (!nodes.count) Fail(r, "surface '%s' is empty", slave);
  return AddTie(r, name ? name : Format(r, "%s to %s", slave, master),
                SurfaceHasFaces(r, slave) ? SurfaceOfFaces(r, NeedFaces(r, slave)) : SurfaceOfNodes(r, &nodes), &nodes,
                master_faces);
}

/* As in CalculiX, a tiny value means the default. */
void ReadTie(Reader *r)
{
  const double tolerance = RealValue(r, "POSITIONTOLERANCE", 0);
  const char  *name = Format(r, "%s", Qualified(r, Required(r, "NAME")));

  if (tolerance < 0) Fail(r, "the POSITION TOLERANCE must not be negative");
  NeedRow(r);
  do ReadPair(r, name)->tolerance = tolerance < 1e-10 ? 0 : tolerance;
  while (NextRow(r));
}

int CrossSectionOf(Reader *r, const char *surface)
{
  DeckAssembly *assembly = &r->assembly;
  int          *number = DictionaryFind(&assembly->section_numbers, surface);

  if (number) return *number;
  const CrossSection section = {{r->place, Keep(Format(r, "%s", surface))},
                                .surface = SurfaceOfFaces(r, NeedFaces(r, surface))};

  number = DictionaryAdd(r, &assembly->section_numbers, surface, NEW(r, int, 1));
  PUSH(r, assembly->sections, section);
  return *number = (int)assembly->sections.count - 1;
}

void FinishAssembly(Reader *r)
{
  const DeckAssembly *own = &r->assembly;
  DeckOutput         *output = &r->deck->output;

  r->deck->model.assembly =
      (Assembly){(int)own->ties.count, (int)own->couplings.count, (int)own->sections.count,
                 Keep(own->ties.item), Keep(own->couplings.item), .section = Keep(own->sections.item)};
  Assembly       *assembly = &r->deck->model.assembly;
  const LinkNode *next = Keep(own->link_nodes.item);

  assembly->contacts = (int)own->contacts.count, assembly->contact = Keep(own->contacts.item);
  assembly->links = (int)own->links.count, assembly->link = Keep(own->links.item);
  FOR_EACH (link, own->links) link->node = next, next += link->nodes;
  output->tied_nodes = own->tied_nodes.count;
  output->tied_node = Keep(own->tied_nodes.item);
  output->lines = own->lines.count;
  output->line = Keep(own->lines.item);
}
