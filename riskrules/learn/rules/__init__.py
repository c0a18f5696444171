"""Short rules that overlap: flags, knock-outs and the guided card."""
