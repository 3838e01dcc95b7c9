"""Figures from scores and boxes. No model and no file is needed here."""
