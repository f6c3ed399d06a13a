"""The parts of export_sklearn.py. They may change in any release: import that instead."""
