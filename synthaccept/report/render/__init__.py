"""The report as tables, a chart and files."""
