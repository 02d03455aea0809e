"""Trains a tiny Hugging Face Llama with and without Liger-Kernel, and compares the losses.

Run it with `make llama`, or `python -m tilewright examples/llama_with_liger.py`. The weights are
random, so nothing is downloaded.
"""

import math
import sys
from collections import Counter
from typing import Any

import torch
import triton
from liger_kernel.transformers import apply_liger_kernel_to_llama
from transformers import LlamaConfig, LlamaForCausalLM

STEPS = 5
VOCABULARY = 1000
# The two runs add in different orders, which in float32 moves a loss by a few parts in 10**7.
TOLERANCE = 1e-5


def train() -> list[float]:
    """Returns each step's loss. Every call starts from the same weights and the same batch."""
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=128,
        intermediate_size=352,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    model = LlamaForCausalLM(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    tokens = torch.randint(VOCABULARY, (4, 48))
    losses = []
    for _ in range(STEPS):
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def main() -> None:
    plain = train()

    launches: Counter[str] = Counter()

    def count_launch(metadata: Any) -> None:
        launches[metadata.get()["name"]] += 1

    triton.knobs.runtime.launch_enter_hook.add(count_launch)
    # Models made from now on use Triton kernels for RMSNorm, RoPE, SwiGLU and the loss.
    apply_liger_kernel_to_llama()
    patched = train()

    print("step   PyTorch     Liger")
    pairs = list(zip(plain, patched, strict=True))
    for step, (expected, found) in enumerate(pairs, start=1):
        print(f"{step:4}  {expected:8.6f}  {found:8.6f}")
    print("\nlaunches  kernel")
    for name, count in launches.most_common():
        print(f"{count:8}  {name}")

    if not launches:
        sys.exit("The patched model launched no Triton kernel.")
    if not all(math.isclose(expected, found, rel_tol=TOLERANCE) for expected, found in pairs):
        sys.exit(f"The losses differ by more than {TOLERANCE} of their size.")
    print("\nThe losses agree.")


if __name__ == "__main__":
    main()
