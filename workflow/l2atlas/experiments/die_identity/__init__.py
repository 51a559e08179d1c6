"""Which die does a map come from?"""
