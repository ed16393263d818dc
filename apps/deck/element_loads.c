/* Loads on the faces and in the volumes of elements. */
#include "deck/reader.h"

typedef enum {
  ON_FACES, /* the label ends in a face's number, or has none and is for a surface */
  IN_CELLS,
  AS_FIELD /* gravity and rotation, which a later step replaces by the name of their set */
} Extent;

typedef struct {
  FamilyName  family;
  const char *name;
  Extent      extent;
  LoadKind    kind;
  int         values;     /* numbers on its data line */
  int         components; /* entries in the family, one after the other */
  int         axis;       /* of a body force */
} Label;

static const Label labels[] = {{FAMILY_DISTRIBUTED, "P", ON_FACES, LOAD_PRESSURE, 1, 1, 0},
                               {FAMILY_DISTRIBUTED, "TRVEC", ON_FACES, LOAD_TRACTION, 4, 3, 0},
                               {FAMILY_DISTRIBUTED, "BX", IN_CELLS, LOAD_BODY_FORCE, 1, 1, 0},
                               {FAMILY_DISTRIBUTED, "BY", IN_CELLS, LOAD_BODY_FORCE, 1, 1, 1},
                               {FAMILY_DISTRIBUTED, "BZ", IN_CELLS, LOAD_BODY_FORCE, 1, 1, 2},
                               {FAMILY_DISTRIBUTED, "GRAV", AS_FIELD, LOAD_GRAVITY, 4, 3, 0},
                               {FAMILY_DISTRIBUTED, "CENTRIF", AS_FIELD, LOAD_CENTRIFUGAL, 7, 1, 0},
                               {FAMILY_FLUXES, "S", ON_FACES, LOAD_FLUX, 1, 1, 0},
                               {FAMILY_FLUXES, "BF", IN_CELLS, LOAD_SOURCE, 1, 1, 0},
                               {FAMILY_FILMS, "F", ON_FACES, LOAD_FILM, 2, 2, 0},
                               {FAMILY_RADIATION, "R", ON_FACES, LOAD_RADIATION, 2, 2, 0}};

static const double negligible = 1e-9; /* in a unit vector */

/* What identifies a load in its family. For gravity and rotation, `element` is an index into History.fields. */
typedef struct {
  int element, face, label, component;
} LoadKey;

static uint64_t KeyOf(LoadKey at)
{
  return (uint64_t)at.element << 12 | at.face << 8 | at.label << 4 | at.component;
}

static LoadKey UnpackKey(uint64_t key)
{
  return (LoadKey){(int)(key >> 12), (int)(key >> 8 & 15), (int)(key >> 4 & 15), (int)(key & 15)};
}

/* Whether it has a coefficient and a sink temperature. */
static bool IsExchange(const Label *label)
{
  return label->kind == LOAD_FILM || label->kind == LOAD_RADIATION;
}

/* Finds the label in the line's second field, or gives NULL. `face` is its face's number, or 0 if it has none. */
static const Label *FindLabel(Reader *r, int *face)
{
  const char *word = Word(r, 1);

  for (const Label *label = labels; label < labels + PETSC_STATIC_ARRAY_LENGTH(labels); label++) {
    const char *rest = word + strlen(label->name);

    if ((int)label->family != r->card->keyword->variant || strncmp(word, label->name, strlen(label->name)) != 0)
      continue;
    *face = label->extent == ON_FACES && *rest >= '1' && *rest <= '9' ? *rest++ - '0' : 0;
    if (!*rest) return label;
  }
  return NULL;
}

void ScreenElementLoad(Reader *r)
{
  int face;

  if (r->card->keyword->variant == FAMILY_DISTRIBUTED && !MayHave(r, FOR_SOLID)) return;
  while (NextRow(r)) {
    if (FindLabel(r, &face)) continue;
    Unsupported(r, r->place, Format(r, "%s of type %.20s", r->card->title, Word(r, 1)));
    NoteForeign(r, FOREIGN_LABEL, Word(r, 1));
  }
}

static void ReadDirection(Reader *r, size_t field, double direction[3])
{
  Reals(r, field, 3, direction);
  if (!isnormal(Normalize(direction))) Fail(r, "the direction of %s is zero", Word(r, 1));
}

