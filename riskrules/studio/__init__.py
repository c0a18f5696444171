"""The studio: a local page on which an analyst edits the config, and sees at once what the training rows make of it."""
