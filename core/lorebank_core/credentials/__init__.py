"""Recognising secrets in text. Other packages use `detector`, so that all have one standard."""
