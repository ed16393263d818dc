test('scaling', pytest, args: ['--quiet', meson.current_source_dir()],
  env: command_env + {'PYTHONPATH': meson.project_source_root() / 'benchmarks'},
  depends: [cofem, product, emulated_backend], suite: 'scaling', timeout: 600)
