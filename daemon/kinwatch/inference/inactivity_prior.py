"""What the silences of homes have in common: the mean of the prior in `inactivity_hazard.py`.

Written by `python -m kinwatch_training.starter.inactivity`. Fitted on the TIHM data set (CC BY 4.0):
Palermo et al., Scientific Data 10:606, 2023, with Surrey and Borders Partnership NHS Foundation Trust
and Howz.
"""

# fmt: off
PRIOR = (
    # level
    -0.38,
    # age
    0.42, 0.56, 0.61, 0.34, -0.16, -0.7, -0.49, -0.96,
    # daily wave
    -0.64, -0.22, -0.27, -0.22,
    # two hours of the day
    -0.3, -0.1, -0.25, -0.18, 0.23, 0.06, 0.09, -0.19, 0.06, 0.17, -0.12, 0.14,
    # hour of the day
    -0.22, -0.03, -0.04, -0.1, -0.16, -0.08, -0.11, -0.05, 0.09, 0.33, -0.02, -0.16, 0.05, 0.23, -0.18,
    -0.25, 0.08, 0.21, 0.08, -0.04, -0.1, 0.01, 0.2, -0.13,
    # two hours of the day, once long
    1.0, 0.39, 0.12, -0.29, 0.06, -0.55, -0.6, -0.45, -0.42, -0.61, 0.09, -0.78,
    # start
    0.12, 0.18, -0.19, -0.35, -0.2, -0.18, -0.01, 0.08, -0.17, -0.18, 0.26, 0.26,
    # start, at first
    0.01, -0.34, -0.07, -0.17, 0.11, 0.38, 0.21, 0.3, 0.07, 0.32, -0.18, -0.21,
    # door
    0.02, -0.97, 0.23, -0.68, 0.46, 0.58,
    # bed
    0.0, 0.0, 0.0,
    # worn
    0.0, 0.0, 0.0,
    # tempo
    -1.34, 1.52, -1.51, 2.52, -1.44, 2.25, 1.63, -0.91, 1.84, 0.89, -0.17, -1.51, -0.16, 0.17, 0.89,
    # place
    0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
    0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
)
# fmt: on
