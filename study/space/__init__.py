"""Search spaces: reading one from its file, checking it, and drawing settings from it.

It imports nothing else of the study and no heavy library, so that a mistake is named at once.
"""
