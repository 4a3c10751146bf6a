"""Train a PyTorch policy on a weighted mix of RLDS folders, alone or under torchrun.

The policy sees the last two camera frames and states, and predicts the next four actions. The
folders must agree on the shapes of those.
"""

import argparse
import json
import os
import statistics

import torch
from torch import distributed, nn

import feedrace as fr
from feedrace.torch import IterableDataset

HISTORY, HORIZON, WIDTH = 2, 4, 64
WINDOWS = {"observation": range(1 - HISTORY, 1), "action": range(HORIZON)}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--weights", nargs="+", type=float, help="one for each folder")
    parser.add_argument("--camera", default="image", help="its name among the observations")
    parser.add_argument("--steps", type=int, default=200)
    return parser.parse_args()


def training_batches(args: argparse.Namespace) -> fr.Dataset:
    wanted = ["steps/action", "steps/observation/state", f"steps/observation/{args.camera}"]
    folders = [
        fr.tfds.Folder(path, features=wanted, decode_images=False, shuffle_files=True)
        for path in args.folders
    ]
    windows = [
        folder.split("train").repeat().steps(WINDOWS, fill={"observation": "edge"})
        for folder in folders
    ]
    # The shuffle holds encoded frames, and each is then decoded straight into its batch.
    mixed = fr.Dataset.sample_from_datasets(windows, args.weights).shuffle(10_000)
    return mixed.batch(32).decode_tfds_images(folders[0])


class Policy(nn.Module):
    def __init__(self, state_size: int, action_size: int) -> None:
        super().__init__()
        self.eye = nn.Sequential(
            nn.Conv2d(3 * HISTORY, 16, 5, stride=4, padding=2),
            nn.ReLU(),
            nn.Conv2d(16, WIDTH // 4, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
        )
        self.head = nn.Sequential(
            nn.Linear(WIDTH + HISTORY * state_size, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, HORIZON * action_size),
            nn.Unflatten(1, (HORIZON, action_size)),
        )

    def forward(self, frames: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        seen = self.eye(frames.permute(0, 1, 4, 2, 3).flatten(1, 2) / 255)
        return self.head(torch.cat([seen, states.flatten(1).float()], dim=1))


def main() -> None:
    args = arguments()
    dataset = training_batches(args)
    spec = dataset.element_spec
    torch.manual_seed(0)
    state_shape, action_shape = spec["observation"]["state"].shape, spec["action"].shape
    policy = Policy(state_shape[2] if len(state_shape) > 2 else 1, action_shape[2])
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
        policy = nn.parallel.DistributedDataParallel(policy)
    optimizer = torch.optim.Adam(policy.parameters(), 0.003)

    losses = []
    for _, batch in zip(range(args.steps), IterableDataset(dataset, even=False), strict=False):
        observation = batch["observation"]
        errors = policy(observation[args.camera], observation["state"]) - batch["action"]
        # Actions beyond the end of an episode are padding, and teach nothing.
        loss = errors[batch["masks"]["action"]].square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    if distributed.is_initialized():
        distributed.destroy_process_group()
    if int(os.environ.get("RANK", 0)) == 0:
        first, last = statistics.mean(losses[:10]), statistics.mean(losses[-10:])
        print(json.dumps({"first_loss": first, "last_loss": last}))


if __name__ == "__main__":
    main()
