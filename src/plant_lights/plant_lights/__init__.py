"""Strip and flash drivers, their interlock and watchdog."""
