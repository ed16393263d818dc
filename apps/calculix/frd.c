#include "calculix/frd.h"

#include "base/world.h"
#include "calculix/loose_nodes.h"
#include "calculix/quantity.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

enum { REAL_WIDTH = 12, DECIMALS = 5, IDS_PER_LINE = 10, HEADING_WIDTH = 66, MATERIAL_WIDTH = 58 };
enum { SHORT_COUNTS = 100000 }; /* counters of five columns start again here */

static const int hex20_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 16, 17, 18, 19, 12, 13, 14, 15};
static const int wedge15_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 9, 10, 11};

/* The shapes that decks have. */
static const struct {
  int        code, nodes;
  const int *order; /* of the nodes; NULL if that is as in the deck */
} types[COFEM_WEDGE18 + 1] = {
    [COFEM_HEX8] = {1, 8, NULL},
    [COFEM_WEDGE6] = {2, 6, NULL},
    [COFEM_TET4] = {3, 4, NULL},
    [COFEM_HEX20] = {4, 20, hex20_order},
    [COFEM_WEDGE15] = {5, 15, wedge15_order},
    [COFEM_TET10] = {6, 10, NULL},
    [COFEM_TRI3] = {7, 3, NULL},
    [COFEM_TRI6] = {8, 6, NULL},
    [COFEM_QUAD4] = {9, 4, NULL},
    [COFEM_QUAD8] = {10, 8, NULL},
    [COFEM_LINE2] = {11, 2, NULL},
    [COFEM_LINE3] = {12, 3, NULL},
    [COFEM_POINT] = {0, 1, NULL},
};

typedef struct {
  Quantity    quantity;
  const char *name, *symbol;
} Block;

/* The blocks of a step, in CalculiX's order. */
static const Block blocks[] = {
    {QUANTITY_U, "DISP", "D"},   {QUANTITY_V, "VELO", "V"},     {QUANTITY_NT, "NDTEMP", "T"},
    {QUANTITY_S, "STRESS", "S"}, {QUANTITY_E, "TOSTRAIN", "E"}, {QUANTITY_ME, "MESTRAIN", "ME"},
    {QUANTITY_RF, "FORC", "F"},  {QUANTITY_PEEQ, "PE", "PE"},   {QUANTITY_CONTACT, "CONTACT", "C"},
    {QUANTITY_HFL, "FLUX", "F"}, {QUANTITY_RFL, "RFL", "RFL"},
};

/* Ends a line with the first line of the user's text. Readers count columns in bytes or in characters, and decode as
 * they please, so only ASCII is safe. */
static void PutText(Columns *out, int width, const char *text, bool capitals)
{
  for (; width && *text && *text != '\n'; text++) {
    const unsigned char c = *text;

    if ((c & 0xC0) == 0x80) continue;
    ColumnsPrint(out, "%c", c < ' ' ? ' ' : c > '~' ? '?' : capitals ? toupper(c) : c);
    width--;
  }
  ColumnsPrint(out, "%*s\n", width, "");
}

/* Readers would parse a line of the heading that starts like one of these records. */
static bool StartsLikeRecord(const char *line)
{
  static const char *const parsed[] = {"MAT", "DATE", "TIME"};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(parsed); i++)
    if (strncasecmp(line, parsed[i], strlen(parsed[i])) == 0) return true;
  return false;
}

static void PutHeader(Columns *out, const Model *model)
{
  const time_t now = time(NULL);
  struct tm    local;
  char         day[32], hour[32];

  strftime(day, sizeof day, "%d.%B.%Y", localtime_r(&now, &local));
  strftime(hour, sizeof hour, "%T", &local);
  day[3] = (char)tolower(day[3]);

  const char *const records[][2] = {{"USER", ""}, {"DATE", day},    {"TIME", hour},
                                    {"HOST", ""}, {"PGM", "cofem"}, {"VERSION", "Version " COFEM_VERSION},
                                    {"DIR", ""},  {"DBN", ""}};

  ColumnsPut(out, "    1C\n");
  for (const char *line = model->output->heading; line && *line; line += *line == '\n') {
    const int indent = StartsLikeRecord(line);

    ColumnsPrint(out, "    1U%*s", indent, "");
    PutText(out, HEADING_WIDTH - indent, line, false);
    line = strchrnul(line, '\n');
  }
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(records); i++)
    ColumnsPrint(out, "    1U%-18s%-48s\n", records[i][0], records[i][1]);
}

