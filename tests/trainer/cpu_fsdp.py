"""Lets a rank use FSDP on a CPU. accelerate turns it on only for GPUs."""

from accelerate import DistributedType
from accelerate.state import AcceleratorState, PartialState


def allow_fsdp(set_up=AcceleratorState.__init__):
    def set_up_with_fsdp(self, *arguments, fsdp_plugin=None, **options):
        set_up(self, *arguments, fsdp_plugin=fsdp_plugin, **options)
        if fsdp_plugin:
            self.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.FSDP
            self.fsdp_plugin = fsdp_plugin

    AcceleratorState.__init__ = set_up_with_fsdp
