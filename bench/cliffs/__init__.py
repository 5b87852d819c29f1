"""Ordinary inputs on which a run could fall off its fast path, each timed beside release 1.0.0."""
