mesh: {box: [2, 1], cells: [2, 1], element: quad8}
physics: solid
plane: stress
large_strain: true
reference_temperature: 20
materials:
  body:
    young: 1000
    poisson: 0.3
    density: 1
    expansion: 1e-5
    plastic:
      - {temperature: 20, yield: [[0, 5], [0.1, 9]], kinematic: 10}
      - {temperature: 200, yield: 4}
contacts:
  fold: {slave: ymax, master: ymin, friction: 0.2, stiffness: 1e4, adjust: 0.01, conductance: 3}
points:
  end: {at: [2, 0.5], rigid: xmax}
steps:
  - increments: {count: 2, outputs: [0.5], tolerance: 1e-4}
    temperature: 30
    boundaries:
      xmin: &held {displacement: [0, 0]}
      end: {rotation: {z: 0.05}}
      ymax: {pressure: 0.1}
  - frequencies: {modes: 2, preload: true}
    boundaries:
      xmin: *held
