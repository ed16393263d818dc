benchmark_programs = {'solve': files('solve.c', 'model.c', 'peer.c', 'assembled_peer.c'), 'kernels': files('kernels.c', 'kernel_laws.c', 'model.c'),
  'dynamics': files('dynamics.c', 'model.c'), 'machine': files('machine.c'), 'lattice': files('lattice.c')}
ceed_peer = files('solve.c', 'model.c', 'peer.c', 'ceed_peer.c')
subdir('gpu')
subdir('host_time')
