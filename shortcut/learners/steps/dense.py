from shortcut.learners.trainers.batched import BatchedTrainer

Dense = BatchedTrainer
