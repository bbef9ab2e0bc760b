"""Builds the site from docs/, and runs its examples."""
