"""JSON Schemas for curves, plans and settings. Editors can use the same files."""
