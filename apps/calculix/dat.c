#include "calculix/dat.h"

#include "base/world.h"
#include "calculix/loose_nodes.h"
#include "calculix/points.h"
#include "calculix/quantity.h"
#include "calculix/spectrum.h"

#include <ctype.h>

enum { REAL_WIDTH = 14, DECIMALS = 6, POINT_WIDTH = 4, ORIENTATION_WIDTH = 20, LONGEST_NAME = 512 };

static const struct {
  const char *title, *total; /* up to the set's name; only what adds up has a total */
} titles[QUANTITY_COUNT] = {
    [QUANTITY_U] = {"displacements (vx,vy,vz) for set ", NULL},
    [QUANTITY_RF] = {"forces (fx,fy,fz) for set ", "total force (fx,fy,fz) for set "},
    [QUANTITY_NT] = {"temperatures for set ", NULL},
    [QUANTITY_RFL] = {"heat generation for set ", "total heat generation for set "},
    [QUANTITY_S] = {"stresses (elem, integ.pnt.,sxx,syy,szz,sxy,sxz,syz) for set ", NULL},
    [QUANTITY_E] = {"strains (elem, integ.pnt.,exx,eyy,ezz,exy,exz,eyz) for set ", NULL},
    [QUANTITY_ME] = {"mechanical strains (elem, integ.pnt.,exx,eyy,ezz,exy,exz,eyz) for set ", NULL},
    [QUANTITY_HFL] = {"heat flux (elem, integ.pnt.,qx,qy,qz) for set", NULL},
    [QUANTITY_V] = {"velocities (vx,vy,vz) for set ", NULL},
    [QUANTITY_PEEQ] = {"equivalent plastic strain (elem, integ.pnt.,pe)for set ", NULL},
    [QUANTITY_CF] = {"statistics for contact ", NULL},
    [QUANTITY_ELSE] = {"internal energy (element, energy) for set ", "total internal energy for set "},
    [QUANTITY_EVOL] = {"volume (element, volume) for set ", "total volume for set "},
    [QUANTITY_SOF] = {"statistics for surface set ", NULL},
};

/* What rank 0 needs for one step's tables. */
typedef struct {
  Columns            *out;
  const Model        *model;
  const Result       *result;
  const StepOutput   *request;
  double              time;
  int                 dimension;
  const GatherLayout *nodes;
  GatherLayout        cells;
  LooseNodes          loose;
  double             *nodal[QUANTITY_COUNT]; /* or of the cells */
  PointValues         at_points[QUANTITY_COUNT];
} Printer;

/* Writes a name in capitals, padded to `least` characters or cut to `most`. */
static void PutName(Columns *out, const char *name, size_t least, size_t most)
{
  char   text[LONGEST_NAME + 1];
  size_t length = strnlen(name, most);

  while (length && (name[length] & 0xC0) == 0x80) length--; /* do not cut within a UTF-8 character */
  for (size_t i = 0; i < length; i++)
    text[i] = (char)(iscntrl((unsigned char)name[i]) ? '?' : toupper((unsigned char)name[i]));
  while (length < least) text[length++] = ' ';
  text[length] = 0;
  ColumnsPut(out, text);
}

static void PutTitle(const Printer *printer, const char *title, const Table *table)
{
  ColumnsPrint(printer->out, "\n %s", title);
  PutName(printer->out, table->set, 0, LONGEST_NAME);
  ColumnsPut(printer->out, " and time ");
  ColumnsFortran(printer->out, REAL_WIDTH, 7, 1, &printer->time);
  ColumnsPut(printer->out, "\n\n");
}

static void PutNodeTable(const Printer *printer, const Table *table)
{
  const int    components = quantity_components[table->quantity];
  const Totals totals = titles[table->quantity].total ? table->totals : TOTALS_NO;
  const double share = titles[table->quantity].total ? SegmentShare(printer->model) : 1;
  double       total[3] = {0};

  if (totals != TOTALS_ONLY) PutTitle(printer, titles[table->quantity].title, table);
  for (const int64_t *id = table->id; id < table->id + table->count; id++) {
    const Entry *node = EntriesFind(printer->nodes->count, printer->nodes->entry, *id);
    double       value[3] = {0};

    if (node) memcpy(value, printer->nodal[table->quantity] + components * node->position, components * sizeof *value);
    else LooseNodeValue(&printer->loose, table->quantity, *id, value);
    for (int d = 0; d < 3; d++) total[d] += value[d] *= share;
    if (totals == TOTALS_ONLY) continue;

    const bool local = !table->global && RotateToNodeAxes(printer->model->output, *id, components, value);

    ColumnsInteger(printer->out, ID_WIDTH, *id);
    ColumnsReals(printer->out, REAL_WIDTH, DECIMALS, components, value);
    ColumnsPut(printer->out, local ? " L\n" : "\n");
  }
  if (totals == TOTALS_NO) return;
  PutTitle(printer, titles[table->quantity].total, table);
  ColumnsPut(printer->out, "      ");
  ColumnsReals(printer->out, REAL_WIDTH, DECIMALS, components, total);
  ColumnsPut(printer->out, "\n");
}

