"""A child that finds the devices. That takes torch, which a supervisor should not keep."""

import msgspec

from evenvox.engine.processes.companion import run_briefed
from evenvox.engine.processes.devices import plan_workers
from evenvox.engine.processes.tuning import Tuning
from evenvox.server.logs import configure_logging


class Survey(msgspec.Struct, frozen=True):
    devices: list[str]
    workers_per_device: int
    tuning: Tuning
    json_logs: bool


def _find(survey: Survey) -> list[Tuning]:
    configure_logging(survey.json_logs)
    return plan_workers(survey.devices, survey.workers_per_device, survey.tuning)


if __name__ == "__main__":
    run_briefed(Survey, _find)
