"""Plane geometry of drives, on whole arrays. A place or a direction is a complex number, x + iy."""
