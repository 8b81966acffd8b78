"""The theory's assumptions, each with what to do when the data break it.

cpp/diagnostics/check.cpp tests them, and supplies the numbers.
"""

_FEW = "A few entries carry much of the variance (kurtosis {:.3g})"
_REMAINS = (
    "One signal does not explain the data: an eigenvalue of {:.3g} remains, where noise ends at -2 "
    "and 2. There may be "
)
_ROWS = 'For row effects, use null="rows".'

OBJECTIONS = {
    "gram": (
        "The entries are not independent: their spectrum is that of inner products or distances "
        "over about {:,.0f} samples. The test for structure allows for that, if the samples are "
        "independent and of equal scale. If you have the table of samples, give it to cluster or "
        "factorize."
    ),
    "small": "The theory is for large matrices, and this one has only {:.0f} rows.",
    "uneven": (
        "The noise is uneven, and no scale for each row explains it: the middle 90% of row "
        "variances run from {:.2g} to {:.2g} times their mean. They may follow the groups."
    ),
    "tails": f'{_FEW}, with tails too heavy. Use loss="huber".',
    "sparse": f"{_FEW}: the matrix is too sparse, or its tails too heavy.",
    "more groups": f"{_REMAINS}more than two groups: use cluster. {_ROWS}",
    "opposite groups": f'{_REMAINS}groups of the opposite kind: use groups="either". {_ROWS}',
    "ill-scored": (
        "The loss is ill-scored on these data: its score has a mean that the signal does not "
        'explain, which drags the estimate to a constant. Use null="mean".'
    ),
    "lost mean": (
        "The {null} null takes the signal's mean, which an interval cannot restore. Use a finite "
        'space, or null="mean".'
    ),
    "zero": "The estimate is 0, which has no cosine. Use a smaller snr, or no loss.",
}
