"""lbpbench against its peers, as a Markdown table. Run it on an otherwise idle machine.

python benchmarks/run.py [SECTION...]

It needs Linux, the extra `benchmark`, and uiuc, kth-tips and curet in LBPBENCH_DATA. The section
`anomaly` also needs kolektor-sdd and the extra `deep`.
"""

import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

from anomaly import anomaly
from commands import commands, dask, tasks
from deployed import models
from growth import each_task, export, join, large_recipe, lookups, million, svm
from jobs import curet, extraction, recipe, startup, uiuc, unforked
from one_image import kernels, variants, volumes
from segmentation import segmentation
from timing import Workplace

from lbpbench.core.hashing import PACKAGE, version
from lbpbench.parallel.cores import available_cores

SPEED = kernels, variants, volumes, recipe, extraction, uiuc, curet, unforked, startup, models
TASKS = commands, tasks, dask, segmentation, anomaly
GROWTH = each_task, join, svm, lookups, export, large_recipe, million
SECTIONS = {section.__name__: section for section in SPEED + TASKS + GROWTH}
LIBRARIES = "numpy numba pillow scikit-image fastlbp opencv-contrib-python-headless mahotas"

if __name__ == "__main__":
    compileall.compile_dir(PACKAGE, quiet=1)  # as pip does, unless the install is editable
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    machine = f"{available_cores()} cores, {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}, {libraries}\n")
    print("| Work | lbpbench | Peer | Ratio |\n|---|--:|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LBPBENCH_CACHE"] = str(Path(folder, "cache"))
        for name in sys.argv[1:] or SECTIONS:
            for row in SECTIONS[name](Workplace(Path(folder))):
                print(f"| {' | '.join(row)} |", flush=True)
