# All that cofem needs, for users without root; see docs/install.md.
name: cofem
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build
  - c-compiler
  - cxx-compiler
  - meson
  - ninja
  - pkg-config
  - petsc=3.26=real*
  - slepc=3.26=real*
  - openmpi=5
  - metis
  - yaml
  - muparser
  - jansson
  # For the demo
  - gmsh
  # For the tests
  - calculix
  - cmake
  - make
  - matplotlib-base
  - meshio
  - numpy
  - petsc4py
  - pytest
  - pyyaml
  - scipy
