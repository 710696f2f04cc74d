"""Multi-sensor damage detection on honest splits."""
