"""Train a JAX model to 95% from TFRecord shards, and resume it."""

import json
import pickle
import zlib
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp

import spirals

Layers = list[tuple[Any, Any]]


def new_layers() -> Layers:
    shapes = list(pairwise([2, 64, 64, spirals.CLASSES]))
    keys = jax.random.split(jax.random.key(0), len(shapes))
    weights = map(jax.nn.initializers.he_normal(), keys, shapes)
    return [(matrix, jnp.zeros(matrix.shape[1])) for matrix in weights]


def logits(layers: Layers, x: Any) -> Any:
    for weights, bias in layers[:-1]:
        x = jax.nn.relu(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


@jax.jit
def step(layers: Layers, batch: dict[str, Any]) -> Layers:
    def loss(layers: Layers) -> Any:
        chances = jax.nn.log_softmax(logits(layers, batch["point"]))
        return -jnp.take_along_axis(chances, batch["label"][:, None], axis=1).mean()

    return jax.tree.map(lambda value, slope: value - 0.3 * slope, layers, jax.grad(loss)(layers))


def main() -> None:
    args = spirals.arguments(__doc__)
    spirals.write(args.folder)
    dataset = spirals.training_batches(args.folder).repeat(spirals.EPOCHS)

    saved = args.folder / "state.pickle"
    if saved.exists():
        run, layers, checkpoint = pickle.loads(saved.read_bytes())
        batches = dataset.resume(checkpoint)
    else:
        run, layers, batches = {"steps": 0, "checksum": 0}, new_layers(), iter(dataset)

    for batch in batches:
        layers = step(layers, batch)  # JAX takes NumPy arrays as they are
        run["checksum"] = zlib.crc32(batch["point"], run["checksum"])
        run["steps"] += 1
        if run["steps"] == args.stop_after:
            break
    saved.write_bytes(pickle.dumps((run, layers, batches.checkpoint())))

    test = spirals.test_batch(args.folder)
    is_right = logits(layers, test["point"]).argmax(1) == test["label"]
    print(json.dumps(run | {"accuracy": round(float(is_right.mean()), 3)}))


if __name__ == "__main__":
    main()
