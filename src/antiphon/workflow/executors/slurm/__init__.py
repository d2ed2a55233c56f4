"""Execution of stages as Slurm jobs."""
