"""What every other package may use: errors, closed sets, limits, options, progress and graphs."""
