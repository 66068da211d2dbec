"""Formatting of `evaluate.report_tables.ReportTables` as an HTML page or an Excel workbook."""
