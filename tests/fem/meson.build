lattice = static_library('lattice', 'lattice.c', 'oseen.c', 'tied.c', dependencies: core_dep, override_options: quick_build)

programs = {}
foreach name : ['test_assembled', 'test_cells', 'test_constraints', 'test_loads', 'test_fields', 'test_forms', 'test_reduced',
  'test_halving', 'test_laws', 'test_operators', 'test_updates', 'test_recovery', 'test_rounding', 'test_shares',
  'test_schur', 'test_sides', 'test_spaces', 'test_ties', 'test_supports', 'test_solutions', 'test_tangents',
  'write_samples']
  programs += {
    name: executable(name, name + '.c', link_with: lattice, dependencies: core_dep, override_options: quick_build),
  }
endforeach

# Each test's rank counts and command.
runs = {
  'loads': [['1', '3'], programs['test_loads']],
  'fields': [['1', '3'], programs['test_fields']],
  'cells': [['1', '3'], programs['test_cells']],
  'halving': [['1', '3'], programs['test_halving']],
  'emulated halving': [['2'], [programs['test_halving'], '-cofem_backend', emulated_backend]],
  'laws': [['1', '3'], programs['test_laws']],
  'operators': [['1', '3'], programs['test_operators']],
  'updates': [['1', '3'], programs['test_updates']],
  'recovery': [['1', '3'], programs['test_recovery']],
  # Two ranks share one device.
  'emulated operators': [['2'], [programs['test_operators'], '-cofem_backend', emulated_backend]],
  'emulated recovery': [['1', '2'], [programs['test_recovery'], '-cofem_backend', emulated_backend]],
  'emulated updates': [['2'], [programs['test_updates'], '-subset', '-cofem_backend', emulated_backend]],
  'forms': [['1', '3'], programs['test_forms']],
  'assembled': [['1', '3'], programs['test_assembled']],
  'reduced': [['1', '3'], programs['test_reduced']],
  'schur': [['1', '5'], programs['test_schur']],
  'sides': [['1', '3'], programs['test_sides']],
  'spaces': [['1', '3'], programs['test_spaces']],
  'tangents': [['1', '2'], programs['test_tangents']],
  'ties': [['1', '3'], programs['test_ties']],
  'supports': [['1', '4'], programs['test_supports']],
  'constraints': [['1', '3'], programs['test_constraints']],
  'distributed constraints': [['3'], [programs['test_constraints'], '-distributed']],
  'shares of constraints': [['4'], [programs['test_shares'], '-malloc_dump']],
  'rounding': [['1', '3'], programs['test_rounding']],
  'patches': [['1', '3'], [programs['test_solutions'], '-patch']],
  'orders': [['1'], [programs['test_solutions'], '-orders']],
  'mixed orders': [['2'], [programs['test_solutions'], '-orders', '-mixed']],
}
foreach name, run : runs
  foreach ranks : run[0]
    test(name + ' on ' + ranks, mpiexec, args: ['-n', ranks, run[1]], env: test_env, suite: 'fem', timeout: 300)
  endforeach
endforeach

foreach ranks : ['1', '3']
  test('vtu on ' + ranks, python3, env: test_env, suite: 'fem', timeout: 300,
    args: [files('test_vtu.py'), mpiexec.full_path(), '-n', ranks, programs['write_samples']])
endforeach
