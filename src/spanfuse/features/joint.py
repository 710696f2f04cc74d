"""Features of several synchronous channels: (samples, channels, time), NaN for a missing channel."""
