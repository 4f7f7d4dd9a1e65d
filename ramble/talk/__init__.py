"""Push-to-talk: in the terminal, and from a hotkey through a background listener."""
