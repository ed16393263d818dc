mpiexec = find_program(mpi.get_variable('prefix') / 'bin/mpiexec', 'mpiexec')
pytest = find_program(beside_petsc / 'pytest', 'pytest-3', 'pytest', required: false, disabler: true)
gmsh = find_program('gmsh', required: false, disabler: true)
ccx = find_program('ccx', required: false, disabler: true)
clang = find_program('clang', required: false, disabler: true)
skip = find_program('skip')
foreach name : ['pytest', 'gmsh', 'ccx', 'clang']
  if is_disabler(get_variable(name))
    test('all that need ' + name, skip, args: 'the tests that need @0@: it is not installed'.format(name))
  endif
endforeach

# Any user, any number of ranks on any number of cores.
test_env = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'PRTE_MCA_hwloc_default_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_orte_execute_quiet': '1',
  'OMPI_MCA_osc': '^ucx',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
  'OMPI_MCA_ess_singleton_isolated': '1',
  'OPENBLAS_NUM_THREADS': '1',
  'OMP_NUM_THREADS': '1',
}
sanitized = 'address' in get_option('b_sanitize')
if sanitized
  # A program that was built without the sanitizer must preload it, before it can load the plugin.
  test_env += {'COFEM_SANITIZER': run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip()}
endif
isolate = find_program('isolate')
add_test_setup('isolated', exe_wrapper: isolate, is_default: true)
subdir('watch')
# For programs that spend their time in the library.
quick_build = ['optimization=1']

subdir('backend')
subdir('blas')
subdir('mesh')
subdir('fem')
subdir('solver')
subdir('plugin')
subdir('command')
subdir('lattice')
subdir('cluster')
subdir('scaling')
subdir('compare')
subdir('gpu_report')
subdir('headroom')
subdir('deck')
subdir('calculix')
subdir('dynamics')
subdir('assembly')
subdir('nonlinear')
subdir('tutorials')
subdir('examples')
subdir('released')
subdir('manual')
subdir('install')
subdir('fuzz')