static void PutPoint(const Printer *printer, const Table *table, int material, PointValue point)
{
  const int  components = quantity_components[table->quantity];
  double    *v = point.value;
  const bool local =
      !table->global && RotateToMaterialAxes(&printer->model->material[material], point.x, components, v);

  ColumnsReals(printer->out, REAL_WIDTH, DECIMALS, components, (double[]){v[0], v[1], v[2], v[3], v[5], v[4]});
  if (local) {
    ColumnsPut(printer->out, " ");
    PutName(printer->out, printer->model->output->section[material].orientation, ORIENTATION_WIDTH, ORIENTATION_WIDTH);
  }
  ColumnsPut(printer->out, "\n");
}

/* CalculiX makes a solid of a plane element, with two or three layers of points. Each layer gets the plane's values. */
static int Layers(int dimension, int points)
{
  return dimension == 3 ? 1 : points % 3 == 0 ? 3 : 2;
}

static void PutCellTable(const Printer *printer, const Table *table)
{
  const PointValues *values = &printer->at_points[table->quantity];

  PutTitle(printer, titles[table->quantity].title, table);
  for (const int64_t *id = table->id; id < table->id + table->count; id++) {
    const Entry *entry = EntriesFind(printer->cells.count, printer->cells.entry, *id);

    if (!entry) continue;

    const CellPoints  cell = values->cell[entry->position];
    const PointValue *point = values->point + values->first[entry->position];

    const bool is_mean = printer->model->material[cell.material].assumed_strain == STRAIN_MEAN;

    for (int row = 0; row < (is_mean ? 1 : cell.points * Layers(printer->dimension, cell.points)); row++) {
      ColumnsInteger(printer->out, ID_WIDTH, *id);
      ColumnsInteger(printer->out, POINT_WIDTH, row + 1);
      PutPoint(printer, table, cell.material, point[row % cell.points]);
    }
  }
}

static void PutIntegrals(const Printer *printer, const Table *table)
{
  double total = 0;

  if (table->totals != TOTALS_ONLY) PutTitle(printer, titles[table->quantity].title, table);
  for (const int64_t *id = table->id; id < table->id + table->count; id++) {
    const Entry *entry = EntriesFind(printer->cells.count, printer->cells.entry, *id);
    const double value = entry ? SegmentShare(printer->model) * printer->nodal[table->quantity][entry->position] : 0;

    total += value;
    if (table->totals == TOTALS_ONLY) continue;
    ColumnsInteger(printer->out, ID_WIDTH, *id);
    ColumnsReals(printer->out, REAL_WIDTH, DECIMALS, 1, &value);
    ColumnsPut(printer->out, "\n");
  }
  if (table->totals == TOTALS_NO) return;
  PutTitle(printer, titles[table->quantity].total, table);
  ColumnsPut(printer->out, "      ");
  ColumnsReals(printer->out, REAL_WIDTH, DECIMALS, 1, &total);
  ColumnsPut(printer->out, "\n");
}

static void PutRecord(const Printer *printer, const char *title, int count, const double *values)
{
  ColumnsPrint(printer->out, "   %s\n\n  ", title);
  ColumnsReals(printer->out, REAL_WIDTH, DECIMALS, count, values);
  ColumnsPut(printer->out, "\n\n");
}

static void PutSection(const Printer *printer, const Table *table)
{
  SectionForce s = printer->result->section[table->section];
  double       about_origin[RIGID_MOTIONS];

  s.area *= SegmentShare(printer->model);
  for (int m = 0; m < RIGID_MOTIONS; m++) about_origin[m] = s.force[m] *= SegmentShare(printer->model);
  Cross(s.centre, s.force, about_origin + 3);
  for (int d = 3; d < RIGID_MOTIONS; d++) about_origin[d] += s.force[d];
  const SectionParts parts = SectionSplit(&s);

  ColumnsPut(printer->out, "\n\n");
  PutTitle(printer, titles[QUANTITY_SOF].title, table);
  PutRecord(printer, "total surface force (fx,fy,fz) and moment about the origin(mx,my,mz)", 6, about_origin);
  PutRecord(printer, "center of gravity and mean normal", 6,
            (double[]){s.centre[0], s.centre[1], s.centre[2], s.normal[0], s.normal[1], s.normal[2]});
  PutRecord(printer, "moment about the center of gravity(mx,my,mz)", 3, s.force + 3);
  PutRecord(printer, "area, normal force (+ = tension), shear force (size), torque and bending moment (size)", 5,
            (double[]){s.area, parts.normal, parts.shear, parts.torque, parts.bending});
}

