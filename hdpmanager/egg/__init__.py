"""The egg: the user's code, hdpmanager and the libraries that they need."""
