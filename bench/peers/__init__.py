"""Evenvox beside a model's own package, or beside itself with parts turned off."""
