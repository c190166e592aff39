"""The report as one page that works offline. docs/architecture.md says what each script does."""
