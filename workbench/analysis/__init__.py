"""Work that explains a verdict: variants, blame, rules, suggestions, history and traffic."""
