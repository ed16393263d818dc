#include "model/case_assembly.h"

#include "base/digest.h"
#include "base/id_index.h"

#include <stddef.h>

enum { MAX_JOINTS = 10000 }; /* of each kind */

typedef struct {
  Entry  entry;
  int    count;
  Entry *item;
} Listed;

typedef struct {
  Pool      *pool;
  Model     *model;
  int        dimension;
  Listed     ties, bolts, points, sections;
  int64_t   *id; /* of the extra nodes: one for each bolt, then two for each point */
  ExtraNode *node;
  double    *stiffness, *mass, *damping;
  IdIndex    named; /* the digests of the names of the bolts, and then of the points */
} Builder;

static PetscErrorCode List(Entry entry, void *target)
{
  Listed *listed = target;

  PetscFunctionBegin;
  listed->entry = entry;
  PetscCall(ReadEntries(entry, &listed->count, &listed->item));
  REQUIRE(listed->count <= MAX_JOINTS, entry.place, "there are more %s than the limit of %d", entry.key, MAX_JOINTS);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Evaluate(const Builder *b, const Vector *vector, const char *name, double value[3])
{
  PetscFunctionBegin;
  PetscCall(VectorCheck(vector, name, b->dimension));
  for (int d = 0; d < 3; d++)
    REQUIRE(!vector->component[d] || FormulaIsConstant(vector->component[d]), vector->place,
            "this %s must be of numbers, not of formulas in x, y or z", name);
  VectorEvaluate(vector, (double[3]){0}, value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Ties and bolts ---- */

typedef struct {
  Name   slave, master;
  Number tolerance, stiffness, conductance;
} TieKeys;

static PetscErrorCode ReadTie(Entry entry, int64_t bolt, Tie *tie)
{
  static const Key keys[] = {{"stiffness", ReadNumber, offsetof(TieKeys, stiffness), KEY_OPTIONAL},
                             {"conductance", ReadNumber, offsetof(TieKeys, conductance), KEY_OPTIONAL},
                             {"slave", ReadName, offsetof(TieKeys, slave), KEY_REQUIRED},
                             {"master", ReadName, offsetof(TieKeys, master), KEY_REQUIRED},
                             {"tolerance", ReadNumber, offsetof(TieKeys, tolerance), KEY_OPTIONAL},
                             {0}};
  TieKeys          given = {.stiffness.value = INFINITY, .conductance.value = INFINITY};

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, bolt ? keys + 2 : keys, &given));
  REQUIRE(strcmp(given.slave.text, given.master.text) != 0, entry.place, "'%s' cannot be tied to itself",
          given.slave.text);
  REQUIRE(given.tolerance.value > 0 || !given.tolerance.place.file, given.tolerance.place,
          "tolerance must be positive");
  REQUIRE(given.stiffness.value > 0, given.stiffness.place, "stiffness must be positive");
  REQUIRE(given.conductance.value >= 0, given.conductance.place, "conductance must not be negative");
  *tie = (Tie){{entry.place, entry.key},
               {.group = given.slave},
               {.group = given.master},
               given.tolerance.value,
               {given.stiffness.value, given.stiffness.value},
               given.conductance.value,
               .bolt = bolt};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Points ---- */

typedef struct {
  Vector at, spring, dashpot;
  Name   distributing, rigid;
  Number mass;
} PointKeys;

static PetscErrorCode ReadPoint(Builder *b, Entry entry, int extra, Coupling *coupling)
{
  static const Key keys[] = {{"at", ReadConstantVector, offsetof(PointKeys, at), KEY_REQUIRED},
                             {"distributing", ReadName, offsetof(PointKeys, distributing), KEY_OPTIONAL},
                             {"rigid", ReadName, offsetof(PointKeys, rigid), KEY_OPTIONAL},
                             {"mass", ReadNumber, offsetof(PointKeys, mass), KEY_OPTIONAL},
                             {"spring", ReadDirections, offsetof(PointKeys, spring), KEY_OPTIONAL},
                             {"dashpot", ReadDirections, offsetof(PointKeys, dashpot), KEY_OPTIONAL},
                             {0}};
  PointKeys        given = {0};
  double           spring[3], dashpot[3];

  PetscFunctionBegin;
  PetscCall(ReadKeys(entry, keys, &given));
  REQUIRE(!given.rigid.text != !given.distributing.text, entry.place,
          "point '%s' needs a group under either 'distributing' or 'rigid'", entry.key);
  *coupling = (Coupling){{entry.place, entry.key},
                         {.group = given.rigid.text ? given.rigid : given.distributing},
                         given.rigid.text,
                         .node = b->id[extra],
                         .rotation = b->id[extra + 1]};
  PetscCall(Evaluate(b, &given.at, "position", coupling->x));
  PetscCall(Evaluate(b, &given.spring, "spring", spring));
  PetscCall(Evaluate(b, &given.dashpot, "dashpot", dashpot));
  for (int k = 0; k < 2; k++) {
    b->node[extra + k] = (ExtraNode){k ? EXTRA_ROTATION : EXTRA_POINT, .axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    memcpy(b->node[extra + k].x, coupling->x, sizeof coupling->x);
  }
  for (int d = 0, k = b->dimension * extra; d < b->dimension; d++, k++) {
    REQUIRE(spring[d] >= 0 && dashpot[d] >= 0 && given.mass.value >= 0, entry.place,
            "the mass, spring and dashpot of point '%s' must not be negative", entry.key);
    b->stiffness[k] = spring[d], b->damping[k] = dashpot[d], b->mass[k] = given.mass.value;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- Their supports and loads ---- */

static const Entry *Named(const Builder *b, int index)
{
  return index < b->bolts.count ? &b->bolts.item[index] : &b->points.item[index - b->bolts.count];
}

/* The index of the extra node of the bolt or the point with this name, or -1. */
static int FindExtra(const Builder *b, Name name)
{
  const int index = name.text ? (int)IdIndexFind(b->named, (int64_t)DigestAddText(0, name.text)) : -1;

  if (index < 0 || strcmp(Named(b, index)->key, name.text) != 0) return -1;
  return index < b->bolts.count ? index : 2 * index - b->bolts.count;
}

/* Adds the values that are given. In 2D a rotation or a moment is about z alone. */
static PetscErrorCode AddValues(const Builder *b, const Vector *vector, int extra, NodeValues *values)
{
  const bool flat = b->dimension == 2 && b->node[extra].kind == EXTRA_ROTATION;
  Vector     own = *vector;
  double     value[3];

  PetscFunctionBegin;
  REQUIRE(!flat || !(own.component[0] || own.component[1]), own.place,
          "in 2D a rotation or a moment is about z; write it as {z: VALUE}");
  REQUIRE(b->node[extra].kind != EXTRA_ROTATION || !own.place.file || b->model->plane.value != PLANE_AXISYMMETRIC,
          own.place, "an axisymmetric model has no rotations and moments");
  if (flat) own = (Vector){own.place, 0, {own.component[2]}};
  PetscCall(Evaluate(b, &own, "support or load", value));
  for (int c = 0; c < 3; c++)
    if (own.component[c]) values->item[values->count++] = (NodeValue){b->id[extra], c, value[c]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ResolveSupport(const Builder *b, Physics physics, Support *support)
{
  const int  extra = FindExtra(b, support->name);
  NodeValue  item[6];
  NodeValues values = {0, item};

  PetscFunctionBegin;
  REQUIRE(extra >= 0 || !support->rotation.place.file, support->rotation.place,
          "a rotation needs a point, but '%s' is not under 'points'", support->name.text);
  if (extra < 0 || support->nodes) PetscFunctionReturn(PETSC_SUCCESS);
  REQUIRE(extra >= b->bolts.count && physics == PHYSICS_SOLID, support->name.place,
          "'%s' is a %s, which cannot be held like that", support->name.text,
          extra < b->bolts.count ? "bolt" : "point");
  PetscCall(AddValues(b, &support->value, extra, &values));
  PetscCall(AddValues(b, &support->rotation, extra + 1, &values));
  PetscCall(PoolArray(b->pool, values.count, &support->node));
  for (size_t i = 0; i < values.count; i++) support->node[i] = (NodeSupport){item[i], .amplitude = support->amplitude};
  *support = (Support){support->name, .nodes = values.count, .node = support->node};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ResolveLoad(const Builder *b, Load *load)
{
  const int  extra = FindExtra(b, load->group);
  const bool on_bolt = extra >= 0 && extra < b->bolts.count, on_point = extra >= b->bolts.count;
  NodeValues values = {0};

  PetscFunctionBegin;
  REQUIRE(on_bolt == (load->kind == LOAD_PRETENSION), load->place,
          on_bolt ? "'%s' is a bolt, whose only load is 'pretension'"
                  : "a pretension needs a bolt, but '%s' is not under 'bolts'",
          load->group.text);
  REQUIRE(on_point || load->kind != LOAD_MOMENT, load->place, "a moment needs a point, but '%s' is not under 'points'",
          load->group.text);
  if (extra < 0) PetscFunctionReturn(PETSC_SUCCESS);
  REQUIRE(on_bolt || load->kind == LOAD_FORCE || load->kind == LOAD_MOMENT, load->place,
          "'%s' is a point, whose only loads are 'force' and 'moment'", load->group.text);
  PetscCall(PoolArray(b->pool, 3, &values.item));
  PetscCall(AddValues(b, &load->formula, extra + (load->kind == LOAD_MOMENT), &values));
  *load = (Load){load->place,
                 LOAD_NODAL,
                 ON_NODES,
                 .members = values.count,
                 .node = values.item,
                 .factor = load->factor,
                 .amplitude = load->amplitude};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ResolveNames(Builder *b)
{
  const int count = b->bolts.count + b->points.count;
  int64_t  *digest;

  PetscFunctionBegin;
  PetscCall(PoolArray(b->pool, count, &digest));
  for (int i = 0; i < count; i++) digest[i] = (int64_t)DigestAddText(0, Named(b, i)->key);
  PetscCall(IdIndexCreate(b->pool, count, digest, &b->named));
  for (int i = 0; i < count + b->ties.count; i++) {
    const Entry *entry = i < count ? Named(b, i) : &b->ties.item[i - count];
    const int    extra = FindExtra(b, (Name){.text = entry->key});

    REQUIRE(i < count ? IdIndexFind(b->named, digest[i]) == i : extra < 0 || extra >= b->bolts.count, entry->place,
            "a bolt has the name '%s' of a tie or a point; give each its own", entry->key);
  }
  for (Step *step = b->model->step; step < b->model->step + b->model->steps + b->model->inner_steps; step++) {
    for (int s = 0; s < step->supports; s++) PetscCall(ResolveSupport(b, step->physics, &step->support[s]));
    for (int l = 0; l < step->loads; l++) PetscCall(ResolveLoad(b, &step->load[l]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ---- All ---- */

static PetscErrorCode RefuseCombinations(Entry entry, PETSC_UNUSED void *target)
{
  PetscFunctionBegin;
  REQUIRE(false, entry.place,
          "bolts need 'steps', not 'combinations': one step tightens them, and the later ones keep their length");
}

static PetscErrorCode CheckUse(const Builder *b)
{
  const Listed *joints[] = {&b->ties, &b->bolts, &b->points, &b->sections};

  PetscFunctionBegin;
  for (int k = 0; k < 4; k++) {
    const Entry entry = joints[k]->entry;

    if (!joints[k]->count) continue;
    REQUIRE(ModelHas(b->model, PHYSICS_SOLID) || (k == 0 && ModelHas(b->model, PHYSICS_HEAT)), entry.place,
            "%s need a step of a solid%s", entry.key, k ? "" : " or of heat");
    REQUIRE(!ModelIsMixed(b->model) || k == 3, entry.place, "%s do not work with 'formulation: mixed'", entry.key);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateExtraNodes(Builder *b)
{
  const int count = b->bolts.count + 2 * b->points.count;

  PetscFunctionBegin;
  PetscCall(PoolArray(b->pool, count, &b->id));
  PetscCall(PoolArray(b->pool, count, &b->node));
  PetscCall(PoolArray(b->pool, 3 * count, &b->stiffness));
  PetscCall(PoolArray(b->pool, 3 * count, &b->mass));
  PetscCall(PoolArray(b->pool, 3 * count, &b->damping));
  for (int i = 0; i < count; i++) b->id[i] = -1 - i;
  b->model->extra_node[PHYSICS_SOLID] = b->node;
  b->model->constraints[PHYSICS_SOLID] = (CofemConstraints){.extra_nodes = count, .extra_id = b->id};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSection(const Builder *b, Entry entry, CrossSection *section)
{
  Vector facing = {0};

  PetscFunctionBegin;
  *section = (CrossSection){.name = {entry.place, entry.key}, .surface.group = {entry.place, entry.key}};
  PetscCall(ReadConstantVector(entry, &facing));
  PetscCall(Evaluate(b, &facing, "direction", section->facing));
  REQUIRE(isnormal(Normalize(section->facing)), entry.place, "the direction of section '%s' is zero", entry.key);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadAssembly(Entry root, Model *model)
{
  Builder           b = {root.source->pool, .model = model};
  Assembly         *assembly = &model->assembly;
  CofemConstraints *lumps = &model->constraints[PHYSICS_SOLID];

  PetscFunctionBegin;
  PetscCall(CofemMeshGetDimension(model->mesh, &b.dimension));
  PetscCall(ReadKey(root, (Key){"ties", List, 0, KEY_OPTIONAL}, &b.ties));
  PetscCall(ReadKey(root, (Key){"bolts", List, 0, KEY_OPTIONAL}, &b.bolts));
  PetscCall(ReadKey(root, (Key){"points", List, 0, KEY_OPTIONAL}, &b.points));
  PetscCall(ReadKey(root, (Key){"sections", List, 0, KEY_OPTIONAL}, &b.sections));
  if (b.bolts.count) PetscCall(ReadKey(root, (Key){"combinations", RefuseCombinations, 0, KEY_OPTIONAL}, NULL));
  PetscCall(CheckUse(&b));
  PetscCall(CreateExtraNodes(&b));
  *assembly = (Assembly){b.ties.count + b.bolts.count, b.points.count, b.sections.count, .locks_bolts = b.bolts.count};
  PetscCall(PoolArray(b.pool, assembly->ties, &assembly->tie));
  PetscCall(PoolArray(b.pool, assembly->couplings, &assembly->coupling));
  PetscCall(PoolArray(b.pool, assembly->sections, &assembly->section));
  for (int i = 0; i < b.ties.count; i++) PetscCall(ReadTie(b.ties.item[i], 0, &assembly->tie[i]));
  for (int i = 0; i < b.bolts.count; i++)
    PetscCall(ReadTie(b.bolts.item[i], b.id[i], &assembly->tie[b.ties.count + i]));
  for (int i = 0; i < b.points.count; i++)
    PetscCall(ReadPoint(&b, b.points.item[i], b.bolts.count + 2 * i, &assembly->coupling[i]));
  for (int i = 0; i < b.sections.count; i++) PetscCall(ReadSection(&b, b.sections.item[i], &assembly->section[i]));
  for (int k = 0; k < b.dimension * lumps->extra_nodes; k++)
    if (b.stiffness[k] + b.mass[k] + b.damping[k] > 0)
      lumps->stiffness = b.stiffness, lumps->mass = b.mass, lumps->damping = b.damping;
  PetscCall(ResolveNames(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}
