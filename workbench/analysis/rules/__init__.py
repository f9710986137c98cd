"""What each rule of a classifier does, measured by removing it, and which rule to write next."""
