"""What every layer shares: errors, seeds, progress, devices and safe writes."""
