foreach topic : ['bad_input', 'bolts', 'couplings', 'elements', 'launcher', 'refinement', 'resultants', 'ties']
  test('assembly ' + topic, pytest, args: ['--quiet', files('test_@0@.py'.format(topic))],
    env: command_env + {'CCX': ccx.full_path(),
      'PYTHONPATH': '@0@/tests/command:@0@/tests/calculix:@0@/tests/dynamics'.format(meson.project_source_root())},
    depends: [cofem, emulated_backend], suite: 'assembly', timeout: 600)
endforeach
