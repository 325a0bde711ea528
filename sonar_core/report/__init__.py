"""The shell of report.html. Each job supplies its sections."""
