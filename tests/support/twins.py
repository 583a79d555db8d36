from evenvox.engine.kernels.choice import triton_kernels


def replaced():
    """The kernels whose plain twins have stood in."""
    return {name for name, each in triton_kernels()._asdict().items() if getattr(each, "replaced", False)}
