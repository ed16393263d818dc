describe = executable('describe', 'describe.c', objects: cofem.extract_objects(deck_parser_sources),
  include_directories: command_headers, dependencies: [cofem_dep, command_libraries], override_options: quick_build)
deck_env = command_env + {'DESCRIBE': describe.full_path(), 'PYTHONPATH': meson.project_source_root() / 'tests/command'}

test('deck reading', pytest, env: deck_env, depends: describe, suite: 'deck', timeout: 600,
  args: ['--quiet', files('test_faults.py', 'test_limits.py', 'test_meaning.py', 'test_spellings.py')])
test('deck solving', pytest, env: deck_env, depends: cofem, suite: 'deck', timeout: 600,
  args: ['--quiet', files('test_solving.py')])
