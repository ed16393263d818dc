core_sources += files('advance.c', 'bodies.c', 'checkpoint.c', 'halo.c', 'inflow.c', 'lattice.c', 'planes.c', 'points.c',
  'setup.c')
