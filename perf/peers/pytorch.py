"""Trains stacked LSTMs in PyTorch as startile-learn does, and prints the samples per second as JSON.

Usage: pytorch.py X Y HIDDEN LAYERS BATCH EPOCHS onednn|native
"""

import json
import os
import sys
import time

import numpy as np
import torch


def main(x_file: str, y_file: str, hidden: int, layers: int, batch: int, epochs: int, backend: str) -> None:
    torch.set_flush_denormal(True)  # before the threads start, which inherit it
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.backends.mkldnn.enabled = backend == "onednn"
    x, y = torch.from_numpy(np.load(x_file)), torch.from_numpy(np.load(y_file)).long()
    lstm = torch.nn.LSTM(x.shape[2], hidden, layers)
    head = torch.nn.Linear(hidden, int(y.max()) + 1)
    parameters = [*lstm.parameters(), *head.parameters()]
    optimizer = torch.optim.Adam(parameters, fused=True)

    def step(samples: torch.Tensor) -> None:
        outputs = lstm(x[samples].transpose(0, 1).contiguous())[0]
        labels = y[samples].T.flatten() if y.ndim == 2 else y[samples]
        logits = head(outputs.flatten(0, 1) if y.ndim == 2 else outputs[-1])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()

    for _ in range(8):  # the first steps compile kernels and grow the heap, and are not timed
        step(torch.arange(batch))
    start = time.perf_counter()
    for _ in range(epochs):
        for samples in torch.randperm(len(x)).split(batch):
            step(samples)
    print(json.dumps({"samples_per_second": epochs * len(x) / (time.perf_counter() - start)}))


if __name__ == "__main__":
    hidden, layers, batch, epochs = map(int, sys.argv[3:7])
    main(sys.argv[1], sys.argv[2], hidden, layers, batch, epochs, sys.argv[7])
