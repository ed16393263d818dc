core_sources += files('integral.c', 'load.c', 'probe.c', 'recover.c', 'vtu.c')
core_sources += files('assemble.c', 'restraint.c')
core_sources += files('bodies.c', 'gaps.c', 'hourglass.c', 'links.c', 'supports.c', 'ties.c')
core_sources += files('discretization.c', 'form.c', 'levels.c', 'solver.c')
