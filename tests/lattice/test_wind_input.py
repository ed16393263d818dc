"""Buildings and tables as other programs save them, and the input that a wind run refuses."""
import itertools
import json
import os
import struct

import numpy as np
import pytest
from harness import assert_close
from towns import BRIEF, HALL, TOWN, blow, refusal


def box_triangles(low, high, floor=True):
    triangles = []
    for d, side in itertools.product(range(3), range(2)):
        quad = [np.roll([side, a, b], d) for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))]
        triangles += [quad[:3], [quad[0], *quad[2:]]] * (floor or (d, side) != (2, 0))
    return np.array(low) + np.array(triangles) * (np.array(high) - low)


def ascii_stl(triangles):
    facets = ("facet normal 0 0 0\n outer loop\n" + "".join("  vertex %e %e %e\n" % tuple(corner)
                                                            for corner in triangle) +
              " endloop\nendfacet\n" for triangle in triangles)
    return f"solid a b\n{''.join(facets)}endsolid a b\n"


def binary_stl(triangles):
    facets = (struct.pack("<12fH", 0, 0, 0, *triangle.ravel(), 0) for triangle in triangles)
    return b"solid, though binary".ljust(80) + struct.pack("<I", len(triangles)) + b"".join(facets)


def geojson(*features):
    return json.dumps({"type": "FeatureCollection", "features": [
        {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}
        for properties, kind, coordinates in features]})


def ring(x0, y0, x1, y1, convert=lambda x, y: [x, y]):
    return [convert(*corner) for corner in ((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0))]


def in_degrees(x, y):
    """At 60 degrees north, a degree is 55.800 km to the east and 111.412 km to the north."""
    return [10 + x / 55800, 60 + y / 111412]


def with_gaps(triangles):
    """Each triangle shrinks, which opens slits of about 0.4 cells, some of them through the cells' centres."""
    return triangles + 0.07 * (triangles.mean(axis=1, keepdims=True) - triangles)


CUBE = box_triangles([0, -6, 0], [12, 6, 12])
HALVES = np.concatenate([box_triangles([0, -6, 0], [8, 6, 12], False),
                         box_triangles([4, -6, -1], [12, 6, 12])[:, ::-1]])
HALLS = {
    "ascii": ({"stl": "file"}, ascii_stl(CUBE)),
    "windows": ({"stl": "file"}, "\ufeff" + ascii_stl(CUBE).upper().replace("\n", "\r\n").replace(".", ",")
                .replace("0 0 0", "nan nan nan")),
    "overlapping solids": ({"stl": "file"}, ascii_stl(HALVES[:10]) + ascii_stl(HALVES[10:])),
    "binary with gaps": ({"stl": "file"}, binary_stl(with_gaps(CUBE))),
    "millimetres": ({"stl": "file", "scale": 0.001, "origin": [5000, 0, 0]}, binary_stl(1000 * CUBE + [5000, 0, 0])),
    "metres": ({"footprints": "file", "height": "h"}, geojson(({"h": 12}, "Polygon", [ring(0, -6, 12, 6)]))),
    "map grid": ({"footprints": "file", "origin": [5e5, 6e6]},
                 geojson(({"height": "12 m"}, "MultiPolygon", [[ring(5e5, 6e6 - 6, 5e5 + 12, 6e6)],
                                                               [ring(5e5, 6e6, 5e5 + 12, 6e6 + 6)]])).encode("utf-16")),
    "degrees": ({"footprints": "file", "origin": [10, 60]},
                geojson(({"height": 12}, "Polygon", [ring(-0.9, -6.9, 11.1, 5.1, in_degrees)]))),
}


def place(folder, data):
    (folder / "file").write_bytes(data if isinstance(data, bytes) else data.encode())


@pytest.mark.parametrize("name", HALLS)
def test_one_hall_in_every_format(tmp_path, name):
    place(tmp_path, HALLS[name][1])
    result = blow(tmp_path, BRIEF | {"buildings": {"hall": HALLS[name][0]}})
    image = result.image
    assert (np.all((image["points"] > [0, -6, 0]) & (image["points"] < [12, 6, 12]),
                   axis=-1) == (image["building"] == 1)).all()
    assert list(result.step["buildings"]) == ["hall", "hall/1"] and "file" not in result.notes


def test_several_buildings_with_a_courtyard(tmp_path):
    place(tmp_path, geojson(({"height": 8, "name": "Höf \"1\""}, "Polygon",
                             [ring(-14, -8, 2, 8, in_degrees), ring(-10, -4, -2, 4, in_degrees)]),
                            ({}, "Point", [10, 60]), ({"height": "10,2"}, "Polygon", [ring(2, -4, 14, 4, in_degrees)])))
    result = blow(tmp_path, BRIEF | {"buildings": {"town": {"footprints": "file"}}})
    loads = result.step["buildings"]
    assert {name: load["volume"] for name, load in loads.items()} == {"town": 2496, "town/1": 1536, "town/3": 960}
    assert loads["town/1"]["label"] == "Höf \"1\""
    assert_close(np.add(loads["town/1"]["force"], loads["town/3"]["force"]), loads["town"]["force"], 1e-9)
    assert "longitude 10.0000000 and latitude 60.0000000" in result.notes
    assert "without a polygon are left out: 1" in result.notes


def test_a_sheet_still_blocks_the_wind(tmp_path):
    place(tmp_path, binary_stl(np.concatenate([CUBE, box_triangles([30.2, -6, 0], [31, 6, 8])[:2]])))
    result = blow(tmp_path, BRIEF | {"buildings": {"town": {"stl": "file"}}})
    assert result.step["buildings"]["town/2"]["volume"] == 2 * 12 * 8 and "enclose nothing" in result.notes


