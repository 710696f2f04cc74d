"""Hydra configuration groups, shipped as spanfuse.conf."""
