"""Speed and quality of the embedded model. Run each mode in a process of its own, on an idle machine."""

import argparse
import resource
import time
from collections.abc import Callable
from itertools import permutations
from typing import TypeVar

from nsplan.models.local import Local
from nsplan.models.protocol import Message, Request

T = TypeVar("T")
COLOURS = ["red", "green", "blue", "white", "black", "pink"]
PAIRS = list(permutations(COLOURS, 2))
NAME = f"({'|'.join(COLOURS)})"
GRAMMAR = rf"\(on {NAME} {NAME}\) \((clear|holding) {NAME}\)"
TEXT = (
    "A robot stands in a kitchen with two grippers and a tray. It has to bring three cups from the shelf to "
    "the table, but the tray holds only two at a time, so it plans two trips. Before it moves, it checks "
    "that the door is open and that nobody is in the way. If a cup falls, it stops and makes a new plan.\n"
    "(define (problem tower) (:domain blocksworld) (:objects red green blue) (:init (on red green) "
    "(on green blue) (on-table blue) (clear red) (arm-empty)) (:goal (and (on blue green) (on green red))))"
)


def question(top: str, bottom: str) -> Message:
    return Message("user", f"The {top} block rests on the {bottom} block, and nothing is on top of it.")


def answer(top: str, bottom: str) -> Message:
    return Message("assistant", f"(on {top} {bottom}) (clear {top})")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def speed(model: Local, count: int, length: int) -> None:
    print(f"import and load: {timed(model.load)[1]:.1f} s")
    examples = tuple(turn for pair in PAIRS[::2][:12] for turn in (question(*pair), answer(*pair)))
    pairs = PAIRS[1::2][:count]
    job = [Request((*examples, question(*pair)), grammar=GRAMMAR, logprobs=True) for pair in pairs]
    first = Request((*examples, question(*PAIRS[-2])), max_tokens=1, allow_cut_off=True)
    reply, seconds = timed(lambda: model.complete(first))
    print(f"prefill of {reply.prompt_tokens} tokens: {seconds:.1f} s, {reply.prompt_tokens / seconds:.0f}/s")
    replies, seconds = timed(lambda: model.complete_all(job))
    right = sum(reply.text == answer(*pair).text for reply, pair in zip(replies, pairs, strict=True))
    print(f"{len(job)} few-shot requests: {seconds:.1f} s, {seconds / len(job):.2f} s each, {right} right")
    story = (Message("user", "Tell a long story about a robot."),)
    model.complete(Request(story, max_tokens=1, allow_cut_off=True))  # leaves only the decoding to time
    for samples in (1, 4):
        request = Request(story, samples, temperature=0.7, seed=0, max_tokens=length, allow_cut_off=True)
        reply, seconds = timed(lambda request=request: model.complete(request))
        print(f"{samples} x {length} free tokens: {seconds:.1f} s, {reply.output_tokens / seconds:.1f}/s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")  # kB on Linux


def quality(name: str) -> None:
    import torch
    from transformers import AutoModelForCausalLM

    from nsplan.models.local import hub
    from nsplan.models.local.engine import Engine

    engine = Engine(name, "cpu", quantize=True, tuned=True)
    prompt = engine.prompter.encode([Message("user", "Describe a planning task.")]).tokens
    text = engine.prompter.tokenizer.encode(TEXT, add_special_tokens=False).ids
    tokens = prompt + text[:-1]
    rounded = torch.tensor(engine.writer.network.logits(tokens, len(text), lambda: None)).log_softmax(-1)
    del engine
    network = AutoModelForCausalLM.from_pretrained(hub.locate(name), dtype=torch.float32)
    with torch.inference_mode():
        exact = network(torch.tensor([tokens])).logits[0, -len(text) :].log_softmax(-1)
    for label, scores in [("float32", exact), ("8-bit", rounded)]:
        print(f"{label} perplexity: {(-scores[range(len(text)), text]).mean().exp():.2f}")
    print(
        f"{len(text)} tokens, same top token: {(exact.argmax(-1) == rounded.argmax(-1)).float().mean():.1%}"
    )
    print(f"mean KL divergence: {(exact.exp() * (exact - rounded)).sum(-1).mean():.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["tuned", "stock", "quality"])
    parser.add_argument("--name", default=Local().source)
    parser.add_argument("--requests", type=int, default=4, help="few-shot requests, at most 15")
    parser.add_argument("--tokens", type=int, default=20, help="length of the free replies")
    options = parser.parse_args()
    if options.mode == "quality":
        quality(options.name)
    else:
        speed(Local(options.name, tuned=options.mode == "tuned"), options.requests, options.tokens)
