"""The compiler's version, which is part of every stored result's key."""

__version__ = "0.3.0"
