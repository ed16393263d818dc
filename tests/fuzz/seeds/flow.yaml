mesh: {box: [2, 1], cells: [3, 2], element: tri6}
physics: flow
materials:
  body: {density: 10, viscosity: 0.5}
steps:
  - boundaries:
      xmin: {velocity: [4 * y * (1 - y), 0]}
      ymin: &wall {velocity: [0, 0]}
      ymax: {velocity: {y: 0}}
  - boundaries: {ymax: {velocity: [1, 0]}, xmin: *wall, xmax: *wall, ymin: *wall}
probes:
  middle: [1, 0.5]
