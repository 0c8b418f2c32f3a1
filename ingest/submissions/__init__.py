"""What users add to a dataset: a model's paths or answers, and corrections of hazard categories."""
