"""Whether ramble is working: its status, its set-up, and the units that keep it running."""
