test('columns', executable('test_columns', 'test_columns.c', '../../apps/calculix/columns.c',
  include_directories: command_headers, dependencies: cofem_dep, override_options: quick_build), suite: 'calculix')

ccx = find_program('ccx', required: false, disabler: true)
test('calculix files', pytest, args: ['--quiet', files('test_files.py')],
  env: command_env + {'CCX': ccx.full_path(), 'PYTHONPATH': meson.project_source_root() / 'tests/command'},
  depends: [cofem, full_disk], suite: 'calculix', timeout: 600)