static void CheckInPlane(Reader *r, double along_z)
{
  if (r->dimension == 2 && along_z != 0)
    Fail(r, "this load would be lost: plane and axisymmetric elements carry none along z");
}

/* Reads a magnitude and a direction. */
static void ReadVector(Reader *r, double vector[3])
{
  const double magnitude = Real(r, 2);

  memset(vector, 0, 3 * sizeof *vector);
  if (magnitude == 0) return;
  ReadDirection(r, 3, vector);
  CheckInPlane(r, fabs(vector[2]) > negligible);
  for (int d = 0; d < 3; d++) vector[d] *= d < r->dimension ? magnitude : 0;
}

static void ReadFaceLoad(Reader *r, const Label *label, int face, const Timing timing[2])
{
  const bool   film = IsExchange(label);
  double       value[3] = {Real(r, film ? 3 : 2), film ? Real(r, 2) : 0};
  Faces        own = {0};
  const Faces *faces = &own;

  if (label->kind == LOAD_TRACTION) ReadVector(r, value);
  if (film && value[0] < 0)
    Fail(r, "the %s must not be negative; it comes after the sink temperature",
         label->kind == LOAD_FILM ? "film coefficient" : "emissivity");
  if (face) {
    const Set *set = Target(r, ELEMENTS, Word(r, 0));

    if (!film) NoteRepeats(r, set, ELEMENTS);
    AddFaces(r, set, face, &own);
  } else if (!(faces = SurfaceFind(r, Word(r, 0))))
    Fail(r, "surface '%s' is not defined; for elements, give the face, as in %s1", Word(r, 0), label->name);
  if (!faces->count && Real(r, film ? 3 : 2) != 0) Fail(r, "this load would be lost: '%s' is empty", Word(r, 0));
  FOR_EACH (each, *faces)
    for (int c = 0; c < label->components; c++)
      FamilyPut(r, label->family, KeyOf((LoadKey){each->element, each->face, (int)(label - labels), c}), value[c],
                timing[film && c == 0], film ? LAST_WINS : ADDS_IN_STEP);
  Release(r, own.item);
}

/* In Abaqus, no name stands for the whole model. Elements without a section have no volume, but may be masses. */
static Indices LoadedCells(Reader *r, bool masses)
{
  const Set *set = Given(r, 0) ? Target(r, ELEMENTS, Word(r, 0)) : NULL;
  Indices    cells = {0};

  Spend(r, set ? 0 : r->elements.count);
  for (size_t i = 0; i < (set ? set->members.count : r->elements.count); i++) {
    const int element = set ? set->members.item[i] : (int)i;

    if (r->elements.item[element].section || (masses && r->elements.item[element].type->discrete == DISCRETE_MASS))
      PUSH(r, cells, element);
  }
  if (!cells.count && Real(r, 2) != 0)
    Fail(r, "this load would be lost: '%s' has no element with a section", Word(r, 0));
  return cells;
}

static void ReadCellLoad(Reader *r, const Label *label, Timing timing)
{
  const double  value = Real(r, 2);
  const Indices cells = LoadedCells(r, false);

  if (Given(r, 0)) NoteRepeats(r, Target(r, ELEMENTS, Word(r, 0)), ELEMENTS);
  if (label->axis == 2) CheckInPlane(r, value);
  FOR_EACH (cell, cells)
    FamilyPut(r, label->family, KeyOf((LoadKey){*cell, 0, (int)(label - labels), 0}), value, timing, ADDS_IN_STEP);
  Release(r, cells.item);
}

