"""One problem in place of another. Each function here gives a `Rewrite`, and edits through an `Editor`."""
