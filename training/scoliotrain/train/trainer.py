"""The training loop of one network: on a CPU, a GPU, or several through `torchrun`."""

import copy
import os
import pickle
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from scoliotrain.data.samples import Samples
from scoliotrain.errors import TrainingError
from scoliotrain.networks import load_weights
from scoliotrain.preset import Network
from scoliotrain.train.losses import losses
from scoliotrain.train.optimisers import build_optimisers, learning_rate

_CHECKPOINT_FORMAT = 1
_SAVE_SECONDS = 120
_LOG_STEPS = 50
_AVERAGE_STEPS = 4


def _device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def _precision(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


@contextmanager
def processes() -> Iterator[int]:
    """Join the other processes of a `torchrun`, if there are any. Yields this one's rank."""
    if not distributed.is_torchelastic_launched():
        yield 0
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(_device())
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield distributed.get_rank()
    finally:
        distributed.destroy_process_group()


def _loader_count() -> int:
    """Processes that make samples for one GPU."""
    return min(12, max(1, (os.cpu_count() or 2) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1))


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def hardware() -> str:
    device = _device()
    name = (
        torch.cuda.get_device_name(device) if device.type == "cuda" else f"CPU with {torch.get_num_threads()} threads"
    )
    return f"{process_count()} x {name}, {str(_precision(device)).removeprefix('torch.')}, PyTorch {torch.__version__}"


def load_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu")
    except (RuntimeError, EOFError, pickle.UnpicklingError):
        raise TrainingError(f"{path} is damaged; delete it to train that network afresh") from None
    if state.get("format_version") != _CHECKPOINT_FORMAT:
        raise TrainingError(f"{path} is from another release; this one reads checkpoint format {_CHECKPOINT_FORMAT}")
    return state


@contextmanager
def _stop_requests() -> Iterator[Event]:
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _outlive_signals(_worker: int) -> None:
    """Ctrl-C reaches the sample processes too, and the trainer still needs them to end its step."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Trainer:
    """Trains `network`, continuing from `checkpoint` if that file exists."""

    def __init__(self, network: nn.Module, config: Network, checkpoint: Path) -> None:
        self.config, self.checkpoint = config, checkpoint
        self.device = _device()
        self.precision = _precision(self.device)
        self.rank, self.world = distributed.get_rank() if distributed.is_initialized() else 0, process_count()
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network) if self.config.optimiser.average else self.network
        self.optimisers = build_optimisers(self.network, self.config)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == torch.float16)
        self.step, self.seconds = 0, 0.0
        if checkpoint.exists():
            self._restore(load_checkpoint(checkpoint))
        if self.world > 1:
            steps = [0] * self.world
            distributed.all_gather_object(steps, self.step)
            if len(set(steps)) > 1:
                raise TrainingError(f"the processes do not see the same {checkpoint}; put --out on a shared disk")

    def go_on_from(self, step: int, seconds: float) -> None:
        """Take the network's present weights for those of an earlier run at this step, and save a checkpoint."""
        self.step, self.seconds = step, seconds
        self._save()

    def train(self, samples: Samples, steps: int, compiled: bool = False) -> bool:
        """Train up to step `steps`; False if a signal stopped it first. It always leaves a checkpoint."""
        model = DistributedDataParallel(self.network) if self.world > 1 else self.network
        if compiled:
            model.compile()
        batch = self.config.optimiser.batch
        firsts = ((step * self.world + self.rank) * batch for step in range(self.step, steps))
        loader = DataLoader(
            samples,
            batch_sampler=[list(range(first, first + batch)) for first in firsts],
            num_workers=_loader_count() if self.device.type == "cuda" else 0,
            pin_memory=self.device.type == "cuda",
            worker_init_fn=_outlive_signals,
        )
        name = self.checkpoint.stem
        curves = SummaryWriter(str(self.checkpoint.parent / "tensorboard")) if self.rank == 0 else None
        progress = tqdm(desc=name, total=steps, initial=self.step, disable=self.rank > 0, mininterval=5)
        history: dict[str, list[Tensor]] = defaultdict(list)
        saved = clock = time.monotonic()
        self.network.train()
        torch.set_flush_denormal(True)
        with _stop_requests() as stop, progress:
            try:
                for tensors in loader:
                    for term, value in self._step(model, tensors, steps).items():
                        history[term].append(value)
                    progress.update()
                    self.seconds, clock = self.seconds + time.monotonic() - clock, time.monotonic()
                    if self.step % _LOG_STEPS == 0 or self.step == steps:
                        means = {term: float(torch.stack(values).mean()) for term, values in history.items()}
                        history.clear()
                        self._require_finite()
                        progress.set_postfix(means, refresh=False)
                        for term, mean in means.items() if curves else ():
                            curves.add_scalar(f"{name}/{term}", mean, self.step)  # type: ignore[union-attr]
                    if clock - saved > _SAVE_SECONDS:
                        saved = clock
                        self._save()
                    if self._any(stop.is_set()):
                        break
            finally:
                torch.set_flush_denormal(False)
                if curves:
                    curves.close()
                self._save()
        return self.step >= steps

    def _step(self, model: nn.Module, tensors: dict[str, Tensor], steps: int) -> dict[str, Tensor]:
        tensors = {name: value.to(self.device, non_blocking=True) for name, value in tensors.items()}
        with torch.autocast(self.device.type, self.precision, enabled=self.precision != torch.float32):
            outputs = model(tensors["image"].contiguous(memory_format=torch.channels_last))
        terms = losses(self.config, outputs, tensors)
        self.scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        rate = learning_rate(self.config.optimiser, self.step, steps)
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group["share"]
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()
        self.step += 1
        if self.average is not self.network and (self.step % _AVERAGE_STEPS == 0 or self.step == steps):
            self._update_average(min(1.0, _AVERAGE_STEPS / (0.04 * self.step)))
        return {name: value.detach() for name, value in terms.items()}

    def _update_average(self, weight: float) -> None:
        for old, new in zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True):
            if old.is_floating_point():
                old.lerp_(new, weight)

    def _any(self, flag: bool) -> bool:
        """All processes stop at the same step, or the others would wait for ever."""
        if self.world == 1:
            return flag
        flags = torch.tensor(float(flag), device=self.device)
        distributed.all_reduce(flags)
        return bool(flags)

    def _require_finite(self) -> None:
        if not all(value.isfinite().all() for value in self.network.state_dict().values()):
            raise TrainingError(f"training diverged by step {self.step}; lower the preset's rate and run it again")

    def _save(self) -> None:
        if self.rank > 0:
            return
        self._require_finite()
        state = {
            "format_version": _CHECKPOINT_FORMAT,
            "step": self.step,
            "seconds": self.seconds,
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "scaler": self.scaler.state_dict(),
        }
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.checkpoint)

    def _restore(self, state: dict[str, Any]) -> None:
        self.step, self.seconds = state["step"], state["seconds"]
        misfit = f"{self.checkpoint} belongs to another preset; give a new --out"
        load_weights(self.average, state["average"], misfit)
        load_weights(self.network, state["network"], misfit)
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
