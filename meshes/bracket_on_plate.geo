// The bracket, standing on a plate that has a mesh of its own.
Include "bracket.geo";
foot[] = Surface In BoundingBox{-e, -e, -e, 120+e, 80+e, e};
Box(30) = {-10, -10, -12, 140, 100, 12};
top[] = Surface In BoundingBox{-10-e, -10-e, -e, 130+e, 90+e, e};
top[] -= foot[];
Physical Volume("plate") = {30};
Physical Surface("foot") = foot[];
Physical Surface("top") = top[];
Physical Surface("ground") = Surface In BoundingBox{-10-e, -10-e, -12-e, 130+e, 90+e, -12+e};
Mesh.MeshSizeMax = 1.5 * h;
MeshSize{PointsOf{Volume{20};}} = h;
MeshSize{PointsOf{Volume{30};}} = 1.5 * h;
