"""Print the peak memory of training on 700 images of 1200 x 1800, and fail from 4 GB.

It takes minutes, so pytest leaves it out. On Linux, run ``python -m tests.measure_memory``.
"""

import resource
import subprocess
import sys
import tempfile

from tests.collages import collage, write

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        heads = [(300, 340) if i % 7 == 0 else None for i in range(700)]
        write((collage(i, head, (1200, 1800)) for i, head in enumerate(heads)), f"{folder}/data")
        arguments = ["train", f"{folder}/data", "-o", f"{folder}/head.npz"]
        subprocess.run([sys.executable, "-m", "esvm_core.cli", *arguments], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"peak memory: {peak:.2f} GB")
    sys.exit(peak >= 4)
