core_sources += files('anderson.c', 'direction.c', 'equations.c', 'iteration.c', 'line_search.c', 'newton.c',
  'residual.c', 'stability.c')
