"""The stages of `Dataset` for TFDS folders and RLDS episodes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, Self

from .. import _native
from ..errors import InvalidArgumentError
from ._core import Recorded

if TYPE_CHECKING:
    from ..tfds import Folder

Fill = Literal["zeros", "edge"]


class Episodes(Recorded):
    def parse_tfds(self, folder: "Folder") -> Self:
        """Decodes the `records` of a TFDS folder, as its `split` does.

        >>> reach = fr.tfds.Folder(fr.tfds.write_sample("reach"), features="id")
        >>> list(reach.records("train[:3]").parse_tfds(reach).batch(3))
        [{'id': array([0, 1, 2])}]
        """
        return self._then(_native.parse_tfds, folder)

    def decode_tfds_images(self, folder: "Folder") -> Self:
        """Decodes the images that a folder left encoded, in examples, steps or batches of either.

        >>> reach = fr.tfds.Folder(fr.tfds.write_sample("reach"), decode_images=False)
        >>> batches = reach.split("train").steps().shuffle(100).batch(8).decode_tfds_images(reach)
        >>> next(iter(batches))["observation"]["image"].shape
        (8, 1, 1, 3)
        """
        return self._then(_native.decode_tfds_images, folder)

    def steps(
        self,
        windows: Mapping[str, range] | None = None,
        *,
        fill: Fill | Mapping[str, Fill] = "zeros",
        with_episode: bool = False,
        with_step_number: bool = False,
        group: str = "steps",
    ) -> Self:
        """Gives the steps of each episode: the rows of the dict that it has under `group`.

        `windows` gives paths a first dimension, of the steps at those offsets: `range(-1, 1)` is a
        history of two. Beyond its episode a window holds zeros or the edge step, by one `fill` or
        one for each path, and `step["masks"][path]` is false. `with_episode` adds the rest of the
        episode as `episode`, and `with_step_number` adds `step_number`.

        >>> episodes = fr.Dataset.from_tensors({"steps": {"state": [1, 2], "action": [3, 4]}})
        >>> windows = {"state": range(-1, 1), "action": range(3)}
        >>> step = next(iter(episodes.steps(windows, fill={"state": "edge"})))
        >>> step["state"], step["action"], step["masks"]["action"]
        (array([1, 1]), array([3, 4, 0]), array([ True,  True, False]))
        """
        windows = windows or {}
        fills = dict.fromkeys(windows, fill) if isinstance(fill, str) else fill
        if strays := fills.keys() - windows.keys():
            raise InvalidArgumentError(f"{sorted(strays)} have a fill, but no window")
        if not all(isinstance(each, range) and each.step == 1 for each in windows.values()):
            raise InvalidArgumentError("a window is a range of offsets in steps of 1")
        listed = [
            (path, offsets.start, offsets.stop - 1, fills.get(path, "zeros"))
            for path, offsets in windows.items()
        ]
        return self._then(_native.steps, group, listed, with_episode, with_step_number)
