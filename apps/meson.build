command_headers = include_directories('.')
command_libraries = [dependency('yaml-0.1'), dependency('muparser'), dependency('jansson')]
command_sources = files(
  'base/clock.c', 'base/linear_solve.c', 'base/pool.c', 'base/refuse.c', 'base/world.c',
  'calculix/calculix.c', 'calculix/columns.c', 'calculix/dat.c', 'calculix/frd.c', 'calculix/points.c',
  'calculix/quantity.c', 'calculix/roster.c',
  'command/arguments.c', 'command/failure.c', 'command/main.c', 'command/solve.c', 'command/unused_options.c',
  'model/case_file.c', 'model/document.c', 'model/formula.c', 'model/groups.c', 'model/keys.c', 'model/model.c',
  'results/files.c', 'results/headlines.c', 'results/result.c', 'results/summary.c',
  'solid/fields.c', 'solid/loads.c', 'solid/materials.c', 'solid/solid.c', 'solid/supports.c',
)
