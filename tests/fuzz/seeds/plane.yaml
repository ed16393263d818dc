# A comment
---
mesh: plane_41_0.msh
physics: solid
plane: stress
thickness: 0.1
materials:
  "floor":
    young: 1
    poisson: 0
boundaries:
  2:
    displacement:
      x: 0
      y: 'x > 1 ? 1 : 0'
  pin:
    force:
      - 1
      - >-
        x^2
