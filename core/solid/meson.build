core_sources += files('cell.c', 'cell_tangent.c', 'elastic.c', 'kinematics.c', 'laws.c', 'plastic.c', 'pressure.c',
  'ramberg_osgood.c', 'results.c', 'rubber.c', 'solid.c')
