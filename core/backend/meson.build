instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': ['-mavx2', '-mfma'], 'avx512': ['-mavx512f', '-mavx512vl', '-mfma']}
endif
# The bytes of a stored and of a real value.
precisions = {'single': ['4', '4'], 'mixed': ['4', '8'], 'double': ['8', '8']}

cpu_kernels = []
foreach set, flags : instruction_sets
  foreach precision, bytes : precisions
    name = 'cpu_@0@_@1@'.format(set, precision)
    # ISO C mode turns fused multiply-adds off. No vector crosses a call, so the ABI warning does not apply.
    cpu_kernels += static_library(name, 'kernels/bricks.c', 'kernels/elements.c', 'kernels/matrix.c', 'kernels/vectors.c',
      c_args: flags + ['-ffp-contract=fast', '-Wno-psabi', '-DKERNELS=' + name, '-DSTORED_BYTES=' + bytes[0],
        '-DREAL_BYTES=' + bytes[1]],
      include_directories: core_headers, gnu_symbol_visibility: 'hidden', pic: true)
  endforeach
  # With only sixteen vector registers, what -O3 hoists is spilled, which costs a tenth.
  cpu_kernels += static_library('cpu_lattice_' + set, 'lattice/cpu_lanes.c',
    override_options: set == 'avx2' and get_option('optimization') == '3' ? ['optimization=2'] : [],
    c_args: flags + ['-ffp-contract=fast', '-DRUN_LANES=cpu_lattice_' + set],
    include_directories: core_headers, gnu_symbol_visibility: 'hidden', pic: true)
endforeach

cpu_sources = files('cpu.c', 'cpu_dense.c', 'cpu_layout.c', 'cpu_matrix.c', 'cpu_slices.c', 'cpu_setup/assembly.c',
  'cpu_setup/galerkin.c', 'cpu_setup/matrices.c', 'cpu_setup/prolongator.c', 'cpu_setup/table.c', 'cpu_setup/terms.c')
cpu_sources += files('lattice/cpu_table.c')
cpu_backend = static_library('cpu_backend', cpu_sources, link_whole: cpu_kernels, c_args: '-ffp-contract=fast',
  include_directories: core_headers, gnu_symbol_visibility: 'hidden', pic: true)
core_parts += cpu_backend
