"""KFP components. A body runs in ladder's image, and calls one function of `ladder.kubeflow.tasks`.

KFP ships a body's source alone, so each imports what it needs. It also reads the annotations at run time, so
these modules cannot use `from __future__ import annotations`, and must write `List` for a list of artifacts.
"""
