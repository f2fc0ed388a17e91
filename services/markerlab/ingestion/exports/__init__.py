"""What instruments and their software export.

`formats` has a `record` of each. `finding` looks for their headers in a file. A row per measurement
is then read by `layouts.long`, and any other table by `tables`.
"""