static void PutContact(const Printer *printer, const Table *table)
{
  ContactForce contact = printer->result->contact[table->section];
  const double share = SegmentShare(printer->model);

  for (int m = 0; m < RIGID_MOTIONS; m++) contact.force[m] *= share;
  ColumnsPut(printer->out, "\n\n");
  PutTitle(printer, titles[QUANTITY_CF].title, table);
  PutRecord(printer, "total surface force (fx,fy,fz) and moment about the origin (mx,my,mz)", 6, contact.force);
  PutRecord(printer, "area and normal force (+ = tension)", 2,
            (double[]){share * contact.area, -share * contact.normal_force});
}

static PetscErrorCode GatherAtPoints(Pool *pool, Printer *printer, Quantity quantity)
{
  const GatherLayout *cells = &printer->cells;
  bool               *wanted;

  PetscFunctionBegin;
  PetscCall(PoolArray(pool, cells->count, &wanted));
  for (int t = 0; WorldRank() == 0 && t < printer->request->tables; t++) {
    const Table *table = &printer->request->table[t];

    for (size_t i = 0; table->quantity == quantity && i < table->count; i++) {
      const Entry *entry = EntriesFind(cells->count, cells->entry, table->id[i]);

      if (entry) wanted[entry->position] = true;
    }
  }
  PetscCall(
      PointValuesGather(pool, printer->model, cells, wanted, printer->result, quantity, &printer->at_points[quantity]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(Pool *pool, Printer *printer, unsigned printed)
{
  const CofemMeshInfo *mesh;

  PetscFunctionBegin;
  PetscCall(CofemMeshGetInfo(printer->model->mesh, &mesh));
  printer->dimension = mesh->dimension;
  if (printed & (AT_POINTS | OF_CELLS)) {
    PetscCall(GatherLayoutCreate(pool, mesh->owned_cells, &printer->cells));
    PetscCall(GatherIds(pool, mesh->cell_id, &printer->cells));
  }
  for (Quantity q = 0; q < QUANTITY_COUNT; q++) {
    if (!(printed >> q & 1) || q == QUANTITY_SOF || q == QUANTITY_CF) continue;
    if (AT_POINTS >> q & 1) PetscCall(GatherAtPoints(pool, printer, q));
    else if (OF_CELLS >> q & 1)
      PetscCall(GatherItems(pool, &printer->cells, sizeof(double), printer->result->quantities.of_cell[q],
                            &printer->nodal[q]));
    else
      PetscCall(GatherItems(pool, printer->nodes, quantity_components[q] * sizeof(double),
                            printer->result->quantities.nodal[q], &printer->nodal[q]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DatWriteStep(Pool *scratch, Columns *out, const Model *model, const GatherLayout *nodes,
                            const Result *result)
{
  const StepOutput *request = &model->output->step[result->step];
  const Spectrum   *spectrum = result->spectrum;
  const unsigned    printed = QuantitiesAvailable(result, request->printed);
  Printer           printer = {.out = out, .model = model, .result = result, .request = request, .nodes = nodes};

  PetscFunctionBegin;
  PetscCall(Gather(scratch, &printer, printed));
  if (WorldRank() != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LooseNodesCreate(scratch, model, result, &printer.loose));
  printer.time = spectrum && spectrum->of_buckling ? SpectrumLabel(spectrum, result->frame) : result->time;
  if (spectrum && result->frame == PetscMax(spectrum->first, 1)) SpectrumPut(out, spectrum);
  if (ResultIsMode(result) && printed) SpectrumPutModeTitle(out, result->frame);
  for (int t = 0; t < request->tables; t++) {
    const Table *table = &request->table[t];

    if (!(printed >> table->quantity & 1)) continue;
    if (AT_POINTS >> table->quantity & 1) PutCellTable(&printer, table);
    else if (OF_CELLS >> table->quantity & 1) PutIntegrals(&printer, table);
    else if (table->quantity == QUANTITY_SOF) PutSection(&printer, table);
    else if (table->quantity == QUANTITY_CF) PutContact(&printer, table);
    else PutNodeTable(&printer, table);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
