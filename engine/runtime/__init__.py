"""Runs tensor code on a device: lanes, compilation and CUDA graphs. Imports torch, so only workers import it."""

from evenvox.engine.runtime.lanes import Lane
from evenvox.engine.runtime.program import Program
from evenvox.engine.runtime.runtime import Runtime

__all__ = ["Lane", "Program", "Runtime"]
