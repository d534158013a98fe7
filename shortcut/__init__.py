"""Why neural networks prefer a feature that is easy to extract to one that predicts better."""

import lazy_loader

__version__ = "0.1.0"

# Names load on first use, so that `import shortcut` does not wait for torch. `__init__.pyi` lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
