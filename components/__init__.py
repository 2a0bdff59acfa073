"""KFP components. A body runs in one of ladder's images, where it calls one function of `ladder.tasks`.

KFP ships a body's source alone, so each imports what it needs. It also reads the annotations at run time, so
these modules cannot use `from __future__ import annotations`, and must write `List` for a list of artifacts.
"""
