# The bracket in three parts that are tied together. Units: mm, N, MPa.
# Mesh it with: gmsh -3 bracket_parts.geo
mesh: bracket_parts.msh
physics: solid
materials:
  body: {young: 210000, poisson: 0.3}
ties:
  foot: {slave: foot, master: corner at foot}
  top: {slave: top, master: corner at top}
boundaries:
  bolts: {displacement: [0, 0, 0]}
  pin: {force: [-1000, 500, 0]}
probes:
  corner: [0, 0, 100]
