core_sources += files('faces.c', 'mortar.c', 'overlap.c', 'tie.c')
