foreach topic : ['against_calculix', 'bad_input', 'files', 'heat_in_time', 'modes', 'motion']
  test('dynamics ' + topic, pytest, args: ['--quiet', files('test_@0@.py'.format(topic))],
    env: command_env + {'CCX': ccx.full_path(),
      'PYTHONPATH': '@0@/tests/command:@0@/tests/calculix'.format(meson.project_source_root())},
    depends: [cofem, emulated_backend], suite: 'dynamics', timeout: 600)
endforeach
