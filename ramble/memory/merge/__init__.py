"""Merging two commits of a repository in memory, and putting the result in the work tree. No marker is ever written."""
