"""Draws charts as SVG."""

from predictor.charts.plots import Series, bar_chart, column_chart, line_chart

__all__ = ["Series", "bar_chart", "column_chart", "line_chart"]
