"""Studies and predictions as text."""
from collections.abc import Callable
from typing import Any

from .results import Series, figures, series_of
from .study import Study

Row = dict[str, Any]
Columns = dict[str, Callable[[Row], str]]


def shown(key: str, layout: str, unit: float = 1) -> Callable[[Row], str]:
    return lambda row: "-" if row.get(key) is None else format(row[key] / unit, layout)


def error(key: str) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        pair = row["predicted_and_measured"].get(key)
        return f"{pair[0] / pair[1] - 1:+.0%}" if pair else "-"
    return cell


MEASURED: Columns = {
    "ranks": lambda row: f"{row['ranks']}{'*' if row['oversubscribed'] else ' '}",
    "devices": shown("devices", ".0f"),
    "unknowns": shown("unknowns", ".0f"),
    "iterations": lambda row: f"{row['iterations']}" + (f" x {row['cycles']}" if row["cycles"] > 1 else ""),
    "time, s": shown("seconds", ".3f"),
    "solve, s": shown("solve_seconds", ".3f"),
    "efficiency": shown("efficiency", ".0%"),
    "solve alone": shown("solve_efficiency", ".0%"),
    "memory test": shown("bandwidth_efficiency", ".0%"),
    "largest rank, MB": shown("largest_rank", ".0f", 1e6),
}
PREDICTED: Columns = {
    "GPUs": shown("gpus", ".0f"),
    "ranks": shown("ranks", ".0f"),
    "unknowns": shown("unknowns", ".2e"),
    "iterations": lambda row: f"{row['iterations']:.1f} x {row['cycles']}",
    "time, s": shown("seconds", ".3f"),
    "solve, s": shown("solve_seconds", ".3f"),
    "efficiency": shown("efficiency", ".0%"),
    "solve alone": shown("solve_efficiency", ".0%"),
    "speed-up": shown("speed_up", ".1f"),
    "solve alone ": shown("solve_speed_up", ".1f"),
}
CHECKED: Columns = {
    "problem": lambda row: str(row["problem"]),
    "back end": lambda row: str(row["backend"]),
    "ranks": shown("ranks", ".0f"),
    "iterations": error("iterations"),
    "exchanges": error("exchanges"),
    "messages": error("messages"),
    "network bytes": error("network_bytes"),
    "bus bytes": error("bus_bytes"),
    "time": error("seconds"),
    "solve": error("solve_seconds"),
}


def layout(columns: Columns, rows: list[Row]) -> list[str]:
    cells = [list(columns), *([cell(row) for cell in columns.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(cell.rjust(width) for cell, width in zip(line, widths)).rstrip() for line in cells]


def series_lines(series: Series) -> list[str]:
    escalations = [f"{point.ranks} rank(s): {point.summary['escalation']}"
                   for point in series.points if point.summary["escalation"]]
    return ["", f"{series.problem} on {series.label}",
            *layout(MEASURED, [figures(series, point) for point in series.points]), *escalations]


def study_table(study: Study) -> str:
    every = series_of(study)
    lines = [f"{study.mode.capitalize()} scaling, measured. Time is assembly, set-up and solve, in the quickest of "
             f"{study.repeats} run(s).", *(line for series in every for line in series_lines(series))]
    if any(point.oversubscribed for series in every for point in series.points):
        lines += ["", "* More ranks than cores: counts and memory hold, but the times do not show scaling."]
    failures = [f"{run.problem} in job {run.job}: {run.failure}" for run in study.runs if run.failure]
    return "\n".join(lines + (["", "Incomplete:", *failures] if failures else []))


def basis(forecast: Row, assumed: Row) -> str:
    fit, gpu = forecast["fit"], assumed["gpu"]
    ranks = ", ".join(map(str, fit["ranks"]))
    if fit["hardware"] == "GPU":
        return f"from the GPUs' times on {ranks} rank(s)"
    return (f"from the CPU's times on {ranks} rank(s); no GPU was measured, and one is assumed to sustain "
            f"{gpu['bandwidth'] / 1e9:g} GB/s, its bus {gpu['bus_bandwidth'] / 1e9:g} GB/s")


def prediction_table(prediction: Row) -> str:
    assumed = prediction["assumed"]
    lines = [f"PREDICTION of {prediction['mode']} scaling: none of these figures is a measurement.",
             f"Assumed: {assumed['ranks_per_gpu']} ranks and {assumed['network_bandwidth'] / 1e9:g} GB/s of network "
             f"for each GPU, and {assumed['latency'] * 1e6:g} microseconds for a message.",
             "The speed-up is over the CPU back end on the same ranks."]
    for forecast in prediction["predictions"]:
        lines += ["", f"{forecast['problem']}, predicted {basis(forecast, assumed)}",
                  *layout(PREDICTED, forecast["rows"])]
    if any(row["unknowns"] >= 2 ** 31 for forecast in prediction["predictions"] for row in forecast["rows"]):
        lines += ["", "More than 2.1e9 unknowns need a PETSc with 64-bit indices."]
    return "\n".join([*lines, "", "The model's error for each measured run, when it is fitted to the smaller ones only",
                      *layout(CHECKED, prediction["checks"])])
