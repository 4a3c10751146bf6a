"""A Ray for tests and benchmarks, which talks to nothing beyond this machine."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

# Ray reads these when it is imported. The second keeps its node on loopback, on any system.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")


@contextmanager
def local_ray() -> Iterator[Any]:
    import ray
    from ray._private import ray_constants

    # In case it was imported before this module. Its own processes read the environment.
    ray_constants.ENABLE_RAY_CLUSTER = False
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        # Without this file, Ray asks each cloud's metadata host even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=1 << 30)
        ray.data.DataContext.get_current().enable_progress_bars = False
        try:
            yield ray
        finally:
            ray.shutdown()
