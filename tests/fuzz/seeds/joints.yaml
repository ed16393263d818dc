mesh: {box: [2, 1], cells: [2, 1], element: quad4}
physics: solid
materials:
  body: {young: 1, poisson: 0.3}
ties:
  seam: {slave: ymin, master: ymax, tolerance: 2, stiffness: 3}
bolts:
  bolt: {slave: xmin, master: xmax, tolerance: 3}
points:
  hook: {at: [3, 0], distributing: ymax, mass: 1, spring: {x: 2}}
sections:
  xmax: [1, 0]
boundaries:
  hook: {moment: {z: 1}, rotation: {z: 0}, displacement: [0, 0]}
  bolt: {pretension: 1}