/* Gives the axis by its point nearest to the origin, and refuses one whose forces a 2D model would not have. */
static void ReadAxis(Reader *r, const Indices *cells, Load *load)
{
  double *point = load->origin, *axis = load->axis;

  Reals(r, 3, 3, point);
  ReadDirection(r, 6, axis);
  const double along = Dot(point, axis);
  for (int d = 0; d < 3; d++) point[d] -= along * axis[d];
  for (size_t i = 0; i < cells->count && r->dimension == 2; i++) {
    const Element *element = &r->elements.item[cells->item[i]];
    const double  *x = r->x.item + 3 * r->connectivity.item[element->first];
    const double   near = negligible * (fabs(x[0]) + fabs(x[1]) + fabs(along));
    const bool     in_plane = fabs(axis[2]) <= negligible && fabs(point[2] - x[2]) <= near;

    if (element->type->plane == PLANE_AXISYMMETRIC &&
        !(in_plane && fabs(axis[0]) <= negligible && fabs(point[0]) <= near))
      Fail(r, "axisymmetric elements can only spin about the y axis");
    if (!in_plane && hypot(axis[0], axis[1]) > negligible)
      Fail(r, "plane elements can only spin about an axis along z or in their plane");
  }
}

/* CalculiX keeps fields of different directions apart. In Abaqus a set has one of each kind. */
static int FieldOf(Reader *r, const Label *label, const Load *load, const Indices *cells)
{
  History      *history = &r->history;
  const double *v = load->axis, *p = load->origin;
  const char   *name = Format(r, "%s,%s", label->name, Given(r, 0) ? Word(r, 0) : "");

  if (!r->abaqus)
    name =
        Format(r, "%s,%.6g,%.6g,%.6g,%.6g,%.6g,%.6g", name, v[0] + 0, v[1] + 0, v[2] + 0, p[0] + 0, p[1] + 0, p[2] + 0);
  int *number = DictionaryFind(&history->field_numbers, name);
  if (!number) {
    const Indices sorted = Sorted(r, ELEMENTS, cells);
    LIST(int64_t) ids = {0};

    RESERVE(r, ids, sorted.count);
    FOR_EACH (element, sorted)
      for (int k = 0; k < (r->elements.item[*element].section ? r->refinement.children : 1); k++)
        PUSH(r, ids, ChildId(r, *element, k));
    Release(r, sorted.item);
    number = DictionaryAdd(r, &history->field_numbers, name, NEW(r, int, 1));
    *number = (int)history->fields.count;
    PUSH(r, history->fields, (Load){.members = ids.count, .cell = Keep(ids.item)});
  }
  return *number;
}

static void ReadField(Reader *r, const Label *label, Timing timing)
{
  const Indices cells = LoadedCells(r, true);
  Load          load = {.place = r->place, .kind = label->kind, .extent = ON_CELLS, .factor = 1};
  double        value[3] = {Real(r, 2)};

  if (load.kind == LOAD_CENTRIFUGAL) ReadAxis(r, &cells, &load);
  else {
    ReadVector(r, value);
    Reals(r, 3, 3, load.axis);
    Normalize(load.axis);
  }
  const int number = FieldOf(r, label, &load, &cells);
  Load     *field = &r->history.fields.item[number];
  for (int c = 0; c < label->components; c++) {
    Entry *entry = FamilyPut(r, FAMILY_FIELDS, KeyOf((LoadKey){number, 0, (int)(label - labels), c}), value[c], timing,
                             ADDS_IN_STEP);

    for (int d = 0; d < 3 && r->abaqus && load.kind == LOAD_CENTRIFUGAL && entry->tag == r->history.step; d++)
      if (field->axis[d] != load.axis[d] || field->origin[d] != load.origin[d])
        Fail(r, "these elements already spin about another axis in this step");
    entry->tag = r->history.step;
  }
  load.members = field->members;
  load.cell = field->cell;
  *field = load;
  Release(r, cells.item);
}

static bool StepRenews(const Reader *r, const Keyword *keyword)
{
  FOR_EACH (card, r->steps.item[r->history.step - 1].cards)
    if ((*card)->keyword == keyword && ValueIs(*card, "OP", "NEW")) return true;
  return false;
}

