full_disk = shared_module('full_disk', 'full_disk.c', dependencies: dependency('dl'))
command_env = test_env + {
  'COFEM': cofem.full_path(),
  'COFEM_EMULATED_BACKEND': emulated_backend.full_path(),
  'COFEM_FULL_DISK': full_disk.full_path(),
  'MPIEXEC': mpiexec.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
}

foreach topic : ['benchmarks', 'case_files', 'combinations', 'command', 'conditioning', 'flow', 'flow_rates',
  'formulas', 'heat', 'invariance', 'limits', 'mixed', 'notes', 'parallel', 'render', 'results', 'scarc',
  'solid', 'steps']
  test('command ' + topic, pytest, args: ['--quiet', files('test_@0@.py'.format(topic))], env: command_env,
    depends: [cofem, emulated_backend, full_disk], suite: 'command', timeout: 600)
endforeach

test('increments', executable('test_increments', 'test_increments.c', '../../apps/analysis/increments.c',
  '../../apps/base/pool.c', '../../apps/base/world.c', include_directories: command_headers, dependencies: cofem_dep,
  override_options: quick_build), env: test_env, suite: 'command')
