# No two have the same name, since their objects lie in one folder.
cuda_sources = files('entry.cu')
cuda_sources += files('device/device.cu', 'device/device_table.cu', 'device/driver.cu', 'device/sorting.cu',
  'device/staging.cu')

cuda_sources += files('operators/element_operator.cu', 'operators/operator_table.cu', 'operators/patches.cu',
  'operators/scalar_matrix.cu', 'operators/sliced_matrix.cu', 'operators/slices.cu', 'operators/vectors.cu')

cuda_sources += files('setup/assemble.cu', 'setup/galerkin.cu', 'setup/mirror.cu', 'setup/prepare.cu',
  'setup/prolongator.cu', 'setup/setup_table.cu', 'setup/strength.cu', 'setup/tentative.cu', 'setup/vector_jobs.cu')

cuda_sources += files('dense/dense_table.cu', 'dense/level3.cu', 'dense/elimination.cu')

cuda_sources += files('lattice/lattice_table.cu')

cuda_headers = include_directories('.', '../core')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('gpu'))
if not nvcc.found()
  subdir_done()
endif
release = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if release.version_compare('<12.5')
  assert(not get_option('gpu').enabled(), 'the CUDA back end needs CUDA 12.5 or later, not ' + release)
  warning('the CUDA back end is not built: it needs CUDA 12.5 or later, not ' + release)
  nvcc = find_program('nvcc 12.5', required: false)
  subdir_done()
endif

# Machine code for each wanted architecture that this nvcc knows, and PTX for later GPUs. The kernels use nothing that
# the oldest lacks, so one PTX serves all, which more than halves the time to compile.
known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
codes = ['compute_75']
foreach capability : get_option('gpu_architectures')
  if 'sm_' + capability in known
    codes += 'sm_' + capability
  endif
endforeach
assert(codes.length() > 1, 'nvcc knows none of the gpu_architectures')
targets = ['--gpu-architecture=compute_75', '--gpu-code=' + ','.join(codes)]

# Meson's CUDA language misses changed headers and links the shared runtime, so nvcc is called directly.
compile_cuda = generator(nvcc, output: '@BASENAME@.o', depfile: '@BASENAME@.d',
  arguments: targets + (get_option('werror') ? ['-Werror=all-warnings', '-Xcompiler=-Werror'] : []) + [
    '-std=c++17', '-O3', '-lineinfo', '-Xptxas=-warn-spills,-warn-lmem-usage', '-Xfatbin=-compress-all',
    '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra', '-I' + meson.project_source_root() / 'core',
    '-I' + meson.current_source_dir(), '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
cuda_objects = compile_cuda.process(cuda_sources)

toolkit = fs.parent(fs.parent(nvcc.full_path()))
toolkit_libraries = [toolkit / 'lib64', toolkit / 'lib']
# The module loads the toolkit's shared libraries at their first use, through its run path.
cuda_libraries = [
  cc.find_library('cudart_static', dirs: toolkit_libraries),
  cc.find_library('stdc++'),
  cc.find_library('rt'),
  libm,
  dependency('dl'),
  dependency('threads'),
]
cuda_exports = meson.current_source_dir() / 'exports.map'
