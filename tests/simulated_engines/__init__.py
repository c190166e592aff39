"""Simulated runs of each engine, for measuring how often `verify` is wrong.

The simulations follow the engines' source and know nothing of the statistics in `verify`, which they reach only
through files. Change one when it differs from its engine, and never to make a verdict pass.

`traffic` decides which requests each rank runs at each step. Each engine's module draws what those steps accept, and
writes what the engine would show. `trials` picks runs from a grid and judges them.
"""
