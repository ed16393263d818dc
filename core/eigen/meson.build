core_sources += files('davidson.c', 'inertia.c', 'lanczos.c', 'modes.c', 'pencil.c', 'subspace.c')
