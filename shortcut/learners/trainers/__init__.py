"""The training loop, and three ways to take its step. All three give what an ordinary PyTorch loop would.

- `loop.SingleTrainer` trains one module in ordinary PyTorch.
- `vmapped.VmapTrainer` trains a stack of any modules through `torch.vmap`, if `trials` finds that safe.
- `batched.BatchedTrainer` trains a stack of simple MLPs by batched matrix products, with no autograd.
"""
