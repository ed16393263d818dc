core_sources += files('balance.c', 'cell_integrals.c', 'integral.c', 'load.c', 'probe.c', 'recover.c', 'sampler.c', 'vtu.c')
core_sources += files('assemble.c', 'consistency.c', 'assumed_strain.c', 'restraint.c')
core_sources += files('law.c', 'matrix_free.c', 'point_tangent.c', 'tangent.c')
core_sources += files('part.c', 'interface.c')
core_sources += files('offset.c', 'stresses.c')
core_sources += files('bodies.c', 'hourglass.c', 'joints.c', 'mechanism.c', 'rigidity.c', 'rigidity_equations.c',
  'rounding.c', 'supports.c')
core_sources += files('form.c', 'form_terms.c', 'linearization.c', 'mass.c')
core_sources += files('correction.c', 'discretization.c', 'isotropic.c', 'interpolation.c', 'levels.c')
core_sources += files('form_system.c', 'free_operators.c', 'solver.c')
core_sources += files('constraints.c', 'elimination.c', 'equation_list.c', 'given_equations.c', 'parallel_elimination.c',
  'lumps.c', 'prescribed.c', 'rendezvous.c', 'substitution.c')
core_sources += files('element.c', 'element_form.c', 'element_matrix.c', 'space.c', 'space_solver.c', 'spread.c', 'stabilize.c')
