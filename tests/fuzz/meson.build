# Only clang has libFuzzer, so it builds the applications and the mesh code again. Optimising would triple that time.
if sanitized
  test('fuzz', skip, args: 'fuzz: it has its sanitizers in the ordinary build', suite: 'fuzz')
  subdir_done()
endif
sanitizers = ['-g1', '-fsanitize=address,undefined,float-cast-overflow,fuzzer', '-fno-sanitize-recover=all']
pkg_config = find_program('pkg-config')
fuzz_packages = ['PETSc', 'SLEPc', 'ompi-c', 'yaml-0.1', 'muparser', 'jansson']
fuzz_flags = ['-std=c11', '-D_GNU_SOURCE', '-w', '-DCOFEM_VERSION="fuzzed"']
fuzz_flags += run_command(pkg_config, '--cflags', fuzz_packages, check: true).stdout().split()
fuzz_libraries = run_command(pkg_config, '--libs', fuzz_packages, check: true).stdout().split()
fuzz_libraries += cc.find_library('iconv', required: false).found() ? ['-liconv'] : []
foreach folder : ['core', 'core/include', 'apps']
  fuzz_flags += '-I' + meson.project_source_root() / folder
endforeach

fuzzed_sources = files('readers.c')
foreach source : core_sources
  fuzzed_sources += fs.name(fs.parent(source)) == 'mesh' ? source : []
endforeach
foreach source : command_sources
  fuzzed_sources += fs.name(source) in ['main.c', 'render.c'] ? [] : source
endforeach
instrument = generator(clang, output: '@PLAINNAME@.o', depfile: '@PLAINNAME@.d',
  arguments: sanitizers + fuzz_flags + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
# This tells the linter how to compile the target.
static_library('fuzz_target', 'readers.c', include_directories: [core_headers, command_headers],
  dependencies: [petsc, mpi], build_by_default: false)
mutator = static_library('fuzz_mutator', 'mutator.c')
# Clang 14's sanitizers crash now and then in a position-independent program on kernels that randomise more bits.
fuzzer = custom_target('fuzz-readers', output: 'readers',
  input: [instrument.process(fuzzed_sources, preserve_path_from: meson.project_source_root()), core, mutator.extract_all_objects(recursive: false)],
  command: [clang, sanitizers, '-no-pie', '@INPUT@', fuzz_libraries, '-lmetis', '-llapack', '-lblas', '-o', '@OUTPUT@'],
  build_by_default: true)

foreach reader, runs : {'gmsh': '2000', 'case': '1000', 'deck': '1000', 'stl': '400', 'footprints': '400', 'table': '400'}
  test('fuzz ' + reader, python3, args: [files('../../scripts/fuzz'), reader, '--program', fuzzer, '--runs', runs],
    env: test_env, suite: 'fuzz', timeout: 300)
endforeach
