"""Runs tensor code on a device: lanes, compilation and CUDA graphs. Imports torch, so only workers import it."""

from evenvox.engine.runtime.lanes import Lane
from evenvox.engine.runtime.program import Program
from evenvox.engine.runtime.runtime import Runtime
from evenvox.engine.runtime.stage import Claim, Model, Speaking, Stage, Step

__all__ = ["Claim", "Lane", "Model", "Program", "Runtime", "Speaking", "Stage", "Step"]
