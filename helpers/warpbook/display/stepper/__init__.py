"""wb.step: a recorded run as one page that needs no kernel and no network."""
