physics: wind
domain: {from: [-8, -10, 0], to: [24, 10, 16], spacing: 2}
buildings:
  shed: {box: {from: [12, -4, 0], to: [18, 2, 6]}}
  hall: {stl: hall.stl, scale: 1, origin: [0, 0, 0]}
  court: {footprints: metres.geojson, height: height, origin: [0, 0]}
inflow: {table: mast.csv, roughness: 0.1, direction: 260}
air: {density: 1.2, viscosity: 1.8e-5, diffusivity: 0}
wall_roughness: 0.01
sources:
  vent: {at: [20, 1, 3], rate: 0.01, start: 0, stop: 5}
  road: {from: [-3, -8, 1], to: [-3, 8, 1], puff: 2}
time: {end: 12, average_from: 8, step: 0.01, checkpoint_every: 4}
probes: {yard: [20, 0.5, 1.5]}
slices: {street: {z: 1.5}}
