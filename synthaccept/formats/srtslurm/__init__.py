"""srt-slurm's recipes, which its program srtctl submits to Slurm."""
