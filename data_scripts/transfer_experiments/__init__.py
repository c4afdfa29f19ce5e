"""Measure label transfer on PASCAL VOC 2007 and on rendered scenes."""
