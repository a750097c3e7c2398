"""The launches that set the estimates' constants, and those that test them."""
