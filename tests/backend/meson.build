conformance_sources = files('conformance/arrays.c', 'conformance/dense.c', 'conformance/element_reference.c',
  'conformance/elements.c', 'conformance/main.c', 'conformance/matrices.c', 'conformance/memory.c',
  'conformance/parts.c', 'conformance/recordings.c', 'conformance/streams.c', 'conformance/suite.c',
  'conformance/updates.c', 'conformance/vectors.c',
  'conformance/verdict.c')
conformance_sources += files('conformance/setup/assemble.c', 'conformance/setup/fit.c', 'conformance/setup/galerkin.c',
  'conformance/setup/mirror.c', 'conformance/setup/patterns.c', 'conformance/setup/prepare.c',
  'conformance/setup/smooth.c', 'conformance/setup/strength.c', 'conformance/setup/trial.c',
  'conformance/setup/vector_jobs.c')
conformance_sources += files('conformance/blas.c', '../blas/reference.c')
conformance_sources += files('conformance/lattice.c')
conformance = executable('conformance', conformance_sources, include_directories: core_headers,
  link_with: [cpu_backend, device_library], dependencies: [libm, dependency('dl')], override_options: 'optimization=2')

foreach set : instruction_sets.keys()
  test('conformance cpu ' + set, conformance, args: 'cpu', env: {'COFEM_CPU_KERNELS': set}, suite: 'backend',
    timeout: 120)
endforeach

sanitize = ['-fsanitize=address', '-fno-omit-frame-pointer', '-g1', '-DUNROLLED=']
subdir('emulation')
if sanitized
  test('emulation rules and planted faults', skip, suite: 'backend',
    args: 'emulation rules and planted faults: they provoke faults, and the sanitizer would catch those first')
else
  subdir('rules')
endif

# The widest kernels come from the ordinary libraries, only to satisfy the linker.
sanitized_cpu_kernels = []
foreach precision, bytes : precisions
  sanitized_cpu_kernels += static_library('sanitized_cpu_' + precision, '../../core/backend/kernels/elements.c',
    '../../core/backend/kernels/bricks.c', '../../core/backend/kernels/matrix.c', '../../core/backend/kernels/vectors.c',
    c_args: sanitize + ['-Wno-psabi', '-DKERNELS=cpu_baseline_' + precision, '-DSTORED_BYTES=' + bytes[0],
      '-DREAL_BYTES=' + bytes[1]],
    include_directories: core_headers, override_options: 'optimization=0')
endforeach
sanitized_conformance = executable('sanitized_conformance', cpu_sources,
  objects: conformance.extract_all_objects(recursive: false), c_args: sanitize, link_args: sanitize,
  include_directories: core_headers, link_whole: sanitized_cpu_kernels, link_with: [cpu_kernels, device_library],
  dependencies: [libm, dependency('dl')], override_options: 'optimization=1')

test('conformance cpu sanitized', sanitized_conformance, args: 'cpu', env: {'COFEM_CPU_KERNELS': 'baseline'},
  suite: 'backend', timeout: 300)
test('conformance emulated sanitized', sanitized_conformance, args: sanitized_emulated_backend, suite: 'backend',
  timeout: 300, priority: 1)

foreach fault : sanitized ? [] : ['copy', 'wait', 'barrier']
  test('planted missing ' + fault, python3, args: [files('planted_faults.py'), fault, '--conformance', conformance,
    '--libraries', emulated_kernels, emulation, '--compiler', cpp.cmd_array()], suite: 'backend', timeout: 120)
endforeach

if nvcc.found()
  test('conformance cuda', conformance, args: cuda_backend, suite: 'backend', timeout: 300)
  # Small toolkits lack cuobjdump. The assembler warns of the same things, which fails a build with -Dwerror=true.
  cuobjdump = find_program(fs.parent(nvcc.full_path()) / 'cuobjdump', 'cuobjdump', required: false)
  if cuobjdump.found()
    test('kernel resources', python3, args: [files('kernel_resources.py'), cuobjdump.full_path(), cuda_backend],
      suite: 'backend')
  endif
endif
