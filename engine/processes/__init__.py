"""Child processes: how they are started, briefed, watched and reaped, and which device each gets."""
