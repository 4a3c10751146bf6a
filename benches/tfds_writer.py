"""Has TFDS itself write a folder, with none of its calls to other hosts."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import gcs_utils

gcs_utils._is_gcs_disabled = True
tfds.disable_progress_bar()


def write(
    data_dir: Path,
    features: Mapping[str, Any],
    splits: Mapping[str, Iterable[Any]],
    *,
    shards: int = 1,
    configs: Iterable[str] = (),
    ordered: bool = False,
) -> Path:
    """Writes the dataset `made:1.0.0`, in its first configuration. Gives the folder."""

    class Made(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
        name = "made"
        VERSION = tfds.core.Version("1.0.0")
        BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=name) for name in configs]

        def _info(self) -> Any:
            described = tfds.features.FeaturesDict(features)
            return tfds.core.DatasetInfo(
                builder=self, features=described, disable_shuffling=ordered
            )

        def _split_generators(self, _: Any) -> dict[str, Any]:
            return {name: self._generate_examples(examples) for name, examples in splits.items()}

        def _generate_examples(self, examples: Iterable[Any]) -> Iterator[tuple[int, Any]]:
            yield from enumerate(examples)

    builder = Made(data_dir=data_dir)
    options = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=shards)
    builder.download_and_prepare(download_config=options)
    return Path(builder.data_dir)
