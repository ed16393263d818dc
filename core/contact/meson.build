core_sources += files('contact.c', 'matrix.c', 'pairing.c', 'search.c', 'spots.c', 'traction.c')
