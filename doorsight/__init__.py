"""The commands, and the wiring of the daemon."""

import os

# Idle BLAS threads spin, and no product here is large enough to gain from them. Read when numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
