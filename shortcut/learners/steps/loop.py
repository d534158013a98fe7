from shortcut.learners.trainers.loop import Job, SingleTrainer, Trainer, warmed_up  # noqa: F401

Plain = SingleTrainer
Stepper = Trainer
