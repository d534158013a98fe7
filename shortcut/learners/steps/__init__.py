"""The training loop, and the steps that it takes for one run or for many at once."""
