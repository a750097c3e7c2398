"""Shows that a course is sound: its checks pass what is right, and fail what is wrong."""
