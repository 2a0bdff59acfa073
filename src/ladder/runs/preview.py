"""Says what a command would do to a run's folder, and writes nothing."""

import logging
from collections.abc import Collection

from ladder.config import Config
from ladder.config.dependencies import Result
from ladder.runs.changes import describe, present, valid_results
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.preflight import check_checkable
from ladder.runs.stages import Options, open_origin, plan_run

log = logging.getLogger(__name__)


def preview(config: Config, folder: RunFolder, options: Options, stages: Collection[str]) -> Plan:
    planned = plan_run(config, folder, options)
    with open_origin(planned, folder, stages, options) as (origin, change):
        if origin is not folder:
            log.info("It would take from %s: %s.", origin.location, ", ".join(valid_results(origin, change)))
        elif change.keys and present(Result, folder):
            log.info("%s", describe(folder, change))
    check_checkable(planned, stages)
    if missing := missing_problems(config, roots="generate" in stages):
        log.warning("%s", missing)
    return planned
