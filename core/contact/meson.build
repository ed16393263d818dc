core_sources += files('adjust.c', 'contact.c', 'matrix.c', 'pairing.c', 'search.c', 'spots.c', 'traction.c')
