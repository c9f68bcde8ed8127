"""Reproduces the experiments of Jabbar's 2017 paper."""
