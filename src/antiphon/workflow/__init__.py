"""A cached graph of stages, run by local processes or by Slurm jobs."""
