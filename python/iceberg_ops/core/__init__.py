"""Catalogs, schemas, types and table utilities for use with PyIceberg."""
