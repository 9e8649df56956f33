"""Looking after an unattended run: health, alerts, the disk and the NAS."""
