"""Repeated solves by cofem, of the bracket in benchmark-solve and of ex56 with the plugin: their options and output."""
import json
import re
from dataclasses import dataclass

from . import tutorials

# The stages of -log_view that make up a figure. An update is a set-up for new values, and a solve.
FIRST, UPDATE = ("Setup", "Solve"), ("2nd Setup", "2nd Solve")
BRACKET_AGAIN, EX56_AGAIN = ("2nd Solve",), ("3rd Solve",)
BRACKET_UPDATE = ("Update", "3rd Solve")


@dataclass
class Solves:
    unknowns: int
    backend: str
    seconds: dict[str, float]  # by stage, in their order; the bracket's set-up includes its assembly
    iterations: dict[str, int]  # by the stage of each solve
    events: dict[str, dict[str, float]]  # the slowest rank's seconds, by stage and event

    def total(self, stages: tuple[str, ...]) -> float:
        return sum(self.seconds[stage] for stage in stages)


def bracket_options(mesh: object, answer: str) -> list[object]:
    return ["-mesh", mesh, "-again", "-answer", answer, "-log_view"]


def read_bracket(output: str) -> Solves:
    """Raises ValueError unless the first method that was tried converged."""
    lines = re.findall(r'^\{"(?:unknowns|again)".*', output, re.MULTILINE)
    if len(lines) != 2:
        raise ValueError("its output does not show three solves")
    first, second = map(json.loads, lines)
    if second["escalated"]:
        raise ValueError("the solver had to escalate")
    seconds = {"Setup": first["assemble"] + first["setup"], "Solve": first["solve"], "2nd Solve": second["again"],
               "Update": second["update"], "3rd Solve": second["updated_solve"]}
    iterations = {"Solve": first["iterations"], "2nd Solve": second["iterations"],
                  "3rd Solve": second["updated_iterations"]}
    return Solves(first["unknowns"], second["backend"], seconds, iterations, tutorials.stages(output))


def read_dynamics(output: str) -> Solves:
    line = re.search(r'^\{"unknowns".*', output, re.MULTILINE)
    run = json.loads(line[0] if line else "")
    return Solves(run["unknowns"], run["backend"], {"Solve": run["seconds"]}, {"Solve": run["iterations"]},
                  tutorials.stages(output))


def ex56_options(nodes: int, library: str, answer: str) -> list[object]:
    """PETSc splits the library's path at commas and colons. The answer has a vector for each of the three solves."""
    return [*tutorials.ex56(nodes).split(), "-two_solves", "-dll_append", library, "-pc_type", "cofem", "-ksp_view",
            "-ksp_view_solution", f"binary:{answer}"]


def read_ex56(output: str) -> Solves:
    """Raises ValueError unless all three solves converged."""
    tutorials.read_log(output)
    iterations = re.findall(r"Linear solve converged due to \w+ iterations (\d+)", output)
    rows = [int(count) for count in re.findall(r"rows=(\d+)", output)]
    if len(iterations) != 3 or not rows:
        raise ValueError("its output does not show three solves")
    events = tutorials.stages(output)
    seconds = {stage: events[stage]["PCSetUp" if stage.endswith("Setup") else "KSPSolve"]
               for stage in (*FIRST, *UPDATE, *EX56_AGAIN)}
    return Solves(max(rows), "+".join(sorted(set(re.findall(r"precision on the (\S+) back end", output)))), seconds,
                  dict(zip(("Solve", "2nd Solve", "3rd Solve"), map(int, iterations))), events)


def event_names(stage: str, *runs: Solves) -> list[str]:
    """cofem's own events, and the products of PETSc's Krylov method. Some events lie within others."""
    names = dict.fromkeys(event for run in runs for event in run.events[stage])
    return [name for name in names if name.startswith("Cofem") or name == "MatMult"]
