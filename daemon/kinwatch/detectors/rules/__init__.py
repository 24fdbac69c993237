"""The rules that a carer sets, which learn nothing."""

from kinwatch.detectors.rules.detector import RulesDetector

__all__ = ["RulesDetector"]
