"""The YAML config: its keys, how it is read, and which settings go together."""

from riskrules.config.loading import ConfigSource, LoadedConfig, load_config
from riskrules.config.schema import Config

__all__ = ["Config", "ConfigSource", "LoadedConfig", "load_config"]
