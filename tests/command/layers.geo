// A 4 x 3 sheet of three layers, each 1 high.
For i In {0:3}
  Point(2 * i + 1) = {0, i, 0, 0.5}; Point(2 * i + 2) = {4, i, 0, 0.5};
  Line(i + 1) = {2 * i + 1, 2 * i + 2};
EndFor
For i In {1:3}
  Line(10 + i) = {2 * i - 1, 2 * i + 1}; Line(20 + i) = {2 * i, 2 * i + 2};
  Curve Loop(i) = {i, 20 + i, -(i + 1), -(10 + i)}; Plane Surface(i) = {i};
EndFor
Physical Surface("low") = {1}; Physical Surface("middle") = {2}; Physical Surface("high") = {3};
Physical Curve("xmin") = {11:13}; Physical Curve("xmax") = {21:23};
Physical Curve("ymin") = {1}; Physical Curve("ymax") = {4};
Mesh.ElementOrder = 2;
