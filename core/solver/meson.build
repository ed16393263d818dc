core_sources += files('accounts.c', 'aggregates.c', 'aggregation.c', 'block_matrix.c', 'calibration.c', 'choice.c',
  'coarsest.c', 'complement.c', 'convection.c', 'cycle.c', 'dense.c', 'diagonal.c', 'element_operator.c',
  'enclosures.c', 'engine.c', 'events.c', 'exchange.c', 'factor.c', 'fit.c', 'flexible_cg.c', 'floats.c', 'galerkin.c',
  'gauge.c', 'ghost_rows.c', 'halo.c', 'hierarchy.c', 'host_operator.c', 'krylov.c', 'ladder.c', 'loader.c',
  'mailbox.c', 'memory.c', 'method.c', 'modes.c', 'multigrid.c', 'outer.c', 'pace.c', 'pages.c', 'pattern.c',
  'placement.c', 'prolongator.c', 'radius.c', 'saddle.c', 'saddle_krylov.c', 'saddle_matrix.c', 'saddle_pc.c',
  'scarc.c', 'schur.c', 'settings.c', 'shares.c', 'shell.c', 'solver.c', 'spectrum.c', 'substructure.c', 'system.c',
  'tall.c', 'team.c', 'throughput.c', 'transpose.c', 'tuning.c', 'upwind.c', 'work.c')
