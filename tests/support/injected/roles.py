"""Finds which of a server's processes this is, and the moment at which its faults can be planted."""

import os
import sys


def plant_by_role(plant_in_worker, plant_in_front_end, order):
    if "evenvox.server.supervisor.child" in sys.orig_argv:
        from evenvox.server.supervisor.plan import Plan

        share_metrics = Plan.share_metrics

        def then_plant(plan, post):
            share_metrics(plan, post)  # the engine cannot be imported any sooner
            (plant_in_worker if post.role == "worker" else plant_in_front_end)()

        Plan.share_metrics = then_plant
    elif "serve" in sys.orig_argv:
        from evenvox.server.supervisor import children, pulse

        has_stopped = pulse.Pulse.has_stopped

        def judging_as_ordered(*arguments):
            pulse.STILL_SECONDS = 1.5 if order("impatience") else 600
            return has_stopped(*arguments)

        pulse.Pulse.has_stopped = judging_as_ordered
        if "FAULTS_NO_BACKOFF" in os.environ:
            children.MAX_BACKOFF_SECONDS = 0
