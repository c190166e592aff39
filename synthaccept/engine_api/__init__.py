"""What the engines in `injectors/` and plug-ins implement, and how they are found."""
