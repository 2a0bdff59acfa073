"""Says what a command would do to a run's folder, and writes nothing."""

import logging
from collections.abc import Collection

from ladder.config import Config
from ladder.config.dependencies import Result
from ladder.runs.layout import RunFolder
from ladder.runs.location import open_folder
from ladder.runs.plan import Plan, missing_problems
from ladder.runs.preflight import check_checkable
from ladder.runs.revision import check, describe, results_to_take
from ladder.runs.stages import Options, plan_run
from ladder.runs.staleness import present

log = logging.getLogger(__name__)


def preview(config: Config, folder: RunFolder, options: Options, stages: Collection[str]) -> Plan:
    planned = plan_run(config, folder, options)
    change = check(folder, planned, redo=options.redo)
    if present(Result, folder):
        if change.keys:
            log.info("%s", describe(folder, change))
    elif options.source:
        with open_folder(options.source, writing=False) as source:
            log.info(
                "It would take from %s: %s.", source.location, ", ".join(results_to_take(source, planned))
            )
    check_checkable(planned, stages)
    if missing := missing_problems(config, roots="generate" in stages):
        log.warning("%s", missing)
    return planned
