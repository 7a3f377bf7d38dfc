"""Installs the plugin for the DeepSeek Harness, and imports the settings of the plugins that came before it."""
