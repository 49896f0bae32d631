import os

# Tests run side by side, so library thread pools would only fight for the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
