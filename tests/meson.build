mpiexec = find_program('mpiexec')
# Any user, any number of ranks on any number of cores.
test_env = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
  'OMPI_MCA_ess_singleton_isolated': '1',
  'OPENBLAS_NUM_THREADS': '1',
}
add_test_setup('isolated', exe_wrapper: find_program('isolate'), is_default: true)
# For programs that spend their time in the library.
quick_build = ['optimization=1']

subdir('backend')
subdir('mesh')
subdir('fem')
subdir('solver')
subdir('plugin')
subdir('command')
subdir('cluster')
subdir('scaling')
subdir('deck')
subdir('calculix')
subdir('tutorials')
subdir('fuzz')
