"""The images that components run in, under the names that `make images` gives them.

`localhost` is a registry that nobody else can own. The chart puts the user's names in their place.
"""

from importlib.metadata import version

from kfp import dsl

CPU_IMAGE, GPU_IMAGE = (f"localhost/ladder-{kind}:{version('ladder-kfp')}" for kind in ("cpu", "gpu"))

on_cpu = dsl.component(base_image=CPU_IMAGE, install_kfp_package=False)
on_gpu = dsl.component(base_image=GPU_IMAGE, install_kfp_package=False)