static PetscErrorCode PutMaterials(Pool *scratch, Columns *out, const Model *model)
{
  const SectionNames *section = model->output->section;
  Entry              *material;

  PetscFunctionBegin;
  PetscCall(PoolArray(scratch, model->materials, &material));
  for (int m = 0; m < model->materials; m++) material[m] = (Entry){section[m].number, m};
  EntriesSort(model->materials, material);
  for (int m = 0; m < model->materials; m++) {
    if (m && material[m].id == material[m - 1].id) continue;
    ColumnsPrint(out, "    1UMAT%5d", (int)material[m].id % SHORT_COUNTS);
    PutText(out, MATERIAL_WIDTH, section[material[m].position].material, true);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void PutRow(Columns *out, int64_t id, int components, const double *values)
{
  ColumnsPut(out, " -1");
  ColumnsInteger(out, ID_WIDTH, id);
  ColumnsReals(out, REAL_WIDTH, DECIMALS, components, values);
  ColumnsPut(out, "\n");
}

/* The nodes of lines that are in no cell come among the others. They have `of_loose`, by their order. */
static void PutRows(Frd *frd, const GatherLayout *nodes, int components, const double *values, const double *of_loose)
{
  enum { AHEAD = 8 };

  for (size_t i = 0, k = 0; i < nodes->count || k < frd->loose_nodes;) {
    if (k < frd->loose_nodes && (i == nodes->count || frd->loose[k].id < nodes->entry[i].id)) {
      PutRow(&frd->out, frd->loose[k].id, components, of_loose + components * k);
      k++;
      continue;
    }
    if (i + AHEAD < nodes->count) __builtin_prefetch(values + components * nodes->entry[i + AHEAD].position);
    PutRow(&frd->out, nodes->entry[i].id, components, values + components * nodes->entry[i].position);
    i++;
  }
  ColumnsPut(&frd->out, " -3\n");
}

static void PutElement(Columns *out, const CofemMeshArrays *mesh, const Entry *element, const PetscInt *node,
                       int material)
{
  const CofemShape shape = mesh->shape[element->position];
  const int       *order = types[shape].order;

  ColumnsPut(out, " -1");
  ColumnsInteger(out, ID_WIDTH, element->id);
  ColumnsInteger(out, 5, types[shape].code);
  ColumnsInteger(out, 5, 0);
  ColumnsInteger(out, 5, material % SHORT_COUNTS);
  for (int i = 0; i < types[shape].nodes; i++) {
    if (i % IDS_PER_LINE == 0) ColumnsPut(out, "\n -2");
    ColumnsInteger(out, ID_WIDTH, mesh->node_id[node[order ? order[i] : i]]);
  }
  ColumnsPut(out, "\n");
}

static PetscErrorCode PutElements(Pool *scratch, Columns *out, const Model *model)
{
  const CofemMeshArrays *mesh = &model->output->mesh;
  size_t                 cells = 0, *start;
  int                   *material; /* 0 for elements that are no cells */
  Entry                 *cell;

  PetscFunctionBegin;
  PetscCall(PoolArray(scratch, mesh->elements + 1, &start));
  PetscCall(PoolArray(scratch, mesh->elements, &material));
  PetscCall(PoolArray(scratch, mesh->elements, &cell));
  for (int m = 0; m < model->materials; m++)
    for (PetscInt i = 0; i < mesh->group[m].count; i++)
      material[mesh->group[m].element[i]] = model->output->section[m].number;
  for (PetscInt e = 0; e < mesh->elements; e++) {
    start[e + 1] = start[e] + types[mesh->shape[e]].nodes;
    if (material[e]) cell[cells++] = (Entry){mesh->element_id[e], e};
  }
  EntriesSort(cells, cell);
  ColumnsPrint(out, "    3C%30zu%38d\n", cells + model->output->lines, 1);
  for (const Entry *at = cell; at < cell + cells; at++)
    PutElement(out, mesh, at, mesh->connectivity + start[at->position], material[at->position]);
  for (const LineElement *line = model->output->line; line && line < model->output->line + model->output->lines; line++)
    ColumnsPrint(out, " -1%10" PRId64 "%5d    0    0\n -2%10" PRId64 "%10" PRId64 "\n", line->id,
                 types[COFEM_LINE2].code, line->node[0], line->node[1]);
  ColumnsPut(out, " -3\n");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrdWriteMesh(Pool *pool, Pool *scratch, Frd *frd, const Model *model, const GatherLayout *nodes)
{
  const CofemMeshInfo *mesh;
  double              *coordinates, *of_loose;
  const DeckOutput    *output = model->output;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(model->mesh, &mesh));
  PetscCall(GatherItems(scratch, nodes, 3 * sizeof(double), mesh->coordinates, &coordinates));
  if (WorldRank() != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PoolArray(pool, 2 * output->lines, &frd->loose));
  PetscCall(PoolArray(scratch, 6 * output->lines, &of_loose));
  for (size_t i = 0; i < output->constraint_nodes; i++) {
    const ConstraintNode *node = &output->constraint_node[i];

    if (!node->in_line) continue;
    memcpy(of_loose + 3 * frd->loose_nodes, node->x, sizeof node->x);
    frd->loose[frd->loose_nodes++].id = node->id;
  }
  PutHeader(&frd->out, model);
  PetscCall(PutMaterials(scratch, &frd->out, model));
  ColumnsPrint(&frd->out, "    2C%30zu%38d\n", nodes->count + frd->loose_nodes, 1);
  PutRows(frd, nodes, 3, coordinates, of_loose);
  PetscCall(PutElements(scratch, &frd->out, model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a time is written with ten digits and no exponent. Other times get six digits and an exponent. */
static bool IsPlain(double time)
{
  return time >= 1 && time < 1e9;
}

static void PutTime(Columns *out, double time)
{
  if (IsPlain(time)) ColumnsPrint(out, " %#11.10g", time);
  else ColumnsReals(out, REAL_WIDTH, DECIMALS, 1, &time);
}

/* Each component's line has a name, a menu flag, its kind (scalar, vector or tensor) and its indices. */
static void PutComponents(Columns *out, const Block *block, int components)
{
  static const char *const scalar[] = {"", "    1    0    0"};
  static const char *const vector[] = {"1", "    2    1    0", "2", "    2    2    0", "3", "    2    3    0"};
  static const char *const tensor[] = {"XX", "    4    1    1", "YY", "    4    2    2", "ZZ", "    4    3    3",
                                       "XY", "    4    1    2", "YZ", "    4    2    3", "ZX", "    4    3    1"};
  static const char *const contact[] = {"OPEN",   "    4    1    1", "SLIP1",  "    4    2    2",
                                        "SLIP2",  "    4    3    3", "PRESS",  "    4    1    2",
                                        "SHEAR1", "    4    2    3", "SHEAR2", "    4    3    1"};
  const char *const       *text = components == 1                       ? scalar
                                  : components == 3                     ? vector
                                  : block->quantity == QUANTITY_CONTACT ? contact
                                                                        : tensor;

  ColumnsPrint(out, " -4  %-8s%5d    1\n", block->name, components == 3 ? 4 : components);
  for (int c = 0; c < components; c++, text += 2)
    ColumnsPrint(out, " -5  %s%-*s    1%s\n", block->symbol, 8 - (int)strlen(block->symbol), text[0], text[1]);
  if (components == 3) ColumnsPut(out, " -5  ALL         1    2    0    0    1ALL\n");
}

static void PutModeRecords(Columns *out, const Spectrum *spectrum, int mode)
{
  ColumnsPrint(out, "    1PGM%28.6E%34s\n    1PGK%28.6E%34s\n", 1., "", spectrum->value[mode - 1], "");
  ColumnsPrint(out, "    1PHID%27d%34s\n    1PSUBC%26d%34s\n    1PMODE%26d%34s\n", -1, "", 0, "", mode, "");
}

static void PutBlockHeader(Frd *frd, const Model *model, const GatherLayout *nodes, const Result *result,
                           const Block *block)
{
  enum { STATIC = 0, TRANSIENT = 1, FREQUENCY = 2, BUCKLING = 4 };
  const Spectrum *spectrum = result->spectrum;
  const bool      transient = LeadingStep(model, &model->step[result->step])->procedure == PROCEDURE_TRANSIENT;
  const int       kind = spectrum ? (spectrum->of_buckling ? BUCKLING : FREQUENCY) : transient ? TRANSIENT : STATIC;
  Columns        *out = &frd->out;

  ColumnsPrint(out, "    1PSTEP%26d%12d%12d%10s\n", ++frd->blocks, result->increment, result->step + 1, "");
  if (kind == FREQUENCY) PutModeRecords(out, spectrum, result->frame);
  ColumnsPrint(out, "  100CL%5d", (100 + frd->frames) % SHORT_COUNTS);
  PutTime(out, spectrum ? frd->label : frd->time);
  ColumnsPrint(out, "%12zu%22d%5d%-10s%2d\n", nodes->count + frd->loose_nodes, kind, frd->frames % SHORT_COUNTS,
               kind == FREQUENCY ? "MODAL" : "", 1);
  PutComponents(out, block, quantity_components[block->quantity]);
}

static PetscErrorCode WriteBlock(Pool *scratch, Frd *frd, const Model *model, const GatherLayout *nodes,
                                 const Result *result, const Block *block)
{
  const Quantity quantity = block->quantity;
  const int      components = quantity_components[quantity];
  const bool     local = model->output->step[result->step].filed_locally >> quantity & 1;
  const bool     recovered = AT_POINTS >> quantity & 1;
  const double   share = quantity == QUANTITY_RFL ? SegmentShare(model) : 1;
  const double  *field = result->quantities.nodal[quantity];
  double        *values, *of_loose;
  LooseNodes     loose;

  PetscFunctionBegin;
  if (local && recovered) PetscCall(RecoverInMaterialAxes(scratch, model, &result->quantities, quantity, &field));
  PetscCall(GatherItems(scratch, nodes, components * sizeof *values, field, &values));
  if (WorldRank() != 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (const Entry *node = nodes->entry; local && !recovered && node < nodes->entry + nodes->count; node++)
    RotateToNodeAxes(model->output, node->id, components, values + components * node->position);
  for (size_t i = 0; share != 1 && i < nodes->count; i++) values[i] *= share;
  PetscCall(PoolArray(scratch, components * frd->loose_nodes, &of_loose));
  if (frd->loose_nodes) PetscCall(LooseNodesCreate(scratch, model, result, &loose));
  for (size_t k = 0; k < frd->loose_nodes; k++) {
    LooseNodeValue(&loose, quantity, frd->loose[k].id, of_loose + components * k);
    if (local && !recovered) RotateToNodeAxes(model->output, frd->loose[k].id, components, of_loose + components * k);
  }
  PutBlockHeader(frd, model, nodes, result, block);
  PutRows(frd, nodes, components, values, of_loose);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* FreeCAD tells frames apart by their times, so those must rise from zero as written. */
static double After(double last, double time)
{
  return fmax(time, last + fmax(fabs(last) * (IsPlain(last) ? 2e-9 : 2e-5), 1e-30));
}

PetscErrorCode FrdWriteStep(Pool *scratch, Frd *frd, const Model *model, const GatherLayout *nodes,
                            const Result *result)
{
  const Spectrum *spectrum = result->spectrum;
  const unsigned  filed = QuantitiesAvailable(result, model->output->step[result->step].filed);

  PetscFunctionBegin;
  if (!filed) PetscFunctionReturn(PETSC_SUCCESS);
  if (!spectrum) frd->time = After(frd->time, result->time);
  else if (spectrum->of_buckling && result->frame)
    frd->label = After(frd->label, SpectrumLabel(spectrum, result->frame));
  else frd->label = SpectrumLabel(spectrum, result->frame);
  frd->frames++;
  for (const Block *block = blocks; block < blocks + PETSC_STATIC_ARRAY_LENGTH(blocks); block++) {
    if (!(filed >> block->quantity & 1)) continue;
    PetscCall(WriteBlock(scratch, frd, model, nodes, result, block));
    PetscCall(PoolRelease(scratch));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
