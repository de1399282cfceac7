"""Record a model's replies on disk, and replay them."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Literal

from nsplan.errors import InputError, ModelError
from nsplan.events import charge
from nsplan.fingerprint import fingerprint
from nsplan.models import cache_entry
from nsplan.models.abilities import Abilities, abilities_of
from nsplan.models.billing import replayed
from nsplan.models.cache_folder import CacheFolder
from nsplan.models.contract import check_request, refuse_cut_off
from nsplan.models.protocol import Reply, Request, complete, complete_all
from nsplan.models.remote import RemoteModel
from nsplan.models.resolution import ModelLike, resolve

logger = logging.getLogger(__name__)

# Held only while a file name is chosen. Shared, so that a Cached can be pickled for a worker process.
_turn_lock = threading.Lock()


@dataclass
class _Slot:
    request: Request
    call: dict[str, Any]
    turn: tuple[str, int]
    path: Path
    reply: Reply | None = None


class Cached:
    """Replays what `folder` holds. Anything else is asked and recorded, or is an error if `mode` is "replay".

    The nth time that this object gets a request, it gives that request's nth recording. So repeated sampling
    gives fresh answers, and a rerun gives the same ones. At temperature 0 one recording serves every time.
    A recording belongs to the model's code, settings and server, as they are when this object is made.

    A model with a `temperature` of its own gets a new recording each time. A request's `timeout` and
    `allow_cut_off` do not tell entries apart. Nor do a function's variables with names such as `api_key`, or
    those that it assigns or appends to, such as a count of its calls. All `Scripted` models count as one.
    If two processes ask at once, both get the reply that was written first. An entry in a newer format
    raises `InputError`. The wrapped model is `model`.
    """

    def __init__(
        self, model: ModelLike, folder: str | os.PathLike[str], mode: Literal["record", "replay"] = "record"
    ) -> None:
        if mode not in ("record", "replay"):
            raise InputError(f"The cache's mode must be 'record' or 'replay', not {mode!r}.")
        self.model = resolve(model)
        self._folder, self._mode = Path(folder).expanduser().absolute(), mode
        self._files = CacheFolder(self._folder, self.name, self._identify(), is_writable=mode == "record")
        self._used: set[tuple[str, int]] = set()

    def _identify(self) -> str | None:
        return fingerprint(self.model)

    @property
    def fingerprint(self) -> object:
        """What decides the answers, for a sweep."""
        return self.name, self._files.fingerprint or self._folder

    @property
    def name(self) -> str:
        """The wrapped model's name."""
        return self.model.name

    @cached_property
    def abilities(self) -> Abilities:
        """The wrapped model's. They decide how it is asked, so they are recorded for a replay without it."""
        with self._disk():
            path = self._files.abilities()
            if recorded := cache_entry.read_abilities(path):
                return recorded
            if self._mode == "replay":
                return Abilities()
            if (found := abilities_of(self.model)) != Abilities():
                self._folder.mkdir(parents=True, exist_ok=True)
                cache_entry.write_abilities(path, found)
        return found

    def __repr__(self) -> str:
        return f"<Cached {self.name} in {self._folder}, mode {self._mode}>"

    def complete(self, request: Request) -> Reply:
        """Answer from the folder, or from the model."""
        return self.complete_all([request])[0]

    def complete_all(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer independent requests; those not yet recorded go to the model as one batch."""
        for request in requests:
            check_request(request)
        slots: list[_Slot] = []
        try:
            slots.extend(map(self._reserve, requests))
            for slot in slots:
                slot.reply = self._replay(slot)
            misses = [slot for slot in slots if slot.reply is None]
            # Without batching, record each reply as it comes, so that a later failure does not lose it.
            batches = (
                [misses] if len(misses) > 1 and hasattr(self.model, "complete_all") else [[m] for m in misses]
            )
            for batch in batches:
                self._record(batch)
        except BaseException:
            # The caller got nothing, so a second try takes the same turns and leaves no gap for a rerun.
            with _turn_lock:
                self._used -= {slot.turn for slot in slots}
            raise
        return [refuse_cut_off(slot.reply, slot.request, self.name) for slot in slots if slot.reply]

    def _reserve(self, request: Request) -> _Slot:
        call = cache_entry.describe(self.name, request)
        key = cache_entry.key(call)
        with _turn_lock, self._disk():
            turn = next(turn for turn in count() if (key, turn) not in self._used)
            if turn and request.temperature == 0 and not self._samples_anyway(key):
                turn = 0
            path = self._files.entry(key, turn)
            self._used.add((key, turn))
        return _Slot(request, call, (key, turn), path)

    def _samples_anyway(self, key: str) -> bool:
        """Whether the model has a temperature of its own, which replaces a request's 0."""
        return isinstance(self.model, RemoteModel) and bool(self.model.temperature)

    def _replay(self, slot: _Slot) -> Reply | None:
        path = slot.path
        try:
            with self._disk():
                reply = cache_entry.read(path, slot.call)
        except cache_entry.DamagedEntryError:
            if self._mode == "replay":
                raise
            logger.warning("The cache entry %s is damaged, and will be recorded again.", path)
            return None
        if reply is not None:
            charge(replayed(reply.prompt_tokens, reply.output_tokens))
        elif self._mode == "replay":
            charge(replayed())
            raise ModelError(
                f"There is no recording {path} of {self.name} for the prompt that ends "
                f"{slot.request.messages[-1].text[-100:]!r}. {cache_entry.why_missing(path, slot.call)} "
                "Run once with mode='record' to make it."
            )
        return reply

    def _record(self, slots: list[_Slot]) -> None:
        from filelock import FileLock

        with self._disk():  # Before the model is paid for a reply that could not be kept.
            self._folder.mkdir(parents=True, exist_ok=True)
        # A cut-off reply is recorded too, so that a replay raises where the first run did.
        requests = [replace(slot.request, allow_cut_off=True) for slot in slots]
        replies = (
            complete_all(self.model, requests) if len(slots) > 1 else [complete(self.model, requests[0])]
        )
        with self._disk(), FileLock(self._folder / ".lock"):
            for slot, reply in zip(slots, replies, strict=True):
                path = slot.path
                # The first writer wins, so that every process has seen what a rerun will replay.
                try:
                    first = cache_entry.read(path, slot.call)
                except cache_entry.DamagedEntryError:
                    first = None
                if first is None:
                    cache_entry.write(path, slot.call, reply)
                slot.reply = replace(reply, samples=first.samples) if first else reply

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot use {self._folder} as a cache ({error}). Choose a folder that you can write to."
            ) from None
