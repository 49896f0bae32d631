"""The HTML report of a run."""

from gesturec.report.content import BoardCheck, LayerCost, ReportContent, Score, Trial
from gesturec.report.page import render

__all__ = ["BoardCheck", "LayerCost", "ReportContent", "Score", "Trial", "render"]
