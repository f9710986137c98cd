"""The four steps of a run (ask, grade, judge and publish), and the pipeline that composes them."""
