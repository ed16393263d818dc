/* *TIE, and contact pairs that are tied. */
#include "deck/reader.h"

/* CalculiX's default slopes of a contact, along the normal and along the surface, over the first material's modulus. */
static const double usual_slope[2] = {50, 0.5};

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
      Fail(r, "%s is in no solid element, so it cannot be tied", Describe(r, NODES, all.item[i]));
    id[i] = r->id[NODES].item[all.item[i]];
  }
  Release(r, all.item);
  return (Surface){.nodes = all.count, .node = id};
}

Tie *AddTie(Reader *r, const char *name, Surface slave, const Indices *slave_nodes, const Faces *master)
{
  DeckAssembly *assembly = &r->assembly;
  const Indices sides[] = {Completed(r, slave_nodes), NodesOfFaces(r, master)};
  int          *uses = DictionaryFind(&assembly->tie_names, name);

  if (!uses) uses = DictionaryAdd(r, &assembly->tie_names, name, NEW(r, int, 1));
  name = Keep(++*uses > 1 ? Format(r, "%s (%d)", name, *uses) : Format(r, "%s", name));
  for (int k = 0; k < 2; k++) {
    const Indices all = k ? Completed(r, &sides[k]) : sides[k];

    FOR_EACH (node, all) PUSH(r, assembly->tied_nodes, r->id[NODES].item[*node]);
  }
  const Surface of_master = SurfaceOfFaces(r, master);

  PUSH(r, assembly->ties,
       (Tie){{r->place, name}, slave, of_master, .stiffness = {INFINITY, INFINITY}, .conductance = INFINITY});
  return &assembly->ties.item[assembly->ties.count - 1];
}

/* The current line has the slave, and then the master. */
static Tie *ReadPair(Reader *r, const char *name)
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

void BeginInteraction(Reader *r)
{
  const char *name = Required(r, "NAME");

  if (!DictionaryFind(&r->assembly.interactions, name)) DictionaryAdd(r, &r->assembly.interactions, name, r->card);
  SkipRows(r);
}

/* The card of this title among those that follow the current pair's *SURFACE INTERACTION, or NULL. */
static Card *Property(Reader *r, const char *title)
{
  const char *name = Value(r->card, "INTERACTION");
  const Card *interaction = name ? DictionaryFind(&r->assembly.interactions, name) : NULL;

  for (Card *card = interaction ? interaction->next : NULL; card && card->keyword->flags & IN_INTERACTION;
       card = card->next)
    if (strcmp(card->title, title) == 0) return card;
  return NULL;
}

void ScreenContactPair(Reader *r)
{
  const Card *behavior = Property(r, "*SURFACE BEHAVIOR");
  const Card *conductance = Property(r, "*GAP CONDUCTANCE");

  if (!Value(r->card, "TIED") && !(behavior && ValueIs(behavior, "PRESSURE-OVERCLOSURE", "TIED")))
    Unsupported(r, r->place, r->card->title);
  else if (conductance && MayHave(r, FOR_HEAT) && (conductance->count != 1 || conductance->parameters.count))
    Unsupported(r, conductance->place, "*GAP CONDUCTANCE that is not constant");
}

/* A field on the first line of a property's card. */
static double PropertyValue(Reader *r, const char *title, size_t field, double otherwise)
{
  const Use pair = {r->card, r->scope};
  Card     *card = Property(r, title);

  if (!card) return otherwise;
  Enter(r, (Use){card, r->scope});
  const double value = NextRow(r) ? RealOr(r, field, 0) : 0;

  if (value < 0) Fail(r, "the values of %s must not be negative", title);
  Enter(r, pair);
  return value > 0 ? value : otherwise;
}

static double FirstModulus(const Reader *r)
{
  FOR_EACH (entry, r->materials.entries) {
    const Material *material = &((const DeckMaterial *)entry->thing)->material;
    const Number   *modulus = material->stiffness ? material->stiffness : &material->young;

    if (modulus->place.file) return modulus->points ? modulus->at[0][1] : modulus->value;
  }
  return INFINITY;
}

/* Abaqus's parameter TIED is rigid. CalculiX's tied contact is a spring. */
void ReadContactPair(Reader *r)
{
  const bool   rigid = Value(r->card, "TIED");
  const char  *adjust = Value(r->card, "ADJUST");
  const double reach = adjust && *adjust && strchr("0123456789.", *adjust) ? RealValue(r, "ADJUST", 0) : 0;
  const double normal = PropertyValue(r, "*SURFACE BEHAVIOR", 0, usual_slope[ALONG_NORMAL] * FirstModulus(r));
  const double along = PropertyValue(r, "*FRICTION", 1, usual_slope[ALONG_SURFACE] * FirstModulus(r));
  const double conductance = MayHave(r, FOR_HEAT) ? PropertyValue(r, "*GAP CONDUCTANCE", 0, 0) : 0;

  if (r->physics & FOR_HEAT && conductance == 0) Note(r, "no heat passes a contact without a *GAP CONDUCTANCE");
  NeedRow(r);
  do {
    Tie *tie = ReadPair(r, NULL);

    if (!rigid && tie->slave.nodes) Fail(r, "tied contact needs a slave of element faces, not of nodes");
    if (!rigid) tie->stiffness[ALONG_NORMAL] = normal, tie->stiffness[ALONG_SURFACE] = along;
    tie->conductance = conductance;
    tie->tolerance = reach < 1e-10 ? 0 : reach;
  } while (NextRow(r));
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
  output->tied_nodes = own->tied_nodes.count;
  output->tied_node = Keep(own->tied_nodes.item);
  output->lines = own->lines.count;
  output->line = Keep(own->lines.item);
}
