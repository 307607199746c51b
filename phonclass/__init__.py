"""Learn phones from labelled recordings, then classify, track, segment and align speech.

Names are imported when first used, so that `import phonclass` costs next to nothing.
"""

import lazy_loader

from phonclass.version import __version__ as __version__

# The stub beside this file lists the names, for type checkers and for this call alike.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
