mesh: {box: [2, 1], cells: [2, 1], element: quad8}
physics: solid
reference_temperature: 0
absolute_zero: -273.15
stefan_boltzmann: 5.67e-8
materials:
  body: {young: 200, poisson: 0.3, density: 2, expansion: 1e-5, conductivity: [[0, 5], [9, 6]], specific_heat: 3}
steps:
  - boundaries: &held {xmin: {displacement: [0, 0]}, xmax: {pressure: 1}}
    buckling: 2
  - boundaries: *held
    initial_velocity: {y: x}
    time: {end: 1, step: 0.5, alpha: -0.1, damping: {mass: 1, stiffness: 0.1}}
  - physics: coupled
    initial_temperature: 3
    time: {end: 2, step: 1, outputs: [0.5]}
    boundaries:
      xmin: {displacement: [0, 0], flux: 2, amplitude: [[0, 0], [1, 1]]}
      xmax: {radiation: {emissivity: 0.5, ambient: 300}, amplitude: sin(t)}
  - frequencies: {modes: 3, preload: true}
