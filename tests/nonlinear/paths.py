"""Runs of nonlinear models, and what their exact solutions share."""
from xml.etree import ElementTree

import meshio
import numpy as np

PLANE_STRESS = {"plane": "stress", "large_strain": True}
ROLLERS = {"xmin": {"displacement": {"x": 0}}, "ymin": {"displacement": {"y": 0}}, "zmin": {"displacement": {"z": 0}}}


def final_fields(folder, step):
    [collection] = (folder / "results").glob("*.pvd")
    frames = ElementTree.parse(collection).iter("DataSet")
    last = min(frames, key=lambda frame: abs(float(frame.get("timestep")) - step["history"][-1]["time"]))
    return meshio.read(collection.parent / last.get("file"))


def step_of(cards, options="", procedure="*STATIC\n"):
    return f"*STEP{options}\n{procedure}{cards}*END STEP\n"


def at_node(mesh, x, field="displacement"):
    distance = np.linalg.norm(mesh.points[:, :len(x)] - x, axis=1)
    assert distance.min() < 1e-9
    return mesh.point_data[field][distance.argmin()]


def integrate(slope, start, length, steps=200):
    """By Runge and Kutta."""
    y, h = np.array(start, float), length / steps
    for _ in range(steps):
        a = slope(y)
        b = slope(y + h / 2 * a)
        c = slope(y + h / 2 * b)
        y = y + h / 6 * (a + 2 * b + 2 * c + slope(y + h * c))
    return y


def root(f, low, high):
    """By bisection."""
    rises = f(high) > 0
    assert (f(low) > 0) != rises
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (low, middle) if (f(middle) > 0) == rises else (middle, high)
    return low
