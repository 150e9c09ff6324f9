"""What Lorebank stores and how it is found."""

__version__ = "0.1.0"
