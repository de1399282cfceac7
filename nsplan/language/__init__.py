"""Words to symbols: every prompt, and every reader of a model's reply."""
