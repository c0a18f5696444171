"""CART: the best two-way split at each node."""

from riskrules.learn.training import NOTHING
from riskrules.learn.tree.histograms import CountedRootSource, source_for
from riskrules.learn.tree.job import GrownTree, Job
from riskrules.learn.tree.splitter import CartSplitter


def grow_cart(job: Job) -> list[GrownTree]:
    source = source_for(job.training, job.outcome, job.held)
    # Only absolute error has channels of its own.
    if job.root is not None and job.held[0] == NOTHING and not job.outcome.uses_medians:
        source = CountedRootSource(source, job.root)
    return job.grow(CartSplitter(job.config.tree.category_penalty, cut_margin=job.cut_margin), source)
