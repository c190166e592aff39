"""Plans both arms of a comparison as jobs in a run folder, launches them, and verifies each."""
