# The bracket is held at its bolt holes, and its foot presses on a plate. Units: mm, N, MPa.
# Mesh it with: gmsh -3 bracket_on_plate.geo
mesh: bracket_on_plate.msh
physics: solid
materials:
  body: {young: 210000, poisson: 0.3}
  plate: {young: 70000, poisson: 0.33}
contacts:
  foot: {slave: foot, master: top, friction: 0.2}
boundaries:
  ground: {displacement: [0, 0, 0]}
  bolts: {displacement: [0, 0, 0]}
  pin: {force: [-5000, 0, 0]}
increments: 1
