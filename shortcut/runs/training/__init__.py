"""Training the runs that are missing. `workers` or `cluster` spreads them out, and `stacks` trains them."""
