"""The jobs that the course sets, each with its hard inputs and its usual mistakes."""
