"""What a kernel must compute, and how to tell a learner what went wrong."""
