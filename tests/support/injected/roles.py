"""Finds which of a server's processes this is, and the moment at which its faults can be planted."""

import os
import sys


def plant_by_role(plant_in_worker, plant_in_front_end, order):
    if {"worker", "front-end"} & set(sys.orig_argv):
        from evenvox.engine.processes.post import Post

        take = Post.take

        def then_plant(post, is_replacement):
            take(post, is_replacement)  # the engine cannot be imported any sooner
            (plant_in_worker if post.role == "worker" else plant_in_front_end)()
            if post.role == "front-end":
                plant_in_collector(order)

        Post.take = then_plant
    elif "serve" in sys.orig_argv:
        from evenvox.server.supervisor import children, pulse

        has_stopped = pulse.Pulse.has_stopped

        def judging_as_ordered(*arguments):
            pulse.STILL_SECONDS = 1.5 if order("impatience") else 600
            return has_stopped(*arguments)

        pulse.Pulse.has_stopped = judging_as_ordered
        if "FAULTS_NO_BACKOFF" in os.environ:
            children.MAX_BACKOFF_SECONDS = 0


def plant_in_collector(order):
    import gc

    get_count = gc.get_count
    gc.get_count = lambda: None if order("break_collector") == str(os.getpid()) else get_count()
