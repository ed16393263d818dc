/* Contact pairs and their interactions. A pair that is tied for good becomes a tie. */
#include "deck/reader.h"

#include "base/digest.h"

/* CalculiX's default slopes of a contact, along the normal and along the surface, over the first material's modulus. */
static const double usual_slope[2] = {50, 0.5};
/* And the gap, in sizes of a face, up to which a node's spring pulls. */
static const double USUAL_REACH = 1e-3;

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

static bool IsTied(Reader *r)
{
  const Card *behavior = Property(r, "*SURFACE BEHAVIOR");

  if (Value(r->card, "TIED")) return true;
  if (!behavior || !ValueIs(behavior, "PRESSURE-OVERCLOSURE", "TIED")) return false;
  FOR_EACH (step, r->steps)
    FOR_EACH (card, step->cards)
      if ((*card)->keyword->read == ReadChange && ValueIs(*card, "INTERACTION", Value(r->card, "INTERACTION")))
        return false;
  return true;
}

static void ScreenProperty(Reader *r, const Card *card)
{
  static const char *const kinds[] = {"HARD", "LINEAR", "EXPONENTIAL", "TIED"};

  FOR_EACH (parameter, card->parameters) {
    bool known = !strcmp(parameter->key, "SLIPTOLERANCE") || !strcmp(parameter->key, "PENALTY") ||
                 !strcmp(parameter->key, "DIRECT") || !strcmp(parameter->key, "AUGMENTEDLAGRANGE") ||
                 !strcmp(parameter->key, "LAGRANGE");

    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(kinds); k++)
      known |= !strcmp(parameter->key, "PRESSURE-OVERCLOSURE") && !strcmp(parameter->value, kinds[k]);
    if (!known)
      Unsupported(
          r, card->place,
          Format(r, "%s, %.40s%s%.40s", card->title, parameter->key, *parameter->value ? "=" : "", parameter->value));
  }
  if (card->count > 1) Unsupported(r, card->place, Format(r, "%s with several lines", card->title));
}

void ScreenContactPair(Reader *r)
{
  const Card       *conductance = MayHave(r, FOR_HEAT) ? Property(r, "*GAP CONDUCTANCE") : NULL;
  const Card       *damping = Property(r, "*CONTACT DAMPING");
  const Card *const property[] = {Property(r, "*SURFACE BEHAVIOR"), Property(r, "*FRICTION")};

  if (conductance && (conductance->count != 1 || conductance->parameters.count))
    Unsupported(r, conductance->place, "*GAP CONDUCTANCE that is not constant");
  if (IsTied(r)) return;
  if (damping && MayHave(r, FOR_MOTION)) Unsupported(r, damping->place, damping->title);
  for (int k = 0; k < 2; k++)
    if (property[k]) ScreenProperty(r, property[k]);
}

/* A field on the first line of a property's card, which may be NULL. Zero stands for `otherwise` too. */
static double PropertyValue(Reader *r, Card *card, size_t field, double otherwise)
{
  const Use pair = {r->card, r->scope};

  if (!card) return otherwise;
  Enter(r, (Use){card, r->scope});
  const double value = NextRow(r) ? RealOr(r, field, 0) : 0;

  if (r->row && card->count) CheckGrouping(r);
  if (value < 0) Fail(r, "the values of %s must not be negative", card->title);
  Enter(r, pair);
  return value > 0 ? value : otherwise;
}

double FirstValue(const Number *number)
{
  return number->points ? number->at[0][1] : number->value;
}

double FirstModulus(const Reader *r)
{
  FOR_EACH (entry, r->materials.entries) {
    const Material *material = &((const DeckMaterial *)entry->thing)->material;
    const Number   *modulus = material->stiffness ? material->stiffness : &material->young;

    if (modulus->place.file) return FirstValue(modulus);
  }
  return INFINITY;
}

/* HARD is enforced exactly, where CalculiX takes a slope that depends on the unit of length. Only a pair of nodes
 * and a surface comes with a reach, and so can pull. */
static void ReadBehavior(Reader *r, Card *card, CofemContactLaw *law)
{
  const char *kind = card ? Value(card, "PRESSURE-OVERCLOSURE") : NULL;

  law->kind = !kind || !strcmp(kind, "HARD") ? COFEM_CONTACT_HARD
              : !strcmp(kind, "LINEAR")      ? COFEM_CONTACT_LINEAR
              : !strcmp(kind, "TIED")        ? COFEM_CONTACT_TIED
                                             : COFEM_CONTACT_EXPONENTIAL;
  law->stiffness = PropertyValue(r, card, 0, usual_slope[ALONG_NORMAL] * FirstModulus(r));
  law->clearance = PropertyValue(r, card, 0, 0);
  law->pressure = PropertyValue(r, card, 1, 0);
  law->tension = law->reach > 0 && law->kind == COFEM_CONTACT_LINEAR ? law->pressure : 0;
  if (law->reach > 0) law->reach = PropertyValue(r, card, 2, USUAL_REACH);
  if (law->kind != COFEM_CONTACT_EXPONENTIAL || (law->clearance > 0 && law->pressure > 0)) return;
  r->place = card->place;
  Fail(r, "an exponential contact needs a clearance and a pressure, both positive");
}

