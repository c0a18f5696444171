"""CART: the best two-way split at each node."""

from riskrules.learn.tree.job import GrownTree, Job
from riskrules.learn.tree.splitter import CartSplitter


def grow_cart(job: Job) -> list[GrownTree]:
    return job.grow(CartSplitter(job.config.tree.category_penalty, cut_margin=job.cut_margin))
