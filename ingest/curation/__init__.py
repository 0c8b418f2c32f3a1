"""What users add to a dataset's frames: annotations, tags, and corrections of hazard categories."""
