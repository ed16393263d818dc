mesh: solid_22_1.msh
physics: solid
reference_temperature: 20
materials:
  body: {young: 1, poisson: 0.3, expansion: 1, conductivity: 2, source: 1}
steps:
  - physics: heat
    boundaries:
      pin: {temperature: 300}
      floor: {film: {coefficient: 25, ambient: y}, flux: 1}
  - boundaries:
      floor: {displacement: [0, 0, 0]}
probes:
  p: [0.5, 0.5, 0.5]
