"""Studies and predictions as pictures: a row of panels for each problem, or a line for each."""
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from .results import figures, series_of
from .study import Study

Row = dict[str, Any]

# Each panel's label, and the keys of its solid and its dashed line.
MEASURED = [("seconds", "seconds", "solve_seconds"), ("iterations", "iterations", ""),
            ("efficiency", "efficiency", "solve_efficiency")]
PREDICTED = [("predicted seconds", "seconds", "solve_seconds"),
             ("predicted efficiency", "efficiency", "solve_efficiency"),
             ("predicted speed-up over the CPU", "speed_up", "solve_speed_up")]
PHASES = [Line2D([], [], color="gray", label="assembly, set-up and solve"),
          Line2D([], [], color="gray", linestyle="--", label="solve")]


def draw(axes: Any, rows: list[Row], across: str, key: str, **style: Any) -> None:
    rows = [row for row in rows if row.get(key) is not None]
    axes.plot([row[across] for row in rows], [row[key] for row in rows], **style)


def finish(axes: Any, label: str, across: str, ticks: list[int]) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xlim(ticks[0] / 1.2, ticks[-1] * 1.2)
    ticks = ticks[::len(ticks) // 9 + 1]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlabel=across, ylabel=label)
    axes.grid(alpha=0.3)
    values = [value for line in axes.lines for value in line.get_ydata()]
    if "seconds" in label and values and max(values) > 20 * min(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(0, 1.1 * max(values, default=1))


def save(figure: Figure, title: str, legend: list[Line2D], path: Path) -> None:
    figure.suptitle(title)
    figure.legend(handles=legend, loc="lower center", ncol=3, frameon=False)
    figure.tight_layout(rect=(0, (0.1 + 0.08 * len(legend)) / figure.get_figheight(), 1, 1))
    figure.savefig(path, dpi=100)


def plot_study(study: Study, path: Path) -> None:
    every = series_of(study)
    problems = list(dict.fromkeys(series.problem for series in every))
    colours = {label: f"C{k}" for k, label in enumerate(dict.fromkeys(series.label for series in every))}
    figure = Figure((12, 1.2 + 2.8 * len(problems)))
    grid = dict(zip(problems, figure.subplots(len(problems), len(MEASURED), squeeze=False)))
    for series in every:
        rows, colour = [figures(series, point) for point in series.points], colours[series.label]
        for axes, (_, whole, solve) in zip(grid[series.problem], MEASURED):
            draw(axes, rows, "ranks", whole, color=colour, marker="o")
            draw(axes, rows, "ranks", solve, color=colour, linestyle="--", marker=".")
            draw(axes, [row for row in rows if row["oversubscribed"]], "ranks", whole, color=colour, linestyle="",
                 marker="o", markerfacecolor="white")
        draw(grid[series.problem][-1], rows, "ranks", "bandwidth_efficiency", color=colour, linestyle=":")
    for problem, panels in grid.items():
        for axes, (label, _, _) in zip(panels, MEASURED):
            finish(axes, label, "ranks", sorted({run.ranks for run in study.runs}))
            axes.set_title(problem, fontsize="medium")
    legend = [*(Line2D([], [], color=colour, marker="o", label=label.replace("$", r"\$"))
                for label, colour in colours.items()),
              *PHASES, Line2D([], [], color="gray", linestyle=":", label="memory test")]
    if any(point.oversubscribed for series in every for point in series.points):
        legend.append(Line2D([], [], color="gray", linestyle="", marker="o", markerfacecolor="white",
                             label="more ranks than cores"))
    size = "per rank" if study.mode == "weak" else "per rank at first"
    save(figure, f"{study.mode.capitalize()} scaling, measured: {study.load:,} unknowns {size}", legend, path)


def plot_prediction(prediction: Row, path: Path) -> None:
    figure, legend = Figure((12, 4.4)), []
    panels = figure.subplots(1, len(PREDICTED))
    for k, forecast in enumerate(prediction["predictions"]):
        for axes, (_, whole, solve) in zip(panels, PREDICTED):
            draw(axes, forecast["rows"], "gpus", whole, color=f"C{k}")
            draw(axes, forecast["rows"], "gpus", solve, color=f"C{k}", linestyle="--")
        source = "GPUs' times" if forecast["fit"]["hardware"] == "GPU" else "CPU's times and an assumed GPU"
        legend.append(Line2D([], [], color=f"C{k}", label=f"{forecast['problem']}, from the {source}"))
    for axes, (label, _, _) in zip(panels, PREDICTED):
        finish(axes, label, "GPUs", prediction["assumed"]["gpus"])
    save(figure, f"PREDICTION of {prediction['mode']} scaling by a model; not measured", legend + PHASES, path)
