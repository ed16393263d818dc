public_headers = include_directories('include')
core_headers = include_directories('.', 'include')
core_exports = meson.current_source_dir() / 'exports.map'
install_headers('include/cofem.h', 'include/cofem_compat.h', 'include/cofem_contact.h',
  'include/cofem_dynamics.h', 'include/cofem_lattice.h', 'include/cofem_newton.h', 'include/cofem_solid.h',
  'include/cofem_space.h', 'include/cofem_ties.h')

# A PETSc outside the system's folders keeps its METIS, LAPACK and BLAS beside it.
core_libraries = [petsc, slepc, mpi, libm, dependency('dl'), dependency('threads'),
  cc.find_library('lapack', dirs: petsc_libdir), cc.find_library('blas', dirs: petsc_libdir),
  cc.find_library('metis', dirs: petsc_libdir, has_headers: 'metis.h', header_dependencies: petsc)]
core_sources = files('base/alike.c', 'base/count.c', 'base/error.c', 'base/pages.c', 'base/star.c')
core_parts = []
subdir('mesh')
subdir('device')
subdir('backend')
subdir('blas')
subdir('solver')
subdir('plugin')
subdir('fem')
subdir('eigen')
subdir('time')
subdir('ties')
subdir('solid')
subdir('contact')
subdir('newton')
subdir('lattice')

core = static_library('cofem_core', core_sources, link_whole: core_parts, c_args: '-ffp-contract=fast',
  include_directories: core_headers,
  dependencies: core_libraries, gnu_symbol_visibility: 'hidden', pic: true)
# For tests and benchmarks that reach below the public headers.
core_dep = declare_dependency(link_with: core, include_directories: core_headers, dependencies: core_libraries)
