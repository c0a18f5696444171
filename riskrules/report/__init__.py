"""Words, formats and charts for the frames that `evaluate` returns, and the drawing of them. It measures nothing."""
