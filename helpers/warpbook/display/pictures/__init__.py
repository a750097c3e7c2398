"""Pictures of what a kernel did, drawn from its recording."""
