project('cofem', 'c', version: '0.1.0', license: 'BSD-2-Clause', meson_version: '>=1.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2',
    'pkgconfig.relocatable=true'])

fs = import('fs')
cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fno-math-errno', language: 'c')

mpi = dependency('ompi-c', include_type: 'system')
petsc = dependency('PETSc', version: '>=3.18', include_type: 'system')
libm = cc.find_library('m')
petsc_libdir = petsc.get_variable('libdir')

# What PETSc's configuration must say, and what it would otherwise be.
foreach macro, need : {
  'PETSC_USE_COMPLEX': [false, 'has complex scalars; cofem needs real ones (--with-scalar-type=real)'],
  'PETSC_USE_REAL_DOUBLE': [true, 'is not in double precision, which cofem needs (--with-precision=double)'],
  'PETSC_HAVE_MPIUNI': [false, 'has no MPI; cofem needs one that is built with Open MPI'],
}
  if (cc.get_define(macro, prefix: '#include <petscconf.h>', dependencies: petsc) != '') != need[0]
    error('The PETSc in @0@ @1@. PKG_CONFIG_PATH chooses another; see docs/install.md'.format(petsc_libdir, need[1]))
  endif
endforeach
slepc = dependency('SLEPc', version: '>=3.18', include_type: 'system')
slepc_libdir = slepc.get_variable('libdir')

# Targets that users meet are declared here, so that they lie side by side in the build folder.
subdir('core')
# PETSc closes a plugin before it has called everything that the plugin registered.
libcofem = shared_library('cofem', link_whole: core, dependencies: core_libraries,
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + core_exports], link_depends: core_exports,
  version: meson.project_version(), soversion: 0, install: true, install_rpath: petsc_libdir + ':' + slepc_libdir)
cofem_dep = declare_dependency(link_with: libcofem, include_directories: public_headers,
  dependencies: [petsc, mpi, libm])
# Conda's pkg-config takes the prefix to be two folders above the file, which a multiarch libdir would belie.
in_conda = fs.is_dir(petsc.get_variable('prefix') / 'conda-meta')
pkgconfig_dir = (in_conda and '/' in get_option('libdir') ? 'lib' : get_option('libdir')) / 'pkgconfig'
# pkgconf would join two paths that follow each other, and then leave their spaces unescaped.
import('pkgconfig').generate(libcofem, description: 'Parallel finite elements with a GPU co-processor',
  install_dir: pkgconfig_dir,
  libraries: ['-Wl,-rpath,${libdir}', '-lm', '-Wl,-rpath,' + petsc_libdir], requires: ['PETSc', 'ompi-c'])

# It links no BLAS, since each program brings its own. Its threads and exit handlers outlive a dlclose.
libcofem_blas = shared_library('cofem_blas', blas_export_sources, link_with: [blas_split, device_library],
  include_directories: core_headers, dependencies: blas_libraries, gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete', install: true)

product = [libcofem, libcofem_blas]

subdir('gpu_backend')
if nvcc.found()
  cuda_backend = shared_module('cofem_cuda', cuda_objects, dependencies: cuda_libraries, link_language: 'c',
    link_args: ['-Wl,--no-undefined', '-Wl,--version-script=' + cuda_exports], link_depends: cuda_exports, install: true,
    build_rpath: ':'.join(toolkit_libraries), install_rpath: ':'.join(toolkit_libraries))
  product += cuda_backend
endif

subdir('benchmarks')
foreach name, sources : benchmark_programs
  product += executable('benchmark-' + name, sources, dependencies: core_dep)
endforeach
# The matrix-free peer, if scripts/setup --libceed has fetched it. Like libCEED's own examples, it is built for this CPU.
libceed_folder = meson.project_source_root() / 'external/libceed'
libceed = meson.get_compiler('c').find_library('ceed', dirs: libceed_folder / 'lib', required: false)
if libceed.found() and host_machine.cpu_family() == 'x86_64'
  product += executable('benchmark-ceed', ceed_peer, dependencies: [core_dep, libceed], build_rpath: libceed_folder / 'lib',
    c_args: ['-isystem', libceed_folder / 'include', '-march=native', '-ffp-contract=fast'])
endif

product += executable('benchmark-dgemm', 'benchmarks/dgemm.c', dependencies: [host_blas, libm])

subdir('apps')
# Relative, so that an installed tree can be moved.
prefix_from_bindir = '$ORIGIN'
foreach folder : get_option('bindir').split('/')
  prefix_from_bindir += folder in ['', '.'] ? '' : '/..'
endforeach
installed_prefix = fs.is_absolute(get_option('bindir')) ? get_option('prefix') : prefix_from_bindir
# The programs beside PETSc come first, as those of a conda environment do.
beside_petsc = petsc.get_variable('prefix') / 'bin'
python3 = find_program(beside_petsc / 'python3', '/usr/bin/python3', 'python3', required: get_option('tests'))
configure_file(input: 'scripts/render', output: 'cofem-render', copy: true, install_dir: get_option('bindir'))
launcher = find_program(mpi.get_variable('prefix') / 'bin/mpiexec', 'mpiexec', required: false)
configure_file(input: 'scripts/ccx', output: 'cofem-ccx', install_dir: get_option('bindir'),
  configuration: {'MPIEXEC': launcher.found() ? launcher.full_path() : 'mpiexec'})
cofem = executable('cofem', command_sources, 'apps/command/render.c', include_directories: command_headers,
  c_args: ['-DCOFEM_VERSION="@0@"'.format(meson.project_version()),
    '-DCOFEM_DEFAULT_PYTHON="@0@"'.format(python3.found() ? python3.full_path() : 'python3')],
  dependencies: [cofem_dep, command_libraries],
  install: true, install_rpath: installed_prefix / get_option('libdir') + ':' + petsc_libdir)

deck_reader = cofem.extract_objects(deck_reader_sources)
product += executable('benchmark-deck', 'benchmarks/deck.c', objects: deck_reader, include_directories: command_headers,
  dependencies: [cofem_dep, command_libraries])

subdir('examples')

alias_target('product', product, cofem, examples)

if get_option('tests')
  subdir('tests')
endif