/* For CalculiX *DLOAD and *DSLOAD are one family, and for Abaqus two. Likewise for fluxes and films. */
static void OpenElementLoads(Reader *r, FamilyName family)
{
  const Card **in_force = r->history.in_force[family];

  if (family == FAMILY_DISTRIBUTED) FamilyOpen(r, FAMILY_FIELDS);
  if (FamilyOpen(r, family)) {
    for (int k = 0; k < 2 && r->abaqus; k++)
      if (in_force[k] && !StepRenews(r, in_force[k]->keyword))
        Fail(r,
             "Abaqus would keep the %s of line %d, and CalculiX would not; add a '%s, OP=NEW' card with the loads that "
             "stay",
             in_force[k]->title, in_force[k]->place.line, in_force[k]->title);
    in_force[0] = in_force[1] = NULL;
  }
  if (r->card->count) in_force[in_force[0] && in_force[0]->keyword != r->card->keyword] = r->card;
}

/* Checks the magnitude for a comma within it. The point or direction that follows may be incomplete, so the count of
 * fields would not show that. */
static void CheckMagnitude(Reader *r, const Label *label)
{
  const bool direction = label->values == 4, split = CommaIsLoneTight(Fields(r), 2);

  CheckGrouping(r);
  CheckComma(r, 2, (split && Real(r, 3) > 1) || (direction && CommaMayGroup(Fields(r), 2)));
}

void ReadElementLoad(Reader *r)
{
  const FamilyName family = r->card->keyword->variant;
  const Timing     timing[2] = {TimingOf(r, "AMPLITUDE", "TIMEDELAY"),
                            family == FAMILY_RADIATION ? TimingOf(r, "RADIATIONAMPLITUDE", "RADIATIONTIMEDELAY")
                                                           : TimingOf(r, "FILMAMPLITUDE", "FILMTIMEDELAY")};

  OpenElementLoads(r, family);
  if (!IsApplied(r, family == FAMILY_DISTRIBUTED ? PHYSICS_SOLID : PHYSICS_HEAT)) return;
  while (NextRow(r)) {
    int          face = 0;
    const Label *label = FindLabel(r, &face);

    FieldsAtMost(r, 2 + label->values);
    if (label->values > 2) CheckMagnitude(r, label);
    if (label->extent == ON_FACES) ReadFaceLoad(r, label, face, timing);
    else if (label->extent == IN_CELLS) ReadCellLoad(r, label, timing[0]);
    else ReadField(r, label, timing[0]);
  }
}

/* What loads must have in common to be listed as one. */
typedef struct {
  LoadKind         kind;
  const Amplitude *amplitude, *coefficient_amplitude;
} Sort;

/* The sides or cells that have a load of one sort, with their values. */
typedef struct {
  Sort  sort;
  Sides sides;
  LIST(int64_t) cells;
  LIST(double) values; /* three for each */
} Members;

typedef struct {
  Dictionary sorts; /* of Members */
  Members   *last;
  Loads     *fields;
} Listing;

static Members *MembersOf(Reader *r, Listing *listing, Sort sort)
{
  const Members *last = listing->last;
  char           name[64];

  if (last && last->sort.kind == sort.kind && last->sort.amplitude == sort.amplitude &&
      last->sort.coefficient_amplitude == sort.coefficient_amplitude)
    return listing->last;
  snprintf(name, sizeof name, "%d %p %p", sort.kind, (const void *)sort.amplitude,
           (const void *)sort.coefficient_amplitude);
  listing->last = DictionaryFind(&listing->sorts, name);
  if (!listing->last) listing->last = DictionaryAdd(r, &listing->sorts, name, NEW(r, Members, 1));
  listing->last->sort = sort;
  return listing->last;
}

static void AddMember(Reader *r, Listing *listing, LoadKey at, Sort sort, const double value[3])
{
  const Label *label = &labels[at.label];

  if (value[0] == 0 && (IsExchange(label) || (value[1] == 0 && value[2] == 0))) return;
  if (label->extent == AS_FIELD) {
    Load field = r->history.fields.item[at.element];

    memcpy(field.uniform, value, sizeof field.uniform);
    if (field.kind == LOAD_GRAVITY) memset(field.axis, 0, sizeof field.axis); /* it only told fields apart */
    field.amplitude = sort.amplitude;
    Spend(r, field.members);
    PUSH(r, *listing->fields, field);
    return;
  }
  Members *members = MembersOf(r, listing, sort);

  if (IsExchange(label) && value[FILM_COEFFICIENT] < 0)
    Fail(r, "an amplitude makes %s of this step negative",
         label->kind == LOAD_FILM ? "a film coefficient" : "an emissivity");
  const int count =
      label->extent == ON_FACES ? PushSides(r, (Face){at.element, at.face}, &members->sides) : r->refinement.children;

  for (int k = 0; label->extent != ON_FACES && k < count; k++) PUSH(r, members->cells, ChildId(r, at.element, k));
  for (int k = 0; k < 3 * count; k++) PUSH(r, members->values, value[k % 3]);
}

