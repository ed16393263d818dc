// Saves the smallest meshes of each kind of cell, in every format.
Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Point(3) = {1, 1, 0}; Point(4) = {0, 1, 0}; Point(5) = {2, 0, 0};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 1}; Line(5) = {2, 5}; Line(6) = {5, 3};
Curve Loop(1) = {1:4}; Plane Surface(1) = {1};
Curve Loop(2) = {5, 6, -2}; Plane Surface(2) = {2};
Transfinite Curve{1:6} = 2; Transfinite Surface{1, 2}; Recombine Surface{1};
Physical Surface("floor", 1) = {1, -2};
Physical Curve(2) = {1, 5};
Physical Point("pin", 3) = {4};

Macro SaveAll
  For binary In {0:1}
    For version In {22:41:19}
      Mesh.Binary = binary; Mesh.MshFileVersion = version / 10;
      Save StrCat(stem, Sprintf("_%g_%g.msh", version, binary));
    EndFor
  EndFor
Return

Mesh.MeshSizeMin = 9;
Mesh 2; stem = "plane"; Call SaveAll;
SetOrder 2; Mesh.SaveParametric = 1; stem = "parametric"; Call SaveAll;
Mesh.SaveParametric = 0;

hexes[] = Extrude {0, 0, 1} { Surface{1}; Layers{1}; Recombine; };
wedges[] = Extrude {0, 0, 1} { Surface{2}; Layers{1}; Recombine; };
tets[] = Extrude {0, 0, 1} { Surface{wedges[0]}; Layers{1}; };
Physical Volume("body", 4) = {hexes[1], wedges[1], tets[1]};
Physical Volume("top", 5) = {tets[1]};
Mesh 3; stem = "solid"; Call SaveAll;
Mesh.SecondOrderIncomplete = 1; SetOrder 2; stem = "serendipity"; Call SaveAll;
Mesh.PartitionCreateGhostCells = 1; PartitionMesh 2; stem = "partitioned"; Call SaveAll;
