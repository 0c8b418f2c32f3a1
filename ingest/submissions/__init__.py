"""A model's paths or answers, on their way into a dataset."""
