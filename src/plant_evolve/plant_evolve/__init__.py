"""The episode kernel, evolution and studies."""
