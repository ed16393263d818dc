core_sources += files('hht.c', 'history.c', 'stepper.c')
