examples = [executable('stencil', 'stencil.c', dependencies: [petsc, mpi])]
foreach name : ['gent', 'poisson', 'pipe', 'topology', 'transient']
  examples += executable(name, name + '.c', dependencies: cofem_dep)
endforeach
