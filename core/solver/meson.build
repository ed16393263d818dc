core_sources += files('aggregates.c', 'aggregation.c', 'block_matrix.c', 'calibration.c', 'coarsest.c', 'cycle.c',
  'dense.c', 'diagonal.c', 'element_operator.c', 'engine.c', 'events.c', 'exchange.c', 'flexible_cg.c', 'galerkin.c', 'ghost_rows.c', 'halo.c', 'hierarchy.c',
  'host_operator.c', 'loader.c', 'mailbox.c', 'modes.c', 'multigrid.c', 'outer.c', 'pages.c', 'placement.c', 'prolongator.c', 'radius.c',
  'settings.c', 'solver.c', 'spectrum.c', 'team.c', 'transpose.c')
core_sources += files('pattern.c')
