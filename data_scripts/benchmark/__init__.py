"""The library's time and memory, beside its peers': ``python -m data_scripts.benchmark``.

``inputs`` prepares photographs and ensembles, ``cases`` and ``peers`` measure one thing each,
``plan`` lists what to measure, and ``report`` judges the targets and writes the page.
"""
