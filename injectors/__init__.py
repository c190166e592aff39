"""One module for each engine. Each offers its `Injector` as `INJECTOR`, and is found by a scan of this folder.

Every module has the same parts in the same order: the names of the engine's settings and of its output, the injector,
and then the functions that the injector calls. Patterns are kept as text, because `inject` imports every module here
and has no time to compile them.

Where an engine's output takes much reading, that half of its injector is a base class in `_NAME_output.py`. The scan
passes over names that start with an underscore.
"""
