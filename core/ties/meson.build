core_sources += files('faces.c', 'mortar.c', 'tie.c')
