"""The HTML report of a run."""

from gesturec.report.content import BoardCheck, LayerCost, ReportContent, Score, Trial

__all__ = ["BoardCheck", "LayerCost", "ReportContent", "Score", "Trial"]
