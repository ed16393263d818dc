core_sources += files('contact.c', 'matrix.c', 'pairing.c', 'search.c', 'traction.c')
