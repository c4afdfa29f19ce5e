"""Reproduce both papers on PASCAL VOC 2007: ``python -m data_scripts.reproduce VOC``."""
