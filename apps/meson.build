command_headers = include_directories('.')
# conda's header is that of a library of its own, while glibc has the functions built in.
iconv = dependency('iconv')
command_libraries = [iconv, dependency('yaml-0.1'), dependency('muparser'), dependency('jansson')]
deck_parser_sources = files(
  'deck/amplitudes.c', 'deck/axes.c', 'deck/cards.c', 'deck/constraints.c', 'deck/element_loads.c',
  'deck/element_types.c', 'deck/families.c', 'deck/faults.c', 'deck/fields.c', 'deck/keywords.c', 'deck/lines.c',
  'deck/materials.c', 'deck/mesh.c', 'deck/nodal_loads.c', 'deck/outline.c', 'deck/parse.c', 'deck/requests.c',
  'deck/screen.c', 'deck/sections.c', 'deck/sets.c', 'deck/steps.c', 'deck/store.c', 'deck/unknowns.c',
  'deck/bolts.c', 'deck/couplings.c', 'deck/foreign.c', 'deck/inheritance.c', 'deck/lumps.c', 'deck/refinement.c',
  'deck/contact.c', 'deck/inelastic.c', 'deck/mpcs.c', 'deck/surfaces.c', 'deck/ties.c', 'model/assembly.c',
  'model/hardening.c', 'model/links.c',
  'deck/output_times.c', 'deck/procedures.c', 'model/amplitude.c', 'model/axes.c', 'model/commas.c',
)
deck_reader_sources = deck_parser_sources + files(
  'base/notes.c', 'base/pool.c', 'base/refuse.c', 'base/text.c', 'base/world.c',
  'deck/broadcast.c', 'deck/deck.c',
)
command_sources = deck_reader_sources + files(
  'analysis/analysis.c', 'analysis/constants.c', 'analysis/domain.c', 'analysis/form.c', 'analysis/increments.c',
  'analysis/load_cache.c', 'analysis/loads.c', 'analysis/plausibility.c', 'analysis/problem.c', 'analysis/progress.c',
  'analysis/solver_cache.c', 'analysis/subdivision.c', 'analysis/supports.c', 'analysis/temperatures.c',
  'base/clock.c', 'base/id_index.c',
  'calculix/calculix.c', 'calculix/columns.c', 'calculix/dat.c', 'calculix/frd.c', 'calculix/gather.c',
  'calculix/points.c', 'calculix/quantity.c',
  'command/arguments.c', 'command/failure.c', 'command/main.c', 'command/render.c', 'command/singleton.c',
  'command/solve.c', 'command/unused_options.c',
  'flow/boundaries.c', 'flow/callbacks.c', 'flow/equations.c', 'flow/faces.c', 'flow/flow.c', 'flow/inlets.c',
  'flow/newton.c', 'flow/rates.c',
  'heat/conduction.c', 'heat/conductivity.c', 'heat/films.c', 'heat/heat.c', 'heat/picard.c',
  'model/case_combinations.c', 'model/case_file.c', 'model/case_loads.c', 'model/case_steps.c', 'model/document.c',
  'model/expression.c', 'model/expression_bounds.c', 'model/formula.c',
  'model/groups.c', 'model/intervals.c', 'model/keys.c', 'model/model.c',
  'results/accounting.c', 'results/field_files.c', 'results/files.c', 'results/peaks.c', 'results/regions.c',
  'results/result.c', 'results/stale.c', 'results/summary.c', 'results/terminal.c',
  'solid/fields.c', 'solid/law.c', 'solid/loads.c', 'solid/locking.c', 'solid/materials.c', 'solid/mixed.c',
  'solid/solid.c', 'solid/stiffness.c', 'solid/temperature_rise.c',
)
command_sources += files(
  'analysis/linked.c', 'model/case_materials.c', 'model/case_nonlinear.c', 'solid/body.c', 'solid/contacts.c',
  'solid/dead_pressures.c', 'solid/followers.c', 'solid/path.c',
)
command_sources += files(
  'analysis/modes.c', 'analysis/timeline.c', 'analysis/transient.c', 'calculix/spectrum.c', 'command/outputs.c',
  'coupled/coupled.c', 'heat/capacity.c', 'heat/exchange.c', 'heat/steady.c', 'heat/transient.c',
  'model/case_procedures.c', 'results/step_summary.c', 'solid/integrals.c', 'solid/modes.c', 'solid/motion.c', 'solid/prestress.c',
)
command_sources += files(
  'analysis/contacts.c',
  'analysis/couplings.c', 'analysis/joints.c', 'analysis/resultants.c', 'analysis/ties.c', 'calculix/loose_nodes.c',
  'model/case_assembly.c', 'solid/floating.c', 'solid/invariants.c', 'solid/sections.c', 'solid/totals.c',
)
command_sources += files(
  'base/input_file.c', 'model/pressure_table.c', 'model/table.c', 'results/json.c',
  'wind/case.c', 'wind/checkpoint.c', 'wind/fields.c', 'wind/footprints.c', 'wind/frame.c', 'wind/profile.c',
  'wind/report.c', 'wind/scene.c', 'wind/skin.c', 'wind/slice.c', 'wind/statistics.c', 'wind/stl.c', 'wind/survey.c',
  'wind/town.c', 'wind/voxels.c', 'wind/vtk.c', 'wind/wind.c',
)
