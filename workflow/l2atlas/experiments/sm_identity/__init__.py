"""Which SM did a probe run on?"""
