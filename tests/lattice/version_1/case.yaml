physics: wind
domain: {from: [0, 0, 0], to: [10, 5, 5], spacing: 1}
buildings:
  hall: {box: {from: [2, 1, 0], to: [5, 4, 3]}}
inflow: {speed: 5, height: 10, roughness: 0.1}
sources:
  vent: {at: [6, 2, 1], rate: 1}
time: {end: 4.1, average_from: 1}
probes:
  yard: [7, 2, 3]
