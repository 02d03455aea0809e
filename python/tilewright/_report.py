"""Benchmark sweeps as tables and plots. Only plots need matplotlib, and only frames pandas."""

import csv
import html
import importlib
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(eq=False)
class Benchmark:
    """A sweep: each of `x_vals` is measured once for each of `line_vals`.

    An x value is a list or tuple with an item for each of `x_names`, or one value for them all.
    `args` are further keywords for every call, and `styles` a (colour, line style) for each line.
    """

    x_names: list[str]
    x_vals: list[Any]
    line_arg: str
    line_vals: list[Any]
    line_names: list[str]
    plot_name: str
    args: dict[str, Any]
    xlabel: str = ""
    ylabel: str = ""
    x_log: bool = False
    y_log: bool = False
    styles: Sequence[tuple[str, str]] | None = None


class _Measurement(NamedTuple):
    value: Any
    low: Any = None
    high: Any = None


class _Point(NamedTuple):
    x: list[Any]
    lines: list[_Measurement]


class _Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]

    def cells(self, digits: int) -> list[list[str]]:
        def spell(value: object) -> str:
            return f"{value:.{digits}f}" if isinstance(value, float) else str(value)

        return [self.columns, *([spell(value) for value in row] for row in self.rows)]

    def __str__(self) -> str:
        cells = self.cells(6)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)


def _measure(fn: Callable[..., Any], sweep: Benchmark, x: Any, extra: dict[str, Any]) -> _Point:
    values = list(x) if isinstance(x, list | tuple) else [x] * len(sweep.x_names)
    if len(values) != len(sweep.x_names):
        raise ValueError(f"the x value {x} must have an item for each of {sweep.x_names}")
    point = _Point(values, [])
    named = dict(zip(sweep.x_names, values, strict=True))
    for line in sweep.line_vals:
        result = fn(**named, **{sweep.line_arg: line}, **sweep.args, **extra)
        has_range = isinstance(result, list | tuple)
        point.lines.append(_Measurement(*result) if has_range else _Measurement(result))
    return point


def _tabulate(sweep: Benchmark, points: list[_Point], with_difference: bool) -> _Table:
    unit = f" ({sweep.ylabel})" if sweep.ylabel else ""
    table = _Table(
        [*sweep.x_names, *(f"{name}{unit}" for name in sweep.line_names)],
        [[*point.x, *(line.value for line in point.lines)] for point in points],
    )
    if with_difference and len(sweep.line_vals) == 2:
        table.columns.append("Diff")
        for row in table.rows:
            row.append(row[-1] - row[-2])
    return table


def _plot(sweep: Benchmark, points: list[_Point], show: bool, folder: str) -> None:
    try:
        pyplot = importlib.import_module("matplotlib.pyplot")
    except ImportError:
        warnings.warn(f"install matplotlib to plot {sweep.plot_name}", stacklevel=3)
        return
    figure, axes = pyplot.subplots()
    xs = [point.x[0] for point in points]
    for index, name in enumerate(sweep.line_names):
        colour, style = sweep.styles[index] if sweep.styles else (None, None)
        line = [point.lines[index] for point in points]
        (drawn,) = axes.plot(xs, [y.value for y in line], label=name, color=colour, ls=style)
        if all(y.low is not None and y.high is not None for y in line):
            lows, highs = [y.low for y in line], [y.high for y in line]
            axes.fill_between(xs, lows, highs, alpha=0.15, color=drawn.get_color())
    axes.set(xlabel=sweep.xlabel or sweep.x_names[0], ylabel=sweep.ylabel)
    if sweep.x_log:
        axes.set_xscale("log")
    if sweep.y_log:
        axes.set_yscale("log")
    axes.legend()
    if folder:
        figure.savefig(os.path.join(folder, f"{sweep.plot_name}.png"))
    if show:
        pyplot.show()
    pyplot.close(figure)


def _save(folder: str, sweeps: list[Benchmark], tables: list[_Table], digits: int) -> None:
    for sweep, table in zip(sweeps, tables, strict=True):
        path = os.path.join(folder, f"{sweep.plot_name}.csv")
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(table.cells(digits))
    images = "".join(f'<img src="{html.escape(sweep.plot_name)}.png">\n' for sweep in sweeps)
    with open(os.path.join(folder, "results.html"), "w", encoding="utf-8") as file:
        file.write(f"<html><body>\n{images}</body></html>\n")


class Mark:
    """A function that returns a measurement or (value, low, high), and the sweeps to call it on."""

    def __init__(self, fn: Callable[..., Any], benchmarks: Benchmark | Sequence[Benchmark]) -> None:
        self.fn = fn
        self.benchmarks = benchmarks

    def run(
        self,
        show_plots: bool = False,
        print_data: bool = False,
        save_path: str = "",
        return_df: bool = False,
        *,
        diff_col: bool = False,
        save_precision: int = 6,
        **kwargs: Any,
    ) -> Any:
        """Runs the sweeps, passing `kwargs` on. With `return_df`, gives a DataFrame for each."""
        pandas = importlib.import_module("pandas") if return_df else None
        given = self.benchmarks
        sweeps = [given] if isinstance(given, Benchmark) else list(given)
        if save_path:
            os.makedirs(save_path, exist_ok=True)
        tables = []
        for sweep in sweeps:
            points = [_measure(self.fn, sweep, x, kwargs) for x in sweep.x_vals]
            tables.append(_tabulate(sweep, points, diff_col))
            if print_data:
                print(f"{sweep.plot_name}:\n{tables[-1]}")
            if sweep.plot_name and (show_plots or save_path):
                _plot(sweep, points, show_plots, save_path)
        if save_path:
            _save(save_path, sweeps, tables, save_precision)
        if pandas is None:
            return None
        frames = [pandas.DataFrame(table.rows, columns=table.columns) for table in tables]
        return frames[0] if isinstance(given, Benchmark) else frames


def perf_report(
    benchmarks: Benchmark | Sequence[Benchmark],
) -> Callable[[Callable[..., Any]], Mark]:
    """Turns a measuring function into an object whose `run` makes the sweeps."""
    return lambda fn: Mark(fn, benchmarks)
