physics: solid
mesh: {box: [1, 1, 1], cells: [1, 1, 1], element: hex8}
materials: {body: {young: 1000, poisson: 0.3}}
boundaries:
  zmin: {displacement: [0, 0, 0]}
  xmax: {pressure: {table: pressures.table, building: a, column: pressure, origin: [0, 0, 0]}}
