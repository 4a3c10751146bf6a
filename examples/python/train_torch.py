"""Train a PyTorch model to 95% from TFRecord shards, alone or under torchrun, and resume it."""

import json
import os
import zlib

import torch
from torch import distributed, nn

import spirals
from feedrace.torch import IterableDataset, to_torch


def main() -> None:
    args = spirals.arguments(__doc__)
    rank, is_distributed = int(os.environ.get("RANK", 0)), "RANK" in os.environ
    if rank == 0:
        spirals.write(args.folder)

    torch.manual_seed(0)
    layers = nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()
    model = nn.Sequential(*layers, nn.Linear(64, spirals.CLASSES))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    batches = IterableDataset(spirals.training_batches(args.folder))
    parts = {"model": model, "optimizer": optimizer, "batches": batches}

    saved = args.folder / f"state-{rank}.pt"
    run = {"epoch": 0, "steps": 0, "checksum": 0}
    if saved.exists():
        run, states = torch.load(saved)
        for name, part in parts.items():
            part.load_state_dict(states[name])
    if is_distributed:
        distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)

    while run["epoch"] < spirals.EPOCHS and run["steps"] != args.stop_after:
        batches.set_epoch(run["epoch"])
        for batch in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch["point"]), batch["label"]).backward()
            optimizer.step()
            run["checksum"] = zlib.crc32(batch["point"].numpy(), run["checksum"])
            run["steps"] += 1
            if run["steps"] == args.stop_after:
                break
        else:
            run["epoch"] += 1
    torch.save((run, {name: part.state_dict() for name, part in parts.items()}), saved)

    if rank == 0:
        test = to_torch(spirals.test_batch(args.folder))
        is_right = parts["model"](test["point"]).argmax(1) == test["label"]
        print(json.dumps(run | {"accuracy": round(is_right.float().mean().item(), 3)}))
    if is_distributed:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