/* Each value of an exchange is either fixed or scaled. Other loads may be a sum of both, with one amplitude. */
static void ListFamily(Reader *r, Physics physics, const Family *family, Listing *listing)
{
  SPEND_ON(r, family->entries.count * r->refinement.children, CofemSide);
  for (size_t i = 0; i < family->entries.count;) {
    const LoadKey at = UnpackKey(family->entries.item[i].key);
    const Label  *label = &labels[at.label];
    Course        of[3] = {0};

    for (int c = 0; c < label->components; c++)
      of[label->axis + c] = (physics == PHYSICS_SOLID ? EntryRamp : EntryCourse)(r, &family->entries.item[i++]);
    if (IsExchange(label)) {
      AddMember(r, listing, at, (Sort){label->kind, of[FILM_AMBIENT].amplitude, of[FILM_COEFFICIENT].amplitude},
                (double[3]){of[0].fixed + of[0].scaled, of[1].fixed + of[1].scaled});
      continue;
    }
    AddMember(r, listing, at, (Sort){.kind = label->kind}, (double[]){of[0].fixed, of[1].fixed, of[2].fixed});
    AddMember(r, listing, at, (Sort){label->kind, of[label->axis].amplitude, NULL},
              (double[]){of[0].scaled, of[1].scaled, of[2].scaled});
  }
}

/* Of two centrifugal loads on one element, CalculiX takes only one, and Abaqus their sum. */
static void CheckOneSpin(Reader *r, const Loads *loads)
{
  Map        lines = NULL; /* from an element's id to the line of its load */
  const bool fades =
      r->deck->model.nonlinear && r->history.cleared[FAMILY_FIELDS] == r->history.step && r->history.step > 1;

  FOR_EACH (load, *loads)
    for (size_t i = 0; i < load->members && load->kind == LOAD_CENTRIFUGAL && !fades; i++) {
      const size_t line = MapGet(lines, (uint64_t)load->cell[i]);

      if (line && line != (size_t)load->place.line) {
        r->place = load->place;
        Fail(r, "element %" PRId64 " also has the CENTRIF load of line %zu; give it one, or clear that with OP=NEW",
             load->cell[i], line);
      }
      MapSet(r, &lines, (uint64_t)load->cell[i], (size_t)load->place.line);
    }
  Release(r, lines);
}

void ListElementLoads(Reader *r, Physics physics, StepLists *lists)
{
  const FamilyName first = physics == PHYSICS_SOLID ? FAMILY_DISTRIBUTED : FAMILY_FLUXES;
  const FamilyName last = physics == PHYSICS_SOLID ? FAMILY_FIELDS : FAMILY_RADIATION;
  Loads           *loads = &lists->on_elements;
  Listing          listing = {.fields = loads};
  bool             changed = false;

  for (FamilyName name = first; name <= last; name++) changed |= FamilyChanged(r, name);
  if (!changed) return;
  loads->count = 0;
  for (FamilyName name = first; name <= last; name++) ListFamily(r, physics, &r->history.family[name], &listing);
  if (!r->abaqus) CheckOneSpin(r, loads);
  FOR_EACH (entry, listing.sorts.entries) {
    const Members *members = entry->thing;

    PUSH(r, *loads,
         (Load){r->place, members->sort.kind, members->sides.count ? ON_SIDES : ON_CELLS,
                .members = members->values.count / 3, .side = Keep(members->sides.item),
                .cell = Keep(members->cells.item), .factor = 1,
                .of_member = (const double(*)[3])Keep(members->values.item), .amplitude = members->sort.amplitude,
                .coefficient_amplitude = members->sort.coefficient_amplitude});
  }
}
