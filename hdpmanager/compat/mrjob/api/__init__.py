"""What ``import mrjob`` finds under ``hdpmanager mrjob``."""

__version__ = "0.7.4"
