"""One module per engine. Each offers its `Injector` as `INJECTOR`, and is found by a scan of this folder."""
