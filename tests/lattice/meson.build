test('lattice flows', executable('test_flows', 'test_flows.c', dependencies: core_dep, override_options: quick_build),
  env: test_env, suite: 'lattice', timeout: 300)
test('wind', pytest, args: ['--quiet', files('test_wind.py', 'test_wind_input.py')],
  env: command_env + {'PYTHONPATH': meson.project_source_root() / 'tests/command'},
  depends: [cofem, emulated_backend, full_disk], suite: 'lattice', timeout: 600)
