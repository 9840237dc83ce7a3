"""From a file to a typed frame, column roles, an encoding fitted on training rows, and splits."""