MAST = "z,speed,k\n2,3.5,0.5\n10,5,0.75\n40,6.25,0.5\n"
MASTS = [
    "\ufeffsep=;\r\nZ [m];Speed (m/s);k;remark;\r\n40;6,25;0,5;\"top; \"\"windy\"\"\";\r\n"
    "10;5;0,75;;\r\n2;3,5;0,5;;\r\n;;;;\r\n",
    MAST.replace(",", "\t").encode("utf-16"),
    "# a mast\r\r\"z\", \"speed\", \"k\"\r2, \"3,5\", \"0,5\"\r10, 5, \"0,75\"\r40, \"6,25\", 5e-1",
    MAST.replace(",", "   "),
]


def test_tables_as_spreadsheets_save_them(tmp_path):
    images = set()
    for text in MAST, *MASTS:
        place(tmp_path, text)
        result = blow(tmp_path, BRIEF | {"buildings": {}, "inflow": {"table": "file", "roughness": 0.1}})
        images.add((tmp_path / "case.vti").read_bytes())
    assert len(images) == 1
    assert result.image["velocity"][4:6, :, 10, 0].mean() == pytest.approx(5, rel=0.01)


def domain(**keys):
    return {"domain": TOWN["domain"] | keys}


TABLE = {"inflow": {"table": "file", "roughness": 0.1}}
STL, FOOTPRINTS = {"buildings": {"a": {"stl": "file"}}}, {"buildings": {"a": {"footprints": "file"}}}
SQUARE = [ring(0, -6, 12, 6)]
REFUSALS = [
    ({"sources": {"leak": {"at": [6, 0, 5], "rate": 1}}}, "", "source 'leak' is inside the building 'hall'"),
    ({"sources": {"road": {"from": [6, -20, 1], "to": [6, 20, 1], "rate": 1}}}, "",
     "source 'road' is inside the building 'hall'"),
    ({"sources": {"leak": {"at": [6, 0, 50], "rate": 1}}}, "", "source 'leak' is outside the domain: its z = 50"),
    ({"sources": {"leak": {"at": [20, 0, 5], "rate": -1}}}, "", "rate must be 0 or more"),
    ({"sources": {"leak": {"at": [20, 0, 5]}}}, "", "needs either a 'rate'"),
    ({"probes": {"desk": [6, 0, 5]}}, "", "probe 'desk' is inside the building 'hall'"),
    (domain(spacing=0.002), "", "more memory"),
    (domain(spacing=6), "", "the spacing 6 is too coarse for the buildings: 'hall' is only 2 cells across"),
    (domain(spacing=20), "", "too coarse"),
    (domain(to=[13, 24, 32]) | BRIEF, "", "'hall' reaches the outlet"),
    ({"buildings": {"far": {"box": {"from": [500, 0, 0], "to": [510, 10, 10]}}}}, "", "'far' is outside the domain"),
    ({"buildings": {"hall": HALL | {"stl": "file"}}}, "", "needs one of"),
    ({"inflow": {"speed": 5, "roughness": 0.1}}, "", "the 'height' at which it blows"),
    ({"time": {"end": 5, "average_from": 5}}, "", "must be before the end"),
    ({"time": {"end": 5, "step": 1}}, "", "the time step 1 is too long"),
    ({"mesh": "a.msh"}, "", "unknown key 'mesh'"),
    (TABLE, "z,u\n1,2\n", "file:1: the header has no column 'speed'"),
    (TABLE, "z,speed\n1,2,5\n", "file:2: this row has 3 values"),
    (TABLE, "z;speed\n1.000;2,5\n", "file:2: z '1.000' has a point"),
    (TABLE, "z,speed (km/h)\n1,2\n", "speed is in 'km/h'; give it in m/s"),
    (TABLE, "z,speed\n1,2\n1,3\n", "file:3: z = 1 is given twice"),
    (STL, binary_stl(CUBE)[:-60], "states 12 triangles, and has room for 10"),
    (STL, ascii_stl(CUBE)[:-30], "cut short"),
    (STL, binary_stl(1000 * CUBE), "give 'scale'"),
    (FOOTPRINTS, geojson(({"levels": 4}, "Polygon", SQUARE)),
     "feature 1 has no height in a property 'height'; it has 'levels'"),
    (FOOTPRINTS, geojson(({"height": "40 ft"}, "Polygon", SQUARE)),
     "'40 ft', which is not a positive number of metres"),
    (FOOTPRINTS, geojson(({"height": 9}, "Polygon", SQUARE))[:-2], "not valid JSON"),
]


@pytest.mark.parametrize("keys, data, message", REFUSALS, ids=[message for _, _, message in REFUSALS])
def test_refusals(tmp_path, keys, data, message):
    place(tmp_path, data)
    assert message in refusal(tmp_path, keys)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case.yaml", "file"]


def test_refusals_on_two_ranks_and_on_a_gpu(tmp_path):
    assert "cannot read the STL file" in refusal(tmp_path, STL, ranks=2)
    assert "more GPUs" in refusal(tmp_path, {}, "--backend", os.environ["COFEM_EMULATED_BACKEND"],
                                  env=os.environ | {"COFEM_EMULATED_MEMORY": "1000000"})


def test_a_result_never_replaces_the_footprints(tmp_path):
    (tmp_path / "case.json").write_text(geojson(({"height": 9}, "Polygon", SQUARE)))
    assert "would replace an input" in refusal(tmp_path, {"buildings": {"a": {"footprints": "case.json"}}})


def test_high_blockage_gets_a_note(tmp_path):
    assert "blockage is" not in blow(tmp_path, BRIEF).notes
    result = blow(tmp_path, BRIEF | domain(to=[50, 12, 16]))
    assert "blockage is high" in result.notes and result.step["blockage"] == pytest.approx(0.25)
