"""The training loop that both tasks and all presets share."""
