mesh: {box: [1, 2], cells: [2, 2], element: quad8}
plane: axisymmetric
physics: heat
materials:
  body: {conductivity: 3, source: x * y}
boundaries:
  ymin: {temperature: 10 * x}
  xmax: {film: {coefficient: 1 + y, ambient: 5}}
probes:
  p: [0.5, 2]
