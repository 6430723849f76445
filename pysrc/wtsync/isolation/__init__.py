"""Keeps a program that runs in one checkout from reaching the code of another."""
