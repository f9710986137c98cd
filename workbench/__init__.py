"""Tells a team whether a change to an AI system may ship, and shows why."""
