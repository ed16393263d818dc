mesh: {box: [2, 1, 1], cells: [2, 1, 1], element: tet10}
physics: solid
formulation: displacement
gravity: [0, 0, -9.81]
temperature: 20 * x
materials:
  body: {young: 2.1e5, poisson: 0.3, density: 7.8e-9, expansion: 1e-5}
boundaries:
  xmin: {displacement: &zero [0, 0, 0]}
  xmax: {force: {z: -1}, pressure: "max(y, sin(pi * z))"}
probes:
  corner: *zero