/* Abaqus has a rate of slip in the second field. */
static void ReadFriction(Reader *r, Card *card, CofemContactLaw *law)
{
  law->friction = PropertyValue(r, card, 0, 0);
  law->stick_stiffness = r->abaqus ? 0 : PropertyValue(r, card, 1, usual_slope[ALONG_SURFACE] * FirstModulus(r));
  if (card && card->count) {
    const Use pair = {r->card, r->scope};

    Enter(r, (Use){card, r->scope});
    NeedRow(r);
    CheckComma(r, 0,
               law->friction == 0 && r->fields.count > 1 && CommaMayBeDecimal(Fields(r), 0) && RealOr(r, 1, 0) != 0);
    Enter(r, pair);
  }
}

/* ADJUST is a distance, or else a set. */
static bool AdjustsByDistance(const Card *card)
{
  const char *adjust = Value(card, "ADJUST");

  return adjust && *adjust && strchr("0123456789.", *adjust);
}

/* Abaqus's parameter TIED is rigid. CalculiX's tied contact is a spring. */
static void ReadTiedPairs(Reader *r, const CofemContactLaw *law, double conductance)
{
  const bool   rigid = Value(r->card, "TIED");
  const double reach = AdjustsByDistance(r->card) ? RealValue(r, "ADJUST", 0) : 0;
  const double along = PropertyValue(r, Property(r, "*FRICTION"), 1, usual_slope[ALONG_SURFACE] * FirstModulus(r));

  NeedRow(r);
  do {
    Tie *tie = ReadPair(r, NULL);

    if (!rigid && tie->slave.nodes) Fail(r, "tied contact needs a slave of element faces, not of nodes");
    if (!rigid) tie->stiffness[ALONG_NORMAL] = law->stiffness, tie->stiffness[ALONG_SURFACE] = along;
    tie->conductance = conductance;
    tie->tolerance = reach < 1e-10 ? 0 : reach;
  } while (NextRow(r));
}

/* ---- Slaves of nodes ---- */

enum { LISTED = 1, COVERED = 2 };

static uint64_t KeyOfFace(int count, const int *node)
{
  uint64_t key = 0;

  for (int a = 0; a < count; a++) key += DigestAdd(1, (uint64_t)node[a]);
  return key;
}

/* How many of a face's nodes have these marks and no others. */
static int CountMarked(const Reader *r, Face face, const char *mark, int marks, int *node, int *count)
{
  int marked = 0;

  *count = NodesOfFace(r, face, node);
  for (int a = 0; a < *count; a++) marked += (mark[node[a]] & marks) == LISTED;
  return marked;
}

/* The outer faces that have only listed nodes, and those that touch a listed node which is on none of these. */
static Faces FacesAtNodes(Reader *r, const Indices *nodes)
{
  char *mark = NEW(r, char, r->nodes);
  Faces near = {0}, faces = {0};
  Map   uses = NULL;
  int   node[MOST_FACE_NODES], count;

  Spend(r, r->elements.count);
  FOR_EACH (listed, *nodes) mark[*listed] = LISTED;
  FOR_EACH (element, r->elements)
    for (int f = 0; element->section && f < FacesOf(element->type); f++) {
      const Face face = {(int)(element - r->elements.item), f};

      if (!CountMarked(r, face, mark, LISTED, node, &count)) continue;
      PUSH(r, near, face);
      MapSet(r, &uses, KeyOfFace(count, node), MapGet(uses, KeyOfFace(count, node)) + 1);
    }
  for (int whole = 1; whole >= 0; whole--)
    FOR_EACH (face, near) {
      const int marked = CountMarked(r, *face, mark, whole ? LISTED : LISTED | COVERED, node, &count);

      if (MapGet(uses, KeyOfFace(count, node)) > 1 || marked < (whole ? count : 1)) continue;
      PUSH(r, faces, *face);
      for (int a = 0; whole && a < count; a++) mark[node[a]] |= COVERED;
    }
  Release(r, mark);
  Release(r, near.item);
  Release(r, uses);
  return faces;
}

