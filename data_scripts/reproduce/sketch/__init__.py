"""A shortcut for the scans that nothing else shares: the exemplar baselines and ``ftvq``.

At each frequency of the Fourier scan, a few mixtures of the channels carry nearly all of a score.
A *sketch* keeps those alone, in 16-bit integers. Every pair of template and window whose sketched
score comes within a margin of mattering is then scored exactly.

So no score is approximate, but a pair whose sketch falls short by more than the margin is lost.
The run counts such losses on every hundredth image, in voc2007-runs.csv.
"""
