"""What every app of the dashboard stands on: settings, middleware and logs."""
