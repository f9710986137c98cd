"""The sources of answers, such as Python code, a chat endpoint or a commit. `kinds.py` lists them."""
