foreach topic : ['contact', 'input_and_files', 'large_strain', 'materials']
  test('nonlinear ' + topic, pytest, args: ['--quiet', files('test_@0@.py'.format(topic))],
    env: command_env + {'CCX': ccx.full_path(),
      'PYTHONPATH': '@0@/tests/command:@0@/tests/calculix:@0@/tests/dynamics:@0@/tests/assembly'.format(meson.project_source_root())},
    depends: [cofem, emulated_backend], suite: 'nonlinear', timeout: 600)
endforeach
