"""Server templates, and components that hold one."""
