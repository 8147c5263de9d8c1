from .chunks import run_chunks as run_chunks
