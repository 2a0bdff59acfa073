"""Runs ladder on Kubeflow Pipelines (KFP).

On the user's machine, `submit` fills in a pipeline's `form`, and `client` talks to the server. In the pods,
each component calls one function of `tasks`, which opens the run through its `handle`. To train on several
nodes, a task starts and follows a `job` through the `cluster`'s API, and sends it a `heartbeat`.
"""