static void ReadSlave(Reader *r, const char *name, ContactPair *pair)
{
  if (SurfaceHasFaces(r, name) && !(SurfaceListsNodes(r, name) && ValueIs(r->card, "TYPE", "NODETOSURFACE"))) {
    pair->slave = SurfaceOfFaces(r, NeedFaces(r, name));
    return;
  }
  const Indices nodes = SurfaceNodes(r, name);
  const Faces   faces = FacesAtNodes(r, &nodes);
  const Surface listed = SurfaceOfNodes(r, &nodes);

  if (!faces.count) Fail(r, "surface '%s' has no node on an outer face", name);
  pair->slave = SurfaceOfFaces(r, &faces);
  pair->slave.nodes = listed.nodes, pair->slave.node = listed.node;
}

/* ---- Pairs ---- */

static void ListSurface(Reader *r, const char *name)
{
  const Indices given = SurfaceNodes(r, name), nodes = Completed(r, &given);

  FOR_EACH (node, nodes) PUSH(r, r->assembly.tied_nodes, r->id[NODES].item[*node]);
}

void ReadContactPair(Reader *r)
{
  DeckAssembly *assembly = &r->assembly;
  const char   *adjust = Value(r->card, "ADJUST"), *interaction = Value(r->card, "INTERACTION");
  ContactPair   pair = {.adjust = AdjustsByDistance(r->card) ? RealValue(r, "ADJUST", 0) : NAN};

  if (!Value(r->card, "TIED") && !DictionaryFind(&assembly->interactions, Required(r, "INTERACTION")))
    Fail(r, "the *SURFACE INTERACTION '%s' is not defined", interaction);
  if (!r->abaqus && ValueIs(r->card, "TYPE", "NODETOSURFACE")) pair.law.reach = USUAL_REACH;
  ReadBehavior(r, Property(r, "*SURFACE BEHAVIOR"), &pair.law);
  ReadFriction(r, Property(r, "*FRICTION"), &pair.law);
  if (r->physics & FOR_HEAT) pair.conductance = PropertyValue(r, Property(r, "*GAP CONDUCTANCE"), 0, 0);
  if (r->physics & FOR_HEAT && pair.conductance == 0) Note(r, "no heat passes a contact without a *GAP CONDUCTANCE");
  if (IsTied(r)) {
    ReadTiedPairs(r, &pair.law, pair.conductance);
    return;
  }
  if (adjust && *adjust && isnan(pair.adjust)) pair.adjusted = SurfaceOfNodes(r, &NamedSet(r, NODES, adjust)->members);
  NeedRow(r);
  do {
    FieldsAtMost(r, 2);
    if (!Given(r, 0) || !(Given(r, 1) || r->abaqus)) Fail(r, "expected the slave's surface, and then the master's");
    const char *slave = Format(r, "%s", Word(r, 0)), *master = Format(r, "%s", Word(r, Given(r, 1)));

    pair.name = (Name){r->place, UniqueJointName(r, Format(r, "%s to %s", slave, master))};
    ReadSlave(r, slave, &pair);
    pair.master = SurfaceOfFaces(r, NeedFaces(r, master));
    ListSurface(r, slave);
    ListSurface(r, master);
    if (!(r->physics & FOR_SOLID) && pair.conductance == 0) continue;
    PUSH(r, assembly->contacts, pair);
    PUSH(r, assembly->interaction_of, interaction);
  } while (NextRow(r));
}

void ScreenChange(Reader *r)
{
  if (r->card->next && r->card->next->keyword->flags & IN_INTERACTION) ScreenProperty(r, r->card->next);
}

/* The card that follows has the new values, from this step on. */
void ReadChange(Reader *r)
{
  const DeckAssembly *assembly = &r->assembly;
  const bool          friction = r->card->keyword->variant;
  const char         *name = Required(r, "INTERACTION"), *title = friction ? "*FRICTION" : "*SURFACE BEHAVIOR";
  CofemContactLaw    *law = Keep(NEW(r, CofemContactLaw, assembly->contacts.count));

  if (!r->card->next || strcmp(r->card->next->title, title) != 0) Fail(r, "%s must follow %s", title, r->card->title);
  if (!DictionaryFind(&assembly->interactions, name)) Fail(r, "the *SURFACE INTERACTION '%s' is not defined", name);
  SPEND_ON(r, assembly->contacts.count, CofemContactLaw);
  for (size_t k = 0; k < assembly->contacts.count; k++) {
    law[k] = r->history.contact_laws ? r->history.contact_laws[k] : assembly->contacts.item[k].law;
    if (strcmp(assembly->interaction_of.item[k], name) == 0)
      (friction ? ReadFriction : ReadBehavior)(r, r->card->next, &law[k]);
  }
  r->history.contact_laws = law;
}
